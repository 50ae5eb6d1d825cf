#include <corewire/select.h>

static int64_t rank(void *self, const cw_instr *instr, unsigned users) {
    (void)self;
    (void)users;
    return (int64_t)instr->seq;
}

static const cw_select_hooks hooks = {.rank = rank};

CW_SELECT_TYPE(oldest_first, cw_component, &hooks, .help = "issues the oldest ready instruction");
