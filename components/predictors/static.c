/* Predictors that never learn. */
#include <corewire/predictor.h>

static const cw_param params[] = {CW_PREDICTOR_LATENCY};

static bool always(void *self, const cw_branch_event *branch, void *note) {
    (void)self, (void)branch, (void)note;
    return true;
}

static bool never(void *self, const cw_branch_event *branch, void *note) {
    (void)self, (void)branch, (void)note;
    return false;
}

static bool outcome(void *self, const cw_branch_event *branch, void *note) {
    (void)self, (void)note;
    return branch->taken;
}

static const cw_predictor_hooks taken = {.predict = always};
static const cw_predictor_hooks not_taken = {.predict = never};
static const cw_predictor_hooks perfect = {.predict = outcome, .oracle = true};

CW_PREDICTOR_TYPE(taken, cw_predictor, &taken, CW_PARAMS(params),
                  .help = "predicts every branch taken");
CW_PREDICTOR_TYPE(not_taken, cw_predictor, &not_taken, CW_PARAMS(params),
                  .help = "predicts every conditional branch not taken");
CW_PREDICTOR_TYPE(perfect, cw_predictor, &perfect, CW_PARAMS(params),
                  .help = "knows the direction of every branch");
