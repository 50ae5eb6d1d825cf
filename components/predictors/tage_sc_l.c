/* TAGE-SC-L, after Seznec (2016). TAGE predicts from the longest history whose tag matches. A loop
 * predictor overrides it on loops of a steady length, and a statistical corrector overrides both
 * where they have tended to be wrong. */
#include <corewire/history.h>

#include <stdlib.h>
#include <string.h>

enum {
    TABLES = 18,
    SHORT_TABLES = 6, /* these share one pool of entries, and the rest another with longer tags */
    SHORT_TAG_BITS = 9,
    LONG_TAG_BITS = 12,
    PAYLOAD_BITS = 4, /* a three-bit counter and a useful bit */
    SHORTEST = 3,
    AGING_PERIOD = 1024,
    CONFIDENCES = 4,

    LOOPS = 64,
    LOOP_BITS = 10, /* of a tag and of each count */
    LOOP_SURE = 7,
    LOOP_ENTRY_BITS = 4 * LOOP_BITS + 3 + 3 + 1,

    BIASES = 2,
    GLOBALS = 3,
    LOCALS = 3,
    FEATURES = BIASES + GLOBALS + LOCALS + 1,
    WEIGHT_BITS = 6,
    LOCAL_BITS = 16,
    ITERATION_BITS = 8,
};

/* An entry but for its tag. The tags lie apart, since a look-up reads many and little else. */
typedef struct tagged {
    int8_t counter; /* -4 to 3; taken from 0 */
    bool useful;
} tagged;

typedef struct loop {
    uint16_t tag, length;
    uint16_t fetched, retired; /* iterations so far */
    uint8_t confidence, age;
    bool body; /* the direction that stays in the loop */
} loop;

typedef struct tage_sc_l {
    cw_predictor base;
    uint64_t size;
    unsigned longest;
    bool use_corrector, use_loops;

    cw_history history;
    cw_window windows[TABLES];
    uint32_t base_entries, short_entries, long_entries;
    int8_t *base_counters; /* -2 to 1 */
    uint16_t *tags;
    tagged *entries;
    int8_t trust_alternate[TABLES];
    int pressure; /* failed allocations, less twice the successful ones */
    uint64_t seed;

    loop loops[LOOPS];
    int trust_loops;

    cw_window corrector_windows[GLOBALS];
    uint32_t weight_entries, local_entries;
    int8_t *weights;
    uint16_t *local_histories;
    uint8_t iteration;    /* of the innermost loop */
    uint64_t loop_branch; /* which closes that loop */
    cw_threshold threshold;
} tage_sc_l;

typedef struct memo {
    uint64_t loop_branch;
    uint32_t at[TABLES], base_at, weight_at[FEATURES], local_at;
    uint16_t tags[TABLES];
    uint16_t local_history, loop_fetched;
    int16_t sum;
    uint8_t iteration;
    bool settled; /* TAGE's counters were saturated, and agreed */
    bool tage_taken, loop_hit, loop_sure, loop_taken;
} memo;

static void step(int8_t *counter, bool up, int bits) {
    *counter = (int8_t)cw_saturate(*counter, up, -(1 << (bits - 1)), (1 << (bits - 1)) - 1);
}

/* ---- TAGE ---- */

typedef struct match {
    int provider, alternate; /* tables, or -1 for the base counters */
    bool provided, alternative, taken, weak;
    unsigned confidence; /* below CONFIDENCES */
} match;

static void locate(const tage_sc_l *restrict p, uint64_t pc, memo *restrict m) {
    const cw_history history = p->history;
    m->base_at = cw_scale(cw_mix(pc, TABLES, 0), p->base_entries);
#pragma GCC unroll 18
    for (unsigned t = 0; t < TABLES; t++) {
        bool is_short = t < SHORT_TABLES;
        uint64_t mixed = cw_mix(pc, t, cw_history_hash(&history, p->windows[t]));
        m->at[t] = is_short ? cw_scale(mixed, p->short_entries)
                            : p->short_entries + cw_scale(mixed, p->long_entries);
        m->tags[t] =
            (uint16_t)((uint32_t)mixed >> (32 - (is_short ? SHORT_TAG_BITS : LONG_TAG_BITS))) + 1;
    }
}

static int take_longest(uint32_t *hits) {
    int table = (int)cw_highest_bit((uint64_t)*hits << 1 | 1) - 1;
    *hits &= ~(1U << (table & 31));
    return table;
}

