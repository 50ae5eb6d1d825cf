/* A table of saturating counters, indexed by the branch's address (Smith, 1981). With one bit each,
 * they are a branch history table, which repeats the last outcome. */
#include <corewire/predictor.h>

typedef struct bimodal {
    cw_predictor base;
    unsigned entries, counter_bits;
    unsigned index_bits;
    int8_t *counters; /* taken if above 0 */
} bimodal;

static int8_t *counter(const bimodal *p, const cw_branch_event *branch) {
    return &p->counters[cw_pc_hash(branch->pc, p->index_bits)];
}

static bool predict(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    return *counter(self, branch) > 0;
}

static void train(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    const bimodal *p = self;
    int high = 1 << (p->counter_bits - 1);
    int8_t *value = counter(p, branch);
    *value = (int8_t)cw_saturate(*value, branch->taken, 1 - high, high);
}

static uint64_t storage(const void *self) {
    const bimodal *p = self;
    return (uint64_t)p->entries * p->counter_bits;
}

static bool init(void *self) {
    bimodal *p = self;
    p->counter_bits = CW_MAX(p->counter_bits, 1);
    p->counters = CW_NEW(p->base.component.arena, int8_t, p->entries);
    return cw_index_bits(self, "entries", p->entries, &p->index_bits);
}

static const cw_predictor_hooks hooks = {.predict = predict, .train = train, .storage = storage};

static const cw_param one_bit_params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(bimodal, entries, .init = 4096, .min = 1, .max = CW_MAX_ENTRIES,
            .help = "bits; a power of two"),
};
static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(bimodal, entries, .init = 16384, .min = 1, .max = CW_MAX_ENTRIES,
            .help = "counters; a power of two"),
    CW_UINT(bimodal, counter_bits, .init = 2, .min = 1, .max = 7, .help = "the width of each"),
};

CW_PREDICTOR_TYPE(one_bit, bimodal, &hooks, CW_PARAMS(one_bit_params), .init = init,
                  .help = "a history table that repeats each branch's last direction");
CW_PREDICTOR_TYPE(bimodal, bimodal, &hooks, CW_PARAMS(params), .init = init,
                  .help = "saturating counters, indexed by address");
