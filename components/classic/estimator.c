/* Counts what the statistical CPI formula needs, with no timing: branches and their mispredictions,
 * and loads and their misses. `corewire estimate` puts it in place of a core's pipeline. */
#include <corewire/cache.h>
#include <corewire/classic.h>

enum { BATCH = 512, MOST_LEVELS = 8 };

typedef struct estimator {
    cw_branch_client client;
    cw_words caches;
    unsigned line;
    cw_out room, retired;
    cw_timer turn;
    uint64_t next, arrived;
    cw_tags tags[MOST_LEVELS];
    uint64_t penalties[MOST_LEVELS];
    uint64_t loads, misses, miss_cycles;
} estimator;

static void touch(estimator *self, uint64_t address, bool load) {
    cw_access access = {.address = address, .op = load ? CW_ACCESS_READ : CW_ACCESS_WRITE};
    uint64_t key = address / self->line;
    uint64_t evicted = 0;
    for (size_t level = 0;
         level < self->caches.count && cw_tags_find(&self->tags[level], key, &access) == CW_ABSENT;
         level++) {
        cw_tags_insert(&self->tags[level], key, &access, &evicted);
        self->misses += load && level == 0;
        self->miss_cycles += load ? self->penalties[level] : 0;
    }
}

static void count(estimator *self, const cw_instr *instr) {
    const cw_record *record = instr->record;
    if (instr->desc->branch) {
        cw_goes_astray(&self->client.unit, instr);
    }
    self->loads += (instr->desc->flags & CW_LOAD) != 0;
    if (record && record->load_size[0]) {
        touch(self, record->load[0], true);
    }
    if (record && record->store_size[0]) {
        touch(self, record->store[0], false);
    }
}

/* A batch stops where the warm-up does, so that the counters start exactly there. */
static void take_turn(void *state) {
    estimator *self = state;
    const cw_core *core = self->client.base.core;
    uint64_t warmup = core->input->request.warmup;
    uint64_t first = self->next;
    uint64_t end = first < warmup ? CW_MIN(self->arrived, warmup) : self->arrived;
    for (; self->next < end; self->next++) {
        count(self, cw_instr_at(core, self->next));
    }
    if (end > first) {
        cw_wake_at(&self->turn, cw_now(&self->client.base) + 1);
        cw_send(&self->retired, cw_run_of(core, first, end - first));
        cw_send(&self->room, cw_msg_of(core, end - first));
    }
}

static void on_instructions(void *state, cw_msg msg) {
    estimator *self = state;
    self->arrived += msg.value;
    cw_wake_at(&self->turn, cw_now(&self->client.base) + 1);
}

static bool add_level(estimator *self, size_t level) {
    cw_component *base = &self->client.base;
    cw_words fields = cw_split(base->arena, self->caches.at[level], ":");
    uint64_t size = 0;
    uint64_t ways = 0;
    if (level == MOST_LEVELS || fields.count != 3 || !cw_parse_uint(fields.at[0], &size) ||
        !cw_parse_uint(fields.at[1], &ways) ||
        !cw_parse_uint(fields.at[2], &self->penalties[level]) || !ways || ways > 256 ||
        size < ways * self->line || size > 1U << 30) {
        return cw_refuse(base, "caches", "cannot use '%s'; give up to %d of BYTES:WAYS:PENALTY",
                         self->caches.at[level], MOST_LEVELS);
    }
    cw_policy lru;
    return cw_policy_make(base, cw_format(base->arena, "level%zu", level + 1), "replacement", "lru",
                          &lru) &&
           cw_tags_init(&self->tags[level], base, size / self->line / ways, (unsigned)ways, &lru);
}

static bool init(void *state) {
    estimator *self = state;
    cw_timer_init(&self->turn, &self->client.base, CW_DISPATCH, take_turn);
    cw_hold(&self->client.base, BATCH);
    bool good = true;
    for (size_t level = 0; good && level < self->caches.count; level++) {
        good = add_level(self, level);
    }
    return good;
}

static void start(void *state) {
    estimator *self = state;
    cw_send(&self->room, cw_msg_of(self->client.base.core, BATCH));
}

static const cw_param params[] = {
    CW_WORDS(estimator, caches,
             .help = "LRU data caches from the nearest, as BYTES:WAYS:PENALTY of a miss"),
    CW_UINT(estimator, line, .init = 64, .min = 1, .help = "bytes in a cache line"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .flags = CW_LATCHED, .help = "from the source"),
    CW_OUT(estimator, room, cw_room_msg, .help = "room for more"),
    CW_OUT(estimator, retired, cw_instr_msg, .help = "once counted"),
    CW_CLASSIC_BRANCH_PORTS,
};

static const cw_counter counters[] = {
    CW_CLASSIC_BRANCH_COUNTERS,
    CW_COUNTER(estimator, loads, "instructions that load"),
    CW_COUNTER(estimator, misses, "those that miss in the nearest cache"),
    CW_COUNTER(estimator, miss_cycles, "the penalties of all the levels that they miss in"),
};

CW_TYPE(estimator, estimator, .kind = "issue", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .start = start,
        .help = "measures the rates of the statistical CPI formula, for `corewire estimate`");