static int8_t *counter_of(const tage_sc_l *p, const memo *m, int table) {
    return table < 0 ? &p->base_counters[m->base_at] : &p->entries[m->at[table]].counter;
}

static match find(const tage_sc_l *p, const memo *m) {
    uint32_t hits = 0;
#pragma GCC unroll 18
    for (unsigned t = TABLES; t-- > 0;) {
        hits = 2 * hits + (p->tags[m->at[t]] == m->tags[t]);
    }
    match found = {.provider = take_longest(&hits)};
    found.alternate = take_longest(&hits);
    int counter = (int)*counter_of(p, m, found.provider);
    unsigned strength = (unsigned)abs(2 * counter + 1) / 2;
    found.provided = counter >= 0;
    found.alternative = *counter_of(p, m, found.alternate) >= 0;
    found.weak = found.provider >= 0 && strength == 0;
    found.confidence = found.provider < 0 ? strength * (CONFIDENCES - 1) : strength;
    /* A weak entry is probably new, and then the next shorter history often knows better. */
    found.taken =
        found.weak && p->trust_alternate[found.provider] >= 0 ? found.alternative : found.provided;
    return found;
}

/* Takes up to two entries with longer histories than the one that was wrong. */
static void allocate(tage_sc_l *p, const memo *m, int provider, bool taken) {
    int wanted = 2;
    for (int t = provider + 1 + (cw_random(&p->seed) % 4 == 0); t < TABLES && wanted; t++) {
        tagged *victim = &p->entries[m->at[t]];
        if (victim->useful) {
            p->pressure++;
        } else if (abs(2 * victim->counter + 1) > 3) {
            step(&victim->counter, victim->counter < 0, 3);
        } else {
            p->tags[m->at[t]] = m->tags[t];
            *victim = (tagged){taken ? 0 : -1, false};
            p->pressure = CW_MAX(p->pressure - 2, 0);
            wanted--;
            t++;
        }
    }
    if (p->pressure >= AGING_PERIOD) {
        p->pressure = 0;
        for (uint32_t i = 0; i < p->short_entries + p->long_entries; i++) {
            p->entries[i].useful = false;
        }
    }
}

/* Looks again, since older branches may have trained these entries after the prediction. */
static void train_tage(tage_sc_l *p, const memo *m, bool taken) {
    match found = find(p, m);
    if (found.weak && found.provided != found.alternative) {
        step(&p->trust_alternate[found.provider], found.alternative == taken, 5);
    }
    if (found.weak && found.provided != taken) {
        step(counter_of(p, m, found.alternate), taken, found.alternate < 0 ? 2 : 3);
    }
    step(counter_of(p, m, found.provider), taken, found.provider < 0 ? 2 : 3);
    if (found.provider >= 0 && found.provided != found.alternative) {
        tagged *entry = &p->entries[m->at[found.provider]];
        entry->useful = found.provided == taken || (entry->useful && !found.weak);
    }
    if (found.taken != taken && found.provided != taken) {
        allocate(p, m, found.provider, taken);
    }
}

/* ---- The loop predictor ---- */

static loop *loop_of(tage_sc_l *p, uint64_t pc, uint16_t *tag) {
    uint64_t mixed = cw_mix(pc, 0, 0);
    *tag = (uint16_t)((uint32_t)mixed >> (32 - LOOP_BITS)) + 1;
    return &p->loops[cw_scale(mixed, LOOPS)];
}

static uint16_t counted(const loop *entry, uint16_t iterations, bool taken) {
    return (uint16_t)(taken == entry->body ? (iterations + 1) % (1 << LOOP_BITS) : 0);
}

static void predict_loop(tage_sc_l *p, uint64_t pc, memo *m) {
    uint16_t tag = 0;
    const loop *entry = loop_of(p, pc, &tag);
    m->loop_hit = entry->tag == tag;
    m->loop_sure = m->loop_hit && entry->confidence == LOOP_SURE;
    m->loop_taken = entry->body != (entry->fetched == entry->length);
    m->loop_fetched = entry->fetched;
}

