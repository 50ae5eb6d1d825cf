/* The end of an in-order pipeline. An instruction retires as it completes; those who need program
 * order hear of it once all older ones have too. */
#include <corewire/events.h>

typedef struct commit {
    cw_component base;
    cw_out retired, committed;

    cw_timer timer;
    uint64_t head;
    uint64_t limit; /* the first that the load/store unit may still have to replay */
    bool *complete; /* by ring index */
} commit;

static void advance(commit *self) {
    const cw_core *core = self->base.core;
    uint64_t first = self->head;
    for (; self->head < self->limit && self->complete[self->head & core->ring_mask]; self->head++) {
        self->complete[self->head & core->ring_mask] = false;
    }
    if (self->head > first) {
        cw_send(&self->committed, cw_run_of(core, first, self->head - first));
    }
}

static void on_complete(void *state, cw_msg msg) {
    commit *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->complete[instr->index] = true;
    }
    cw_send(&self->retired, msg);
    advance(self);
}

static void on_turn(void *self) { advance(self); }

static void on_limit(void *state, cw_msg msg) {
    commit *self = state;
    self->limit = msg.value;
    if (self->complete[self->head & self->base.core->ring_mask]) {
        cw_wake(&self->timer);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    commit *self = state;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        self->complete[seq & self->base.core->ring_mask] = false;
    }
}

static void start(void *state) {
    commit *self = state;
    self->limit = UINT64_MAX;
    cw_timer_init(&self->timer, &self->base, CW_COMPLETE, on_turn);
    self->complete = CW_NEW(self->base.arena, bool, self->base.core->ring_size);
}

static void explain(void *state, FILE *out) {
    const commit *self = state;
    const cw_instr *oldest = cw_instr_at(self->base.core, self->head);
    if (oldest->tag && oldest->seq == self->head) {
        cw_instr_print(oldest, out);
        fputs(self->complete[oldest->index] ? " is the oldest, and is held by the limit\n"
                                            : " is the oldest, and waits to complete\n",
              out);
    }
}

static const cw_port ports[] = {
    CW_IN(complete, cw_instr_msg, on_complete, .flags = CW_MANY, .help = "in any order"),
    CW_IN(limit, cw_count_msg, on_limit, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "the first instruction that may not retire yet"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED, .help = "drops the squashed"),
    CW_OUT(commit, retired, cw_instr_msg, .flags = CW_OPTIONAL, .help = "as they complete"),
    CW_OUT(commit, committed, cw_instr_msg, .help = "in program order"),
};

CW_TYPE(commit, commit, .kind = "commit", .help = "retires the instructions of an in-order core",
        CW_PORTS(ports), .start = start, .explain = explain);
