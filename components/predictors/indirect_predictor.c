/* Targets of indirect jumps and calls, in the manner of ITTAGE (Seznec and Michaud, 2006): the
 * longest path history with a matching entry answers, and without one the BTB does. */
#include <corewire/history.h>

enum { MAX_TABLES = 8, TAG_BITS = 12, TARGET_BITS = 48, PATH_BITS = 8 };

typedef struct target_entry {
    uint64_t target;
    uint16_t tag;
    int8_t confidence; /* 0 to 3 */
} target_entry;

typedef struct indirect_predictor {
    cw_predictor base;
    unsigned entries, tables, longest;
    target_entry *pool;
    cw_history history;
    cw_window windows[MAX_TABLES];
} indirect_predictor;

typedef struct memo {
    uint32_t at[MAX_TABLES];
    uint16_t tags[MAX_TABLES];
} memo;

/* How many tables there are up to the longest that matches. */
static unsigned matched(const indirect_predictor *p, const memo *m) {
    unsigned count = p->tables;
    while (count && p->pool[m->at[count - 1]].tag != m->tags[count - 1]) {
        count--;
    }
    return count;
}

static uint64_t target(void *self, const cw_branch_event *branch, void *note) {
    const indirect_predictor *p = self;
    memo *m = note;
    for (unsigned t = 0; t < p->tables; t++) {
        uint64_t mixed = cw_mix(branch->pc, t, cw_history_hash(&p->history, p->windows[t]));
        m->at[t] = cw_scale(mixed, p->entries);
        m->tags[t] = (uint16_t)((uint32_t)mixed >> (32 - TAG_BITS)) + 1;
    }
    unsigned count = matched(p, m);
    return count ? p->pool[m->at[count - 1]].target : 0;
}

static void speculate(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    if (branch->taken) {
        uint64_t path = cw_mix(branch->target, 0, (uint32_t)branch->pc) >> (64 - PATH_BITS);
        cw_history_push(&((indirect_predictor *)self)->history, (uint32_t)path);
    }
}

static void squash(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    if (branch->taken) {
        cw_history_pop(&((indirect_predictor *)self)->history);
    }
}

static void train(void *self, const cw_branch_event *branch, void *note) {
    const indirect_predictor *p = self;
    const memo *m = note;
    unsigned count = matched(p, m);
    if (count) {
        target_entry *provider = &p->pool[m->at[count - 1]];
        bool right = provider->target == branch->target;
        provider->target = provider->confidence ? provider->target : branch->target;
        provider->confidence = (int8_t)cw_saturate(provider->confidence, right, 0, 3);
        if (right) {
            return;
        }
    }
    for (unsigned t = count; t < p->tables && branch->mispredicted; t++) {
        target_entry *victim = &p->pool[m->at[t]];
        if (victim->confidence-- == 0) {
            *victim = (target_entry){branch->target, m->tags[t], 0};
            return;
        }
    }
}

static uint64_t storage(const void *self) {
    const indirect_predictor *p = self;
    return (uint64_t)p->entries * (TAG_BITS + TARGET_BITS + 2) + p->longest * PATH_BITS;
}

static void start(void *self) {
    indirect_predictor *p = self;
    p->pool = CW_NEW(p->base.component.arena, target_entry, p->entries);
    cw_windows_init(p->windows, p->tables, 2, p->longest);
    cw_history_start(&p->history, &p->base, p->longest);
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(indirect_predictor, entries, .init = 2048, .min = 1, .help = "targets, in all"),
    CW_UINT(indirect_predictor, tables, .init = 4, .min = 1, .max = MAX_TABLES,
            .help = "lengths of history, which share the entries"),
    CW_PARAM("history", UINT, indirect_predictor, longest, .init = 48, .min = 2, .max = 2048,
             .help = "taken branches in the longest history"),
};
static const cw_predictor_hooks hooks = {.target = target,
                                         .speculate = speculate,
                                         .squash = squash,
                                         .train = train,
                                         .storage = storage,
                                         .start = start,
                                         .note_size = sizeof(memo),
                                         .kinds =
                                             CW_KIND(CW_INDIRECT_JUMP) | CW_KIND(CW_INDIRECT_CALL)};

CW_PREDICTOR_TYPE(indirect_predictor, indirect_predictor, &hooks, CW_PARAMS(params),
                  .help = "predicts indirect jumps and calls from the path to them");
