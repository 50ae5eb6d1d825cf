/* Feeds an input's branches to the predictors, with no pipeline. Each instruction counts as one
 * cycle. */
#include <corewire/front_end.h>

enum { BATCH = 256 };

typedef struct untrained {
    cw_branch_event event;
    cw_verdict verdict;
} untrained;

typedef struct branch_source {
    cw_branch_client client;
    unsigned delay;
    cw_timer timer;
    untrained *waiting;
    uint64_t trained, predicted, mask;
    uint64_t position, passes; /* in a loop */
    cw_record records[BATCH];
    size_t count;
    const cw_record *batch;
} branch_source;

static void train_oldest(branch_source *s) {
    untrained *oldest = &s->waiting[s->trained++ & s->mask];
    cw_branch_train(&s->client.unit, &oldest->event, oldest->verdict);
}

static void run_branch(branch_source *s, const cw_record *record) {
    uint32_t slot = (uint32_t)(s->predicted++ & s->mask);
    untrained *next = &s->waiting[slot];
    next->verdict = cw_branch_predict(&s->client.unit, record, slot, &next->event);
    if (s->predicted - s->trained > s->delay) {
        train_oldest(s);
    }
}

/* A batch stops where the warm-up does, so that the counters start exactly there. */
static void read_batch(branch_source *s, uint64_t done) {
    cw_core *core = s->client.base.core;
    const cw_stream *stream = &core->stream;
    uint64_t warmup = core->input->request.warmup;
    size_t room = done < warmup ? CW_MIN(BATCH, warmup - done) : BATCH;
    if (!stream->loop) {
        s->batch = s->records;
        s->count = cw_core_read(core, s->records, room);
        return;
    }
    s->batch = stream->loop + s->position;
    s->count = s->passes < stream->iterations ? CW_MIN(room, stream->length - s->position) : 0;
    s->position += s->count;
    if (s->position == stream->length) {
        s->position = 0;
        s->passes++;
    }
}

/* Runs in the cycle of a batch's last instruction. */
static void tick(void *self) {
    branch_source *s = self;
    cw_core *core = s->client.base.core;
    for (const cw_record *record = s->batch; record < s->batch + s->count; record++) {
        if (record->desc->branch) {
            run_branch(s, record);
        }
    }
    cw_core_retire(core, s->count);
    read_batch(s, core->retired);
    bool boundary = !s->count || core->retired == core->input->request.warmup;
    while (boundary && s->trained < s->predicted) {
        train_oldest(s);
    }
    if (s->count) {
        cw_wake_at(&s->timer, core->retired + s->count - 1);
    } else {
        cw_core_done(core);
    }
}

static bool init(void *self) {
    cw_core_drive(self, true);
    cw_hold(self, ((branch_source *)self)->delay + 1);
    return true;
}

static void start(void *self) {
    branch_source *s = self;
    s->mask = cw_round_up(s->delay + 1) - 1;
    s->waiting = CW_NEW(s->client.base.arena, untrained, s->mask + 1);
    cw_timer_init(&s->timer, self, CW_RETIRE, tick);
    cw_wake(&s->timer);
}

static const cw_param params[] = {
    CW_UINT(branch_source, delay, .max = 1 << 16,
            .help = "younger branches that are predicted before one trains"),
};
static const cw_port ports[] = {CW_BRANCH_UNIT_PORTS};
static const cw_counter counters[] = {CW_BRANCH_UNIT_COUNTERS};

CW_TYPE(branch_source, branch_source, .kind = "source", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .start = start,
        .help = "runs the predictors on an input's branches, with no pipeline");
