/* Backward taken, forward not taken. */
#include <corewire/predictor.h>

typedef struct backward_taken {
    cw_predictor base;
    /* Hardware reads the sign of the displacement, but a trace shows a target only when the branch
     * is taken. So this holds the branches that have been seen to go backward. */
    cw_map backward;
} backward_taken;

static bool predict(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    backward_taken *p = self;
    if (!branch->target) {
        return cw_map_get(&p->backward, &branch->pc, sizeof branch->pc) != NULL;
    }
    if (branch->target <= branch->pc) {
        *cw_map_put(p->base.component.arena, &p->backward, &branch->pc, sizeof branch->pc) = p;
    }
    return branch->target <= branch->pc;
}

static const cw_param params[] = {CW_PREDICTOR_LATENCY};
static const cw_predictor_hooks hooks = {.predict = predict, .oracle = true};

CW_PREDICTOR_TYPE(backward_taken, backward_taken, &hooks, CW_PARAMS(params),
                  .help = "predicts backward branches taken and forward ones not");
