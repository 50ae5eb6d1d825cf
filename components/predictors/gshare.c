/* Two-bit counters, indexed by the address XOR the global history (McFarling, 1993). */
#include <corewire/predictor.h>

typedef struct gshare {
    cw_predictor base;
    unsigned entries, history_bits;
    unsigned index_bits;
    uint64_t history;
    int8_t *counters; /* taken if above 0 */
} gshare;

/* A branch's note is the history before it. */
static int8_t *counter(const gshare *p, const cw_branch_event *branch, uint64_t history) {
    uint32_t index = cw_pc_hash(branch->pc, p->index_bits);
    history &= CW_BIT(p->history_bits) - 1;
    /* A short history goes in the high bits, which the addresses vary least. */
    history <<= p->index_bits - CW_MIN(p->index_bits, p->history_bits);
    for (; history; history >>= p->index_bits) {
        index ^= (uint32_t)history & (p->entries - 1);
    }
    return &p->counters[index];
}

static bool predict(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    const gshare *p = self;
    return *counter(p, branch, p->history) > 0;
}

static void speculate(void *self, const cw_branch_event *branch, void *note) {
    gshare *p = self;
    *(uint64_t *)note = p->history;
    if (branch->kind == CW_CONDITIONAL) {
        p->history = p->history << 1 | branch->taken;
    }
}

static void squash(void *self, const cw_branch_event *branch, void *note) {
    (void)branch;
    ((gshare *)self)->history = *(uint64_t *)note;
}

static void train(void *self, const cw_branch_event *branch, void *note) {
    int8_t *value = counter(self, branch, *(uint64_t *)note);
    *value = (int8_t)cw_saturate(*value, branch->taken, -1, 2);
}

static uint64_t storage(const void *self) {
    const gshare *p = self;
    return 2 * (uint64_t)p->entries + p->history_bits;
}

static bool init(void *self) {
    gshare *p = self;
    p->counters = CW_NEW(p->base.component.arena, int8_t, p->entries);
    return cw_index_bits(self, "entries", p->entries, &p->index_bits);
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(gshare, entries, .init = 16384, .min = 2, .max = CW_MAX_ENTRIES,
            .help = "two-bit counters; a power of two"),
    CW_PARAM("history", UINT, gshare, history_bits, .init = 12, .max = 63,
             .help = "conditional branches in the global history"),
};
static const cw_predictor_hooks hooks = {.predict = predict,
                                         .speculate = speculate,
                                         .squash = squash,
                                         .train = train,
                                         .storage = storage,
                                         .note_size = sizeof(uint64_t)};

CW_PREDICTOR_TYPE(gshare, gshare, &hooks, CW_PARAMS(params), .init = init,
                  .help = "two-bit counters, indexed by address XOR global history");
