/* A branch predictor: two-bit counters, chosen by the branch's address. corewire/predictor.h has
 * the other hooks, such as those for a speculative history. */
#include <corewire/predictor.h>

typedef struct predictor {
    cw_predictor base;
    unsigned bits;
    int8_t *counters; /* taken if above 0 */
} predictor;

static int8_t *counter(const predictor *p, const cw_branch_event *branch) {
    return &p->counters[cw_pc_hash(branch->pc, p->bits)];
}

static bool predict(void *self, const cw_branch_event *branch, void *note) {
    return *counter(self, branch) > 0;
}

static void train(void *self, const cw_branch_event *branch, void *note) {
    int8_t *value = counter(self, branch);
    *value = (int8_t)cw_saturate(*value, branch->taken, -1, 2);
}

static uint64_t storage(const void *self) { return 2 * CW_BIT(((const predictor *)self)->bits); }

static bool init(void *self) {
    predictor *p = self;
    p->counters = CW_NEW(p->base.component.arena, int8_t, CW_BIT(p->bits));
    return true;
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(predictor, bits, .init = 14, .min = 1, .max = 28, .help = "of the index"),
};
static const cw_predictor_hooks hooks = {.predict = predict, .train = train, .storage = storage};

CW_PREDICTOR_TYPE(mine, predictor, &hooks, CW_PARAMS(params), .init = init,
                  .help = "two-bit counters by address");
CW_PLUGIN(&cw_type_mine);