static void train_loop(tage_sc_l *p, uint64_t pc, const memo *m, bool taken) {
    uint16_t tag = 0;
    loop *entry = loop_of(p, pc, &tag);
    if (entry->tag != tag) {
        /* A branch that TAGE gets wrong may be a loop's exit. */
        if (m->tage_taken != taken && entry->age-- == 0) {
            *entry = (loop){.tag = tag, .age = 7, .body = !taken};
        }
        return;
    }
    if (m->loop_sure && m->loop_taken != m->tage_taken) {
        p->trust_loops = cw_saturate(p->trust_loops, m->loop_taken == taken, -64, 63);
        entry->age = m->loop_taken == taken ? 7 : 0;
    }
    if (taken != entry->body) {
        bool steady = entry->retired == entry->length && entry->length > 2;
        entry->confidence = steady ? (uint8_t)CW_MIN(entry->confidence + 1, LOOP_SURE) : 0;
        entry->body ^= !entry->retired && !entry->length;
        entry->length = entry->retired;
    } else if (entry->retired == entry->length) {
        entry->confidence = 0;
    }
    entry->retired = counted(entry, entry->retired, taken);
}

/* ---- The statistical corrector ---- */

static bool correct(const tage_sc_l *p, uint64_t pc, memo *m, const match *found, bool taken) {
    static const unsigned local_bits[LOCALS] = {4, 9, LOCAL_BITS};
    uint32_t features[FEATURES] = {
        found->confidence << 1 | taken,
        (uint32_t)(found->provider + 4) / 4 << 2 | (found->provided != found->alternative) * 2U |
            taken,
        [FEATURES - 1] = p->iteration,
    };
#pragma GCC unroll 3
    for (unsigned i = 0; i < GLOBALS; i++) {
        features[BIASES + i] = cw_history_hash(&p->history, p->corrector_windows[i]) << 1 | taken;
    }
    for (unsigned i = 0; i < LOCALS; i++) {
        features[BIASES + GLOBALS + i] = m->local_history & ((1U << local_bits[i]) - 1);
    }
    /* What TAGE says has a vote too, so that weights which are still cold do not overrule it. */
    int sum = (taken ? 1 : -1) * (int)(4 + 8 * found->confidence);
#pragma GCC unroll 9
    for (unsigned i = 0; i < FEATURES; i++) {
        m->weight_at[i] =
            i * p->weight_entries + cw_scale(cw_mix(pc, i, features[i]), p->weight_entries);
        sum += 2 * p->weights[m->weight_at[i]] + 1;
    }
    m->sum = (int16_t)sum;
    bool unsure = abs(sum) < p->threshold.value * (int)found->confidence / 12;
    return unsure ? taken : sum >= 0;
}

static void train_corrector(tage_sc_l *p, const memo *m, bool taken) {
    if (cw_threshold_update(&p->threshold, (m->sum >= 0) != taken, abs(m->sum))) {
        for (unsigned i = 0; i < FEATURES; i++) {
            step(&p->weights[m->weight_at[i]], taken, WEIGHT_BITS);
        }
    }
}

/* ---- The three together ---- */

static bool predict(void *self, const cw_branch_event *branch, void *note) {
    tage_sc_l *p = self;
    memo *m = note;
    locate(p, branch->pc, m);
    match found = find(p, m);
    bool taken = m->tage_taken = found.taken;
    m->settled = found.confidence == CONFIDENCES - 1 && found.provided == found.alternative;
    predict_loop(p, branch->pc, m);
    if (m->loop_sure && p->trust_loops >= 0) {
        taken = m->loop_taken;
        found.confidence = CONFIDENCES - 1;
    }
    m->local_at = cw_scale(cw_mix(branch->pc, 1, 0), p->local_entries);
    m->local_history = p->local_histories[m->local_at];
    m->iteration = p->iteration;
    m->loop_branch = p->loop_branch;
    return p->use_corrector ? correct(p, branch->pc, m, &found, taken) : taken;
}

static void speculate(void *self, const cw_branch_event *branch, void *note) {
    tage_sc_l *p = self;
    const memo *m = note;
    cw_history_push(&p->history, cw_branch_symbol(branch));
    if (branch->kind != CW_CONDITIONAL) {
        return;
    }
    p->local_histories[m->local_at] = (uint16_t)(m->local_history << 1 | branch->taken);
    /* A branch not taken shows no target, so a new loop starts where another branch goes back. */
    if (branch->taken && branch->target <= branch->pc) {
        p->iteration = branch->pc == p->loop_branch ? (uint8_t)CW_MIN(p->iteration + 1, 255) : 1;
        p->loop_branch = branch->pc;
    } else if (branch->pc == p->loop_branch) {
        p->iteration = 0;
    }
    if (m->loop_hit) {
        uint16_t tag = 0;
        loop *entry = loop_of(p, branch->pc, &tag);
        entry->fetched = counted(entry, entry->fetched, branch->taken);
    }
}

