/* A custom hazard: only so many loads may be in flight. See corewire/hazard.h. */
#include <corewire/hazard.h>

typedef struct hazard {
    cw_hazard base;
    unsigned loads;
} hazard;

/* Returns the cycles for which `next` must wait, after which it is asked again. */
static unsigned stall(void *self, const cw_instr *next, const cw_instr *const *in_flight,
                      size_t count) {
    if (!(next->desc->flags & CW_LOAD)) {
        return 0;
    }
    unsigned loads = 0;
    for (size_t i = 0; i < count; i++) {
        loads += (in_flight[i]->desc->flags & CW_LOAD) != 0;
    }
    return loads >= ((hazard *)self)->loads;
}

static const cw_param params[] = {
    CW_UINT(hazard, loads, .init = 4, .min = 1, .help = "the most that may be in flight"),
};
static const cw_hazard_hooks hooks = {.stall = stall};

CW_HAZARD_TYPE(mine, hazard, &hooks, CW_PARAMS(params), .help = "limits the loads in flight");
CW_PLUGIN(&cw_type_mine);
