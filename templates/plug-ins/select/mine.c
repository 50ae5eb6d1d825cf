/* A select policy: loads and branches go ahead of older instructions. The lowest rank issues first.
 * See corewire/select.h. */
#include <corewire/select.h>

typedef struct policy {
    cw_component base;
    unsigned boost;
} policy;

static int64_t rank(void *self, const cw_instr *instr, unsigned users) {
    bool urgent = instr->desc->flags & CW_LOAD || instr->desc->branch;
    return (int64_t)instr->seq - (urgent ? ((policy *)self)->boost : 0);
}

static const cw_param params[] = {
    CW_UINT(policy, boost, .init = 16, .help = "older instructions that an urgent one passes"),
};
static const cw_select_hooks hooks = {.rank = rank};

CW_SELECT_TYPE(mine, policy, &hooks, CW_PARAMS(params), .help = "loads and branches first");
CW_PLUGIN(&cw_type_mine);
