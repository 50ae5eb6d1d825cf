/* Fetch. Each cycle it predicts one group of instructions, asks the cache for the group's line and
 * queues it; and it delivers the oldest group whose line has come. A group ends at the width, at
 * the end of a block, or at a taken branch.
 *
 * An input has no wrong path, so after a wrong prediction it idles until it is redirected. */
#include <corewire/fifo.h>
#include <corewire/front_end.h>
#include <corewire/memory.h>

#include <inttypes.h>

#define NO_BLOCK UINT64_MAX

typedef struct group {
    uint64_t end; /* the instruction after its last */
    bool arrived;
    /* The rest is kept only for whoever listens on `delayed`. */
    cw_cycle asked, miss_cycles;
    cw_delay delay; /* none if its cause is CW_DELAY_CAUSES */
} group;

typedef struct branch {
    cw_branch_event event;
    uint64_t seq;
    cw_verdict verdict;
} branch;

typedef struct fetch {
    cw_branch_client client;
    unsigned width, queue, block;
    cw_out out, fetched, room, request, mispredicted, misfetched, delayed;
    cw_timer timer;

    /* Instructions: retired <= delivered <= predicted <= received <= granted. */
    uint64_t retired, delivered, predicted, received, granted;
    uint64_t lookahead; /* how far the source runs ahead of prediction */
    uint64_t space;     /* in the next stage */
    cw_cycle next_prediction, next_delivery;
    const cw_instr *awaited; /* the branch whose redirect it waits for */
    uint64_t awaited_seq;
    cw_delay delay;      /* of the next group */
    uint64_t open_block; /* which the last group came from */

    group *groups;
    uint64_t first_group, end_group, group_mask;
    CW_FIFO(branch) branches; /* in flight */
    /* A stack, so that the predictors use the same few notes again, which stay in cache. */
    uint32_t *slots;

    uint64_t group_count, redirect_cycles;
} fetch;

static cw_core *core_of(const fetch *f) { return f->client.base.core; }
static cw_cycle now(const fetch *f) { return cw_now(&f->client.base); }
static group *group_at(const fetch *f, uint64_t n) { return &f->groups[n & f->group_mask]; }
static branch *youngest_branch(const fetch *f) {
    return CW_FIFO_AT(f->branches, f->branches.count - 1);
}

/* ---- Prediction ---- */

static void interrupt(fetch *f, cw_delay_cause cause) {
    f->delay = (cw_delay){.cause = cause, .since = now(f) + 1};
    f->open_block = NO_BLOCK;
}

/* Whether the branch ends its group. */
static bool predict_branch(fetch *f, const cw_instr *instr) {
    cw_branch_unit *unit = &f->client.unit;
    uint32_t slot = f->slots[f->branches.count];
    branch *next = CW_FIFO_PUSH(f->client.base.arena, f->branches);
    next->seq = instr->seq;
    next->verdict = cw_branch_predict(unit, instr->record, slot, &next->event);
    if (CW_UNLIKELY(next->verdict != CW_PREDICTED)) {
        bool wrong = next->verdict != CW_MISFETCHED;
        f->awaited = instr;
        f->awaited_seq = instr->seq;
        interrupt(f, wrong ? CW_DELAY_MISPREDICTION : CW_DELAY_MISFETCH);
        cw_send(wrong ? &f->mispredicted : &f->misfetched, cw_just(core_of(f), instr));
        return true;
    }
    if (unit->latency) {
        f->next_prediction += unit->latency;
        interrupt(f, CW_DELAY_PREDICTOR);
    }
    return next->event.taken;
}

/* A group from the block of the one before needs no access, and just follows it. */
static bool ask_cache(fetch *f, const cw_record *first) {
    uint64_t block = first->pc & -(uint64_t)f->block;
    if (block == f->open_block || !cw_wired(&f->request)) {
        return false;
    }
    f->open_block = block;
    cw_access access = {.address = block,
                        .pc = first->pc,
                        .token = f->end_group,
                        .from = &f->client.base,
                        .op = CW_ACCESS_FETCH};
    cw_send_access(&f->request, &access);
    return true;
}

static void predict_group(fetch *f) {
    const cw_core *core = core_of(f);
    cw_instr *const *next = &core->ring[f->predicted & core->ring_mask];
    const cw_record *first = next[0]->record;
    group *added = group_at(f, f->end_group);
    if (CW_UNLIKELY(cw_wired(&f->delayed))) {
        added->delay = f->delay;
        added->asked = now(f);
        added->miss_cycles = 0;
        f->delay.cause = CW_DELAY_CAUSES;
    }
    added->arrived = !first || !ask_cache(f, first);
    f->next_prediction = now(f) + 1;

    cw_instr *const *end = next + CW_MIN(f->width, f->received - f->predicted);
    cw_instr *const *at = next;
    const uint64_t start = first ? first->pc : 0, block = f->block;
    while (at != end) {
        const cw_instr *instr = *at;
        const cw_record *record = instr->record;
        if (CW_LIKELY(record) && (record->pc ^ start) >= block) {
            break;
        }
        at++;
        if (instr->desc->branch && record && predict_branch(f, instr)) {
            break;
        }
    }
    added->end = f->predicted += (uint64_t)(at - next);
    f->end_group++;
    f->group_count++;
}

