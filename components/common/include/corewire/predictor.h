/* Branch predictors: of directions, and of targets (a BTB, a return stack). A predictor is a
 * component whose ports and counters come from here, so it writes only its hooks:
 *
 *   typedef struct mine { cw_predictor base; uint8_t counters[4096]; } mine;
 *
 *   static bool predict(void *self, const cw_branch_event *branch, void *note) { ... }
 *   static void train(void *self, const cw_branch_event *branch, void *note) { ... }
 *   static uint64_t storage(const void *self) { return 2 * 4096; }
 *
 *   static const cw_predictor_hooks hooks = {.predict = predict, .train = train,
 *                                            .storage = storage};
 *   CW_PREDICTOR_TYPE(mine, mine, &hooks, .help = "what it is");
 *
 * Each fetched branch gets `predict` and `speculate`, then either `squash` or `train`. Many
 * younger branches may be predicted before that. Wrong paths are not simulated. */
#ifndef COREWIRE_PREDICTOR_H
#define COREWIRE_PREDICTOR_H

#include <corewire/core.h>

CW_BEGIN_DECLS

/* One execution of a branch. */
typedef struct cw_branch_event {
    uint64_t pc;
    uint64_t target;   /* if taken; 0 until the outcome is known */
    uint32_t slot;     /* below cw_core.ring_size, and its own while it is in flight */
    uint8_t kind;      /* a cw_branch */
    uint8_t size;      /* in bytes; 0 if the input does not say */
    bool taken;        /* false until the outcome is known */
    bool mispredicted; /* fetch went the wrong way after it; known from `train` on */
} cw_branch_event;

#define CW_KIND(branch) (1U << (branch))
#define CW_ALL_BRANCHES (CW_KIND(CW_RETURN + 1) - CW_KIND(CW_CONDITIONAL))

/* `note` is `note_size` bytes that stay with one branch from its first hook to its last, for the
 * indices and the history that it was predicted with. They are not cleared. */
typedef struct cw_predictor_hooks {
    /* Whether a conditional branch is taken. */
    bool (*predict)(void *self, const cw_branch_event *branch, void *note);
    /* Or, in a predictor of targets: where a branch of `kinds` goes if taken; 0 if unknown. */
    uint64_t (*target)(void *self, const cw_branch_event *branch, void *note);
    /* Optional: every branch of any kind, as it is fetched, for the speculative history. It has
     * the true outcome, which is the history that a core repairs to before it fetches again. */
    void (*speculate)(void *self, const cw_branch_event *branch, void *note);
    /* Optional: undoes `speculate` when a flush takes the branch back, youngest first. */
    void (*squash)(void *self, const cw_branch_event *branch, void *note);
    /* Optional: a branch of `kinds` retires, in program order. */
    void (*train)(void *self, const cw_branch_event *branch, void *note);
    uint64_t (*storage)(const void *self); /* in bits; optional, for none */
    void (*start)(void *self);             /* optional: cw_core.ring_size is known */
    size_t note_size;
    unsigned kinds; /* CW_KIND bits; 0 is conditional branches only */
    bool oracle;    /* `predict` and `target` are shown the outcome */
} cw_predictor_hooks;

/* The first member of a predictor's state. */
typedef struct cw_predictor {
    cw_component component;
    unsigned latency;   /* cycles that fetch loses whenever it follows a taken prediction */
    bool unconditional; /* a BTB's `target` hook sets it if its entry says "always taken" */

    /* The rest belongs to the adapter. */
    unsigned asked; /* the CW_KIND bits of the branches that it answers for */
    cw_predictor_hooks hooks;
    cw_out answer;
    unsigned char *notes;
    bool *wrong;
    uint64_t predictions, mispredictions, storage_bits;
} cw_predictor;

/* The row that makes `latency` a key. It goes first in a predictor's table of parameters. */
#define CW_PREDICTOR_LATENCY                                                                       \
    CW_UINT(cw_predictor, latency, .max = 1000,                                                    \
            .help = "cycles that fetch loses whenever it follows a taken prediction")

enum { CW_PREDICTOR_PORTS = 4, CW_PREDICTOR_COUNTERS = 3 };
extern const cw_port cw_predictor_ports[CW_PREDICTOR_PORTS];
extern const cw_counter cw_predictor_counters[CW_PREDICTOR_COUNTERS];
void cw_predictor_start(void *self);

/* The rest of the arguments are fields of cw_type, such as .help, CW_PARAMS() and .init. */
#ifndef __cplusplus
#define CW_PREDICTOR_TYPE(name, state, hooks_, ...)                                                \
    CW_TYPE(name, state, .kind = "predictor", CW_PORTS(cw_predictor_ports),                        \
            CW_COUNTERS(cw_predictor_counters), .hooks = CW_HOOKS(cw_predictor_hooks, hooks_),     \
            .start = cw_predictor_start, __VA_ARGS__)
#else /* C++ takes designated fields only in the order of their declaration. */
#define CW_PREDICTOR_TYPE(name_, state, hooks_, ...)                                               \
    CW_EXTERN __attribute__((visibility("hidden"))) const cw_type cw_type_##name_ =                \
        cw_predictor_type({.name = #name_, .size = sizeof(state), __VA_ARGS__}, hooks_)

static inline cw_type cw_predictor_type(cw_type type, const cw_predictor_hooks *hooks) {
    type.kind = "predictor";
    type.ports = cw_predictor_ports;
    type.port_count = CW_PREDICTOR_PORTS;
    type.counters = cw_predictor_counters;
    type.counter_count = CW_PREDICTOR_COUNTERS;
    type.hooks = hooks;
    type.start = cw_predictor_start;
    return type;
}
#endif

/* Moves a counter one step up or down, within `low` and `high`. */
static inline int cw_saturate(int counter, bool up, int low, int high) {
    return counter + (up & (counter < high)) - (!up & (counter > low));
}

/* `bits` bits of an address, for an index. Instructions of any alignment use every entry. */
static inline uint32_t cw_pc_hash(uint64_t pc, unsigned bits) {
    return (uint32_t)((pc ^ pc >> 2 ^ pc >> (bits + 2)) & (CW_BIT(bits) - 1));
}

#define CW_MAX_ENTRIES (1U << 28)

/* From `init`: the bits that index `entries`, which `key` gave. Refuses all but powers of two. */
bool cw_index_bits(cw_component *self, const char *key, unsigned entries, unsigned *bits);

/* ---- Messages ---- */

/* `data` is a cw_branch_event. */
extern const cw_msg_type cw_branch_msg;

/* A predictor's reply within the call of a look-up: `data` is the cw_predictor, and `value` the
 * direction or the target. */
extern const cw_msg_type cw_answer_msg;

CW_END_DECLS
#endif
