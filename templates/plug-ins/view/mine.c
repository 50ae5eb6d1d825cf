/* A view: the mix of instructions that retire. Its counters also appear in --json. See
 * corewire/view.h for the other events. */
#include <corewire/view.h>

#include <inttypes.h>

typedef struct view {
    cw_component base;
    uint64_t loads, stores, branches;
} view;

static void retired(void *self, const cw_instr *instr) {
    view *v = self;
    v->loads += (instr->desc->flags & CW_LOAD) != 0;
    v->stores += (instr->desc->flags & CW_STORE) != 0;
    v->branches += instr->desc->branch != CW_NOT_BRANCH;
}

static void report(void *self, FILE *out) {
    const view *v = self;
    fprintf(out, "\nMix: %" PRIu64 " loads, %" PRIu64 " stores, %" PRIu64 " branches\n", v->loads,
            v->stores, v->branches);
}

static const cw_counter counters[] = {
    CW_COUNTER(view, loads, "instructions that load"),
    CW_COUNTER(view, stores, "instructions that store"),
    CW_COUNTER(view, branches, "branches of every kind"),
};
static const cw_view_hooks hooks = {.retired = retired};

CW_VIEW_TYPE(mine, view, &hooks, CW_COUNTERS(counters), .report = report,
             .help = "the mix of instructions");
CW_PLUGIN(&cw_type_mine);