static bool can_predict(const fetch *f) {
    return !f->awaited && f->predicted < f->received && f->end_group - f->first_group < f->queue;
}

/* ---- Delivery ---- */

static bool can_deliver(const fetch *f) {
    return f->space && f->first_group < f->end_group && group_at(f, f->first_group)->arrived;
}

static void report_delays(const fetch *f, group *oldest) {
    if (oldest->delay.cause != CW_DELAY_CAUSES) {
        oldest->delay.seq = f->delivered;
        oldest->delay.cycles = oldest->asked - CW_MIN(oldest->delay.since, oldest->asked);
        cw_send(&f->delayed, cw_msg_of(&oldest->delay, 0));
    }
    if (oldest->miss_cycles) {
        cw_delay miss = {f->delivered, CW_DELAY_CACHE, oldest->asked, oldest->miss_cycles};
        cw_send(&f->delayed, cw_msg_of(&miss, 0));
    }
    oldest->delay.cause = CW_DELAY_CAUSES;
    oldest->miss_cycles = 0;
}

static void deliver_group(fetch *f) {
    group *oldest = group_at(f, f->first_group);
    if (CW_UNLIKELY(cw_wired(&f->delayed))) {
        report_delays(f, oldest);
    }
    uint64_t count = CW_MIN(oldest->end - f->delivered, f->space);
    cw_msg run = cw_run_of(core_of(f), f->delivered, count);
    f->delivered += count;
    f->space -= count;
    f->first_group += f->delivered == oldest->end;
    f->next_delivery = now(f) + 1;
    cw_send(&f->fetched, run);
    cw_send(&f->out, run);
}

static void tick(void *self) {
    fetch *f = self;
    cw_cycle cycle = now(f);
    uint64_t wanted = f->predicted + f->lookahead - f->granted;
    if (CW_UNLIKELY(2 * wanted >= f->lookahead)) {
        f->granted += wanted;
        cw_send(&f->room, cw_msg_of(core_of(f), wanted));
    }
    if (cycle >= f->next_prediction && can_predict(f)) {
        predict_group(f);
    }
    if (cycle >= f->next_delivery && can_deliver(f)) {
        deliver_group(f);
    }
    if (can_deliver(f)) {
        cw_wake_at(&f->timer, cycle + 1);
    } else if (can_predict(f)) {
        cw_wake_at(&f->timer, CW_MAX(f->next_prediction, cycle + 1));
    }
}

/* ---- Inputs ---- */

static void on_in(void *self, cw_msg msg) {
    fetch *f = self;
    if (f->predicted == f->received) {
        cw_wake(&f->timer);
    }
    f->received += msg.value;
}

static void on_space(void *self, cw_msg msg) {
    fetch *f = self;
    f->space += msg.value;
    if (f->space == msg.value && can_deliver(f)) { /* or else the timer is set already */
        cw_wake(&f->timer);
    }
}

static void on_response(void *self, cw_msg msg) {
    fetch *f = self;
    const cw_access *access = cw_access_of(msg);
    if (access->token < f->first_group) {
        return; /* flushed */
    }
    group *waiting = group_at(f, access->token);
    waiting->arrived = true;
    if (CW_UNLIKELY(access->depth)) {
        waiting->miss_cycles = now(f) - waiting->asked;
    }
    if (can_deliver(f)) {
        cw_wake(&f->timer);
    }
}

static void on_redirect(void *self, cw_msg msg) {
    fetch *f = self;
    CW_EACH_INSTR (instr, msg) {
        if (instr == f->awaited) {
            f->awaited = NULL;
            f->redirect_cycles += now(f) - CW_MIN(f->delay.since, now(f));
            cw_wake(&f->timer);
        }
    }
}

static bool must_train(const fetch *f) {
    return f->branches.count && CW_FIFO_FRONT(f->branches)->seq < f->retired;
}

__attribute__((noinline)) static void train(fetch *f) {
    do {
        branch *oldest = CW_FIFO_FRONT(f->branches);
        CW_FIFO_POP(f->branches);
        f->slots[f->branches.count] = oldest->event.slot;
        cw_branch_train(&f->client.unit, &oldest->event, oldest->verdict);
    } while (must_train(f));
}

