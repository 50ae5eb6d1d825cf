/* The end of an in-order pipeline. An instruction retires as it completes; those who need program
 * order hear of it once all older ones have too. */
#include <corewire/events.h>

typedef struct commit {
    cw_component base;
    cw_out retired, committed;

    cw_timer timer;
    uint64_t head;
    uint64_t limit; /* the first that the load/store unit may still have to replay */
} commit;

/* The annex of an instruction. */
static inline bool *is_complete(const commit *self, const cw_instr *instr) {
    return cw_annex(&self->base, instr);
}

static inline void advance(commit *self) {
    cw_msg run = cw_run_of(self->base.core, self->head, 0);
    for (; self->head < self->limit && *is_complete(self, cw_msg_instr(run, run.value));
         self->head++) {
        *is_complete(self, cw_msg_instr(run, run.value++)) = false;
    }
    if (run.value) {
        cw_send(&self->committed, run);
    }
}

static void on_complete(void *state, cw_msg msg) {
    commit *self = state;
    CW_EACH_INSTR (instr, msg) {
        *is_complete(self, instr) = true;
    }
    cw_send(&self->retired, msg);
    advance(self);
}

static void on_turn(void *self) { advance(self); }

static void on_limit(void *state, cw_msg msg) {
    commit *self = state;
    self->limit = msg.value;
    if (*is_complete(self, cw_instr_at(self->base.core, self->head))) {
        cw_wake(&self->timer);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    commit *self = state;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        *is_complete(self, cw_instr_at(self->base.core, seq)) = false;
    }
}

static bool init(void *state) {
    commit *self = state;
    self->limit = UINT64_MAX;
    cw_timer_init(&self->timer, &self->base, CW_COMPLETE, on_turn);
    cw_annex_add(&self->base, sizeof(bool));
    return true;
}

static void explain(void *state, FILE *out) {
    const commit *self = state;
    const cw_instr *oldest = cw_instr_at(self->base.core, self->head);
    if (oldest->tag && oldest->seq == self->head) {
        cw_instr_print(oldest, out);
        fputs(*is_complete(self, oldest) ? " is the oldest, and is held by the limit\n"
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
        CW_PORTS(ports), .init = init, .explain = explain);
