/* A hashed perceptron (Tarjan and Skadron, 2005): each table gives one weight, chosen by the
 * address and a length of history, and the sign of their sum is the prediction. */
#include <corewire/history.h>

#include <stdlib.h>

enum { MAX_TABLES = 32, SHORTEST = 2, WEIGHT_BITS = 8 };

typedef struct perceptron {
    cw_predictor base;
    uint64_t size;
    unsigned tables, longest;
    uint32_t entries; /* in each table */
    int8_t *weights;
    cw_history history;
    cw_window windows[MAX_TABLES];
    cw_threshold threshold;
} perceptron;

typedef struct memo {
    int sum;
    uint32_t at[MAX_TABLES];
} memo;

static bool predict(void *self, const cw_branch_event *branch, void *note) {
    const perceptron *p = self;
    memo *m = note;
    int sum = 0;
    for (unsigned t = 0; t < p->tables; t++) {
        uint64_t mixed = cw_mix(branch->pc, t, cw_history_hash(&p->history, p->windows[t]));
        m->at[t] = t * p->entries + cw_scale(mixed, p->entries);
        sum += p->weights[m->at[t]];
    }
    m->sum = sum;
    return sum > 0;
}

static void speculate(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    cw_history_push(&((perceptron *)self)->history, cw_branch_symbol(branch));
}

static void squash(void *self, const cw_branch_event *branch, void *note) {
    (void)branch, (void)note;
    cw_history_pop(&((perceptron *)self)->history);
}

static void train(void *self, const cw_branch_event *branch, void *note) {
    perceptron *p = self;
    const memo *m = note;
    if (!cw_threshold_update(&p->threshold, (m->sum > 0) != branch->taken, abs(m->sum))) {
        return;
    }
    for (unsigned t = 0; t < p->tables; t++) {
        int8_t *weight = &p->weights[m->at[t]];
        *weight = (int8_t)cw_saturate(*weight, branch->taken, INT8_MIN, INT8_MAX);
    }
}

static uint64_t storage(const void *self) {
    const perceptron *p = self;
    return (uint64_t)p->tables * p->entries * WEIGHT_BITS + p->longest * CW_SYMBOL_BITS +
           CW_THRESHOLD_BITS;
}

static void start(void *self) {
    perceptron *p = self;
    p->entries = (uint32_t)((8 * p->size - storage(p)) / WEIGHT_BITS / p->tables);
    p->weights = CW_NEW(p->base.component.arena, int8_t, (size_t)p->tables * p->entries);
    p->threshold.value = (int)p->tables;
    p->windows[0] = (cw_window){0, 1}; /* the branch's bias */
    cw_windows_init(p->windows + 1, p->tables - 1, SHORTEST, p->longest);
    cw_history_start(&p->history, &p->base, p->longest);
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_SIZE(perceptron, size, .init = 64 << 10, .min = 1 << 10, .max = 1 << 28,
            .help = "bytes of storage, history included"),
    CW_UINT(perceptron, tables, .init = 16, .min = 2, .max = MAX_TABLES,
            .help = "of eight-bit weights"),
    CW_PARAM("history", UINT, perceptron, longest, .init = 200, .min = SHORTEST, .max = 2048,
             .help = "branches in the longest history"),
};
static const cw_predictor_hooks hooks = {.predict = predict,
                                         .speculate = speculate,
                                         .squash = squash,
                                         .train = train,
                                         .storage = storage,
                                         .start = start,
                                         .note_size = sizeof(memo)};

CW_PREDICTOR_TYPE(perceptron, perceptron, &hooks, CW_PARAMS(params),
                  .help = "a hashed perceptron over geometric lengths of history");