static void on_retired(void *self, cw_msg msg) {
    fetch *f = self;
    f->retired += msg.value;
    if (must_train(f)) {
        train(f);
    }
}

static void on_flushed(void *self, cw_msg msg) {
    fetch *f = self;
    uint64_t first = ((const cw_flush *)msg.data)->first;
    while (f->branches.count && youngest_branch(f)->seq >= first) {
        const branch *youngest = youngest_branch(f);
        f->slots[--f->branches.count] = youngest->event.slot;
        cw_send(&f->client.unit.squash, cw_msg_of(&youngest->event, 0));
    }
    if (!f->awaited || f->awaited_seq >= first) {
        f->awaited = NULL;
        interrupt(f, CW_DELAY_FLUSH);
    }
    f->delivered = f->predicted = f->received = f->granted = first;
    f->first_group = f->end_group;
    f->space = 0;
    f->next_prediction = now(f) + 1;
    cw_wake(&f->timer);
}

/* ---- Set-up ---- */

static bool init(void *self) {
    fetch *f = self;
    unsigned bits = 0;
    f->lookahead = CW_MAX(64, 4 * f->width);
    cw_hold(self, f->lookahead + (size_t)f->queue * f->width);
    return cw_index_bits(self, "block", f->block, &bits);
}

static void start(void *self) {
    fetch *f = self;
    cw_arena *arena = f->client.base.arena;
    f->group_mask = cw_round_up(f->queue) - 1;
    f->groups = CW_NEW(arena, group, f->group_mask + 1);
    f->slots = CW_NEW(arena, uint32_t, core_of(f)->ring_size);
    for (uint32_t i = 0; i < core_of(f)->ring_size; i++) {
        f->slots[i] = i;
    }
    f->open_block = NO_BLOCK;
    f->delay.cause = CW_DELAY_CAUSES;
    cw_timer_init(&f->timer, self, CW_FETCH, tick);
    cw_wake(&f->timer);
}

static void explain(void *self, FILE *out) {
    const fetch *f = self;
    if (f->awaited) {
        fprintf(out, "waits for the redirect of #%" PRIu64 "\n", f->awaited_seq);
    }
    if (f->first_group < f->end_group) {
        cw_instr_print(cw_instr_at(core_of(f), f->delivered), out);
        fputs(f->space ? " waits for the cache\n" : " waits for room in the next stage\n", out);
    }
}

static const cw_param params[] = {
    CW_UINT(fetch, width, .init = 4, .min = 1, .max = 256, .help = "instructions a cycle"),
    CW_UINT(fetch, queue, .init = 8, .min = 1, .max = 256,
            .help = "groups that prediction may run ahead; more than the cache's latency"),
    CW_UINT(fetch, block, .init = 64, .min = 1,
            .help = "bytes of the aligned block that a group comes from; at most a line"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_in, .flags = CW_LATCHED, .help = "from the source"),
    CW_OUT(fetch, room, cw_room_msg, .help = "for the source"),
    CW_OUT(fetch, out, cw_instr_msg, .help = "a group, for the next stage"),
    CW_IN(room, cw_room_msg, on_space, .flags = CW_LATCHED, .help = "in the next stage"),
    CW_OUT(fetch, request, cw_request_msg, .flags = CW_OPTIONAL,
           .help = "to the instruction cache; without one, lines are there at once"),
    CW_IN(response, cw_response_msg, on_response, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "a line has come"),
    CW_BRANCH_UNIT_PORTS,
    CW_OUT(fetch, mispredicted, cw_instr_msg, .flags = CW_AT_ONCE,
           .help = "a branch that must execute before fetch goes on"),
    CW_OUT(fetch, misfetched, cw_instr_msg, .flags = CW_AT_ONCE,
           .help = "a branch that must be decoded before fetch goes on"),
    CW_IN(redirect, cw_instr_msg, on_redirect, .flags = CW_LATCHED | CW_MANY,
          .help = "such a branch has resolved"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_AT_ONCE,
          .help = "in program order; the predictors train then"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_OPTIONAL | CW_AT_ONCE,
          .help = "instructions are squashed"),
    CW_OUT(fetch, fetched, cw_instr_msg, .flags = CW_OPTIONAL, .help = "as `out`, for views"),
    CW_OUT(fetch, delayed, cw_delay_msg, .flags = CW_OPTIONAL, .help = "why a group is late"),
};

static const cw_counter counters[] = {
    CW_BRANCH_UNIT_COUNTERS,
    CW_STAT("groups", COUNT, fetch, group_count, "groups predicted"),
    CW_COUNTER(fetch, redirect_cycles, "cycles idle after a misprediction or a misfetch"),
};

CW_TYPE(fetch, fetch, .kind = "stage", CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters),
        .init = init, .start = start, .explain = explain,
        .help = "predicts and fetches groups of instructions");
