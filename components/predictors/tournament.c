/* A local and a global predictor, and a chooser between them, as in the Alpha 21264. */
#include <corewire/predictor.h>

typedef struct tournament {
    cw_predictor base;
    unsigned local_entries, local_bits, global_bits;
    unsigned index_bits;
    uint32_t history, *local_histories;
    int8_t *local, *global, *chooser; /* taken, or global, if above 0 */
} tournament;

typedef struct memo {
    uint32_t local_history, history;
    bool local_taken, global_taken;
} memo;

static uint32_t *local_history(const tournament *p, const cw_branch_event *branch) {
    return &p->local_histories[cw_pc_hash(branch->pc, p->index_bits)];
}

static uint32_t shifted(uint32_t history, bool taken, unsigned bits) {
    return (history << 1 | taken) & ((1U << bits) - 1);
}

static bool predict(void *self, const cw_branch_event *branch, void *note) {
    const tournament *p = self;
    memo *m = note;
    uint32_t own = *local_history(p, branch);
    *m = (memo){own, p->history, p->local[own] > 0, p->global[p->history] > 0};
    return p->chooser[p->history] > 0 ? m->global_taken : m->local_taken;
}

static void speculate(void *self, const cw_branch_event *branch, void *note) {
    tournament *p = self;
    const memo *m = note;
    if (branch->kind == CW_CONDITIONAL) {
        *local_history(p, branch) = shifted(m->local_history, branch->taken, p->local_bits);
        p->history = shifted(m->history, branch->taken, p->global_bits);
    }
}

static void squash(void *self, const cw_branch_event *branch, void *note) {
    tournament *p = self;
    const memo *m = note;
    if (branch->kind == CW_CONDITIONAL) {
        *local_history(p, branch) = m->local_history;
        p->history = m->history;
    }
}

static void step(int8_t *counter, bool up, int high) {
    *counter = (int8_t)cw_saturate(*counter, up, 1 - high, high);
}

static void train(void *self, const cw_branch_event *branch, void *note) {
    const tournament *p = self;
    const memo *m = note;
    step(&p->local[m->local_history], branch->taken, 4);
    step(&p->global[m->history], branch->taken, 2);
    if (m->local_taken != m->global_taken) {
        step(&p->chooser[m->history], m->global_taken == branch->taken, 2);
    }
}

static uint64_t storage(const void *self) {
    const tournament *p = self;
    return (uint64_t)p->local_entries * p->local_bits + 3 * CW_BIT(p->local_bits) +
           (2 + 2) * CW_BIT(p->global_bits) + p->global_bits;
}

static bool init(void *self) {
    tournament *p = self;
    cw_arena *arena = p->base.component.arena;
    p->local_histories = CW_NEW(arena, uint32_t, p->local_entries);
    p->local = CW_NEW(arena, int8_t, CW_BIT(p->local_bits));
    p->global = CW_NEW(arena, int8_t, CW_BIT(p->global_bits));
    p->chooser = CW_NEW(arena, int8_t, CW_BIT(p->global_bits));
    return cw_index_bits(self, "local_entries", p->local_entries, &p->index_bits);
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(tournament, local_entries, .init = 1024, .min = 1,
            .help = "local histories; a power of two"),
    CW_PARAM("local_history", UINT, tournament, local_bits, .init = 10, .max = 26,
             .help = "bits in each, which index three-bit counters"),
    CW_PARAM("history", UINT, tournament, global_bits, .init = 12, .max = 26,
             .help = "bits of global history, which index two-bit counters and the chooser"),
};
static const cw_predictor_hooks hooks = {.predict = predict,
                                         .speculate = speculate,
                                         .squash = squash,
                                         .train = train,
                                         .storage = storage,
                                         .note_size = sizeof(memo)};

CW_PREDICTOR_TYPE(tournament, tournament, &hooks, CW_PARAMS(params), .init = init,
                  .help = "chooses between a local and a global predictor");