static void squash(void *self, const cw_branch_event *branch, void *note) {
    tage_sc_l *p = self;
    const memo *m = note;
    cw_history_pop(&p->history);
    if (branch->kind != CW_CONDITIONAL) {
        return;
    }
    p->local_histories[m->local_at] = m->local_history;
    p->iteration = m->iteration;
    p->loop_branch = m->loop_branch;
    if (m->loop_hit) {
        uint16_t tag = 0;
        loop_of(p, branch->pc, &tag)->fetched = m->loop_fetched;
    }
}

static void train(void *self, const cw_branch_event *branch, void *note) {
    tage_sc_l *p = self;
    if (p->use_loops) {
        train_loop(p, branch->pc, note, branch->taken);
    }
    if (p->use_corrector) {
        train_corrector(p, note, branch->taken);
    }
    const memo *m = note;
    if (!m->settled || m->tage_taken != branch->taken) {
        train_tage(p, m, branch->taken);
    }
}

static uint64_t storage(const void *self) {
    const tage_sc_l *p = self;
    uint64_t tage = 2 * (uint64_t)p->base_entries +
                    (uint64_t)p->short_entries * (SHORT_TAG_BITS + PAYLOAD_BITS) +
                    (uint64_t)p->long_entries * (LONG_TAG_BITS + PAYLOAD_BITS) +
                    p->longest * CW_SYMBOL_BITS + TABLES * 5 + cw_highest_bit(AGING_PERIOD);
    uint64_t corrector = (uint64_t)p->weight_entries * FEATURES * WEIGHT_BITS +
                         (uint64_t)p->local_entries * LOCAL_BITS + ITERATION_BITS + 64 +
                         CW_THRESHOLD_BITS;
    return tage + p->use_corrector * corrector + (p->use_loops ? LOOPS * LOOP_ENTRY_BITS + 7 : 0);
}

/* The tagged tables get whatever the other parts leave of the budget. */
static void start(void *self) {
    tage_sc_l *p = self;
    cw_arena *arena = p->base.component.arena;
    p->base_entries = (uint32_t)p->size / 8;
    p->weight_entries = (uint32_t)p->size / 64;
    p->local_entries = (uint32_t)p->size / 256;
    p->short_entries = (uint32_t)p->size / 6;
    p->long_entries = (uint32_t)((8 * p->size - storage(p)) / (LONG_TAG_BITS + PAYLOAD_BITS));
    p->base_counters = CW_NEW(arena, int8_t, p->base_entries);
    memset(p->base_counters, -1, p->base_entries);
    p->tags = CW_NEW(arena, uint16_t, p->short_entries + p->long_entries);
    p->entries = CW_NEW(arena, tagged, p->short_entries + p->long_entries);
    p->weights = CW_NEW(arena, int8_t, (size_t)p->weight_entries * FEATURES);
    for (size_t i = 0; i < (size_t)p->weight_entries * FEATURES; i++) {
        p->weights[i] = i % 2 ? -1 : 0; /* a weight counts 2w + 1, so none is neutral */
    }
    p->local_histories = CW_NEW(arena, uint16_t, p->local_entries);
    p->threshold.value = 35;
    cw_windows_init(p->windows, TABLES, SHORTEST, p->longest);
    cw_windows_init(p->corrector_windows, GLOBALS, 4, 24);
    cw_history_start(&p->history, &p->base, p->longest);
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_SIZE(tage_sc_l, size, .init = 64 << 10, .min = 4 << 10, .max = 1 << 26,
            .help = "bytes of storage, histories included"),
    CW_PARAM("history", UINT, tage_sc_l, longest, .init = 1000, .min = 32, .max = 3000,
             .help = "branches in the longest history"),
    CW_PARAM("corrector", BOOL, tage_sc_l, use_corrector, .init = true,
             .help = "whether it has the statistical corrector"),
    CW_PARAM("loops", BOOL, tage_sc_l, use_loops, .init = true,
             .help = "whether it has the loop predictor"),
};
static const cw_predictor_hooks hooks = {.predict = predict,
                                         .speculate = speculate,
                                         .squash = squash,
                                         .train = train,
                                         .storage = storage,
                                         .start = start,
                                         .note_size = sizeof(memo)};

CW_PREDICTOR_TYPE(tage_sc_l, tage_sc_l, &hooks, CW_PARAMS(params),
                  .help = "TAGE with a statistical corrector and a loop predictor");
