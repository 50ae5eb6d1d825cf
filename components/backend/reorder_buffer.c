/* Instructions enter in program order and complete in any. They retire in program order, from the
 * cycle after they complete, and give their slots back. */
#include <corewire/events.h>

typedef struct reorder_buffer {
    cw_component base;
    cw_pool pool;
    unsigned retire_width;
    cw_out retired, credits;

    cw_timer timer;
    uint64_t head, tail; /* the oldest instruction, and the next to enter */
    uint64_t limit;      /* the first that the load/store unit may still have to replay */
} reorder_buffer;

/* The annex of an instruction. */
typedef struct entry {
    unsigned slots;
    bool complete;
} entry;

/* The note of an instruction is its slots. One that is larger than the whole buffer fills it. */
static void *learn(void *state, cw_desc *desc) {
    reorder_buffer *self = state;
    unsigned slots = CW_MIN(desc->rob_slots, self->pool.size);
    cw_pool_claim(&self->pool, desc, slots, slots);
    return (void *)(uintptr_t)slots;
}

static inline entry *entry_at(const reorder_buffer *self, uint64_t seq) {
    return cw_annex(&self->base, cw_instr_at(self->base.core, seq));
}

static inline bool can_retire(const reorder_buffer *self) {
    return self->head < self->tail && self->head < self->limit &&
           entry_at(self, self->head)->complete;
}

static void on_allocate(void *state, cw_msg msg) {
    reorder_buffer *self = state;
    uint64_t slots = 0;
    CW_EACH_INSTR (instr, msg) {
        entry *added = cw_annex(&self->base, instr);
        slots += added->slots = (unsigned)(uintptr_t)cw_note(&self->base, instr->desc);
    }
    cw_pool_take(&self->pool, slots);
    bool was_empty = self->head == self->tail;
    self->tail += msg.value;
    if (was_empty && can_retire(self)) {
        cw_wake(&self->timer); /* its completion came by a faster wire */
    }
}

__attribute__((cold, noinline)) static void refuse_repeat(reorder_buffer *self) {
    cw_refuse(&self->base, NULL,
              "an instruction completes after it has retired; remove the wire that brings "
              "it to %s.complete a second time",
              self->base.name);
}

static void on_complete(void *state, cw_msg msg) {
    reorder_buffer *self = state;
    CW_EACH_INSTR (instr, msg) {
        ((entry *)cw_annex(&self->base, instr))->complete = true;
        if (instr->seq > self->head) {
            continue;
        }
        if (CW_UNLIKELY(instr->seq < self->head)) {
            refuse_repeat(self);
            return;
        }
        cw_wake(&self->timer);
    }
}

static void on_limit(void *state, cw_msg msg) {
    reorder_buffer *self = state;
    self->limit = msg.value;
    if (can_retire(self)) {
        cw_wake(&self->timer);
    }
}

static void retire(void *state) {
    reorder_buffer *self = state;
    uint64_t end = CW_MAX(CW_MIN(self->tail, self->limit), self->head);
    uint64_t most = CW_MIN(end - self->head, self->retire_width);
    cw_msg run = cw_run_of(self->base.core, self->head, 0);
    uint64_t slots = 0;
    for (; run.value < most; run.value++) {
        entry *oldest = cw_annex(&self->base, cw_msg_instr(run, run.value));
        if (!oldest->complete) {
            break;
        }
        oldest->complete = false;
        slots += oldest->slots;
    }
    if (!run.value) {
        return;
    }
    self->head += run.value;
    if (run.value == most && can_retire(self)) {
        cw_wake_at(&self->timer, cw_now(&self->base) + 1);
    }
    cw_pool_release(&self->pool, slots);
    cw_send(&self->retired, run);
}

static void on_flushed(void *state, cw_msg msg) {
    reorder_buffer *self = state;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        entry_at(self, seq)->complete = false;
    }
    cw_pool_flush(&self->pool, flush, self->tail);
    self->tail = CW_MIN(self->tail, flush->first);
}

static bool init(void *state) {
    reorder_buffer *self = state;
    self->limit = UINT64_MAX;
    self->retire_width = self->retire_width ? self->retire_width : UINT32_MAX;
    cw_annex_add(&self->base, sizeof(entry));
    self->pool.cause = CW_CAUSE_ROB;
    self->pool.credits = &self->credits;
    cw_timer_init(&self->timer, &self->base, CW_RETIRE, retire);
    return cw_pool_add(&self->base, &self->pool);
}

static void explain(void *state, FILE *out) {
    const reorder_buffer *self = state;
    if (self->head < self->tail) {
        cw_instr_print(cw_instr_at(self->base.core, self->head), out);
        fputs(self->head < self->limit ? " is at the head, and waits to complete\n"
                                       : " is at the head, and is held by the limit\n",
              out);
    }
}

static const cw_param params[] = {
    CW_PARAM("size", UINT, reorder_buffer, pool.size, .init = 64, .min = 1, .max = 65536,
             .help = "entries, one for each micro-op"),
    CW_UINT(reorder_buffer, retire_width, .help = "instructions a cycle; 0 is unlimited"),
};

static const cw_port ports[] = {
    CW_IN(allocate, cw_instr_msg, on_allocate, .flags = CW_LATCHED, .help = "in program order"),
    CW_IN(complete, cw_instr_msg, on_complete, .flags = CW_LATCHED | CW_MANY,
          .help = "in any order"),
    CW_IN(limit, cw_count_msg, on_limit, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "the first instruction that may not retire yet"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .help = "drops the squashed"),
    CW_OUT(reorder_buffer, retired, cw_instr_msg, .help = "in program order"),
    CW_OUT(reorder_buffer, credits, cw_credit_msg, .help = "free entries"),
};

CW_TYPE(reorder_buffer, reorder_buffer, .kind = "reorder_buffer",
        .help = "retires completed instructions in program order", CW_PARAMS(params),
        CW_PORTS(ports), .init = init, .learn = learn, .explain = explain);
