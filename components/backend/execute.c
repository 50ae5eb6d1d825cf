/* Execution and write-back: an instruction completes its latency after it issues or, if it waits
 * for memory, after its data has come. */
#include <corewire/core.h>

/* Those that complete in one cycle go out together. Longer latencies get an event each. */
enum { HORIZON = 64 };

typedef CW_LIST(cw_instr *) bucket;

typedef struct execute {
    cw_component base;
    cw_out completed, wakeup;

    cw_timer timer;
    uint64_t filled; /* the buckets that are not empty, as bits */
    bucket buckets[HORIZON];
    uint64_t carried_tag; /* the instruction that must take at least `carried_cycles` */
    uint64_t carried_cycles;
} execute;

static void on_done(void *state, cw_msg msg) {
    execute *self = state;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) {
        cw_send(&self->completed, cw_just(self->base.core, instr));
    }
}

static void complete_cycle(void *state) {
    execute *self = state;
    cw_cycle now = cw_now(&self->base);
    unsigned at = now % HORIZON;
    bucket *due = &self->buckets[at];
    size_t count = due->count;
    due->count = 0;
    uint64_t rest = self->filled &= ~CW_BIT(at);
    if (rest) {
        cw_wake_at(&self->timer, now + cw_lowest_bit(rest >> at | rest << (-at % HORIZON)));
    }
    if (count) {
        cw_send(&self->completed, cw_msg_of(due->at, count));
    }
}

static inline void run(execute *self, cw_instr *instr, uint64_t cycles) {
    cw_cycle end = cw_now(&self->base) + cycles;
    if (CW_LIKELY(cycles && cycles < HORIZON)) {
        *CW_PUSH(self->base.arena, self->buckets[end % HORIZON]) = instr;
        self->filled |= CW_BIT(end % HORIZON);
        cw_wake_at(&self->timer, end);
    } else if (cycles) {
        cw_at(self->base.kernel, end, CW_COMPLETE, on_done, self, cw_msg_of(instr, instr->tag));
    } else {
        cw_send(&self->completed, cw_just(self->base.core, instr));
    }
}

static void on_issued(void *state, cw_msg msg) {
    execute *self = state;
    CW_EACH_INSTR (instr, msg) {
        uint64_t cycles = instr->eliminated ? 0 : instr->desc->latency;
        if (CW_UNLIKELY(instr->tag == self->carried_tag)) {
            cycles = CW_MAX(cycles, self->carried_cycles);
        }
        if (!(instr->desc->flags & CW_DEFERRED)) {
            run(self, instr, cycles);
        }
    }
}

static void on_flushed(void *state, cw_msg msg) {
    execute *self = state;
    const cw_flush *flush = msg.data;
    CW_EACH_BIT (at, self->filled) {
        bucket *running = &self->buckets[at];
        size_t kept = 0;
        for (size_t i = 0; i < running->count; i++) {
            running->at[kept] = running->at[i];
            kept += running->at[i]->seq < flush->first;
        }
        running->count = kept;
    }
}

static bool init(void *state) {
    execute *self = state;
    cw_timer_init(&self->timer, &self->base, CW_COMPLETE, complete_cycle);
    return true;
}

static void on_resume(void *state, cw_msg msg) {
    execute *self = state;
    CW_EACH_INSTR (instr, msg) {
        cw_send(&self->wakeup, cw_msg_of(instr, CW_WAKE_LATE));
        run(self, instr, instr->desc->latency);
    }
}

static void on_carried(void *state, cw_msg msg) {
    execute *self = state;
    self->carried_tag = ((const cw_instr *)msg.data)->tag;
    self->carried_cycles = msg.value;
}

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_issued, .help = "issued instructions"),
    CW_IN(resume, cw_instr_msg, on_resume, .flags = CW_OPTIONAL | CW_MANY,
          .help = "deferred ones whose data has come"),
    CW_IN(carried, cw_duration_msg, on_carried, .flags = CW_OPTIONAL | CW_LATCHED,
          .help = "in order: the next one takes this long to issue all its micro-ops"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_OPTIONAL | CW_LATCHED,
          .help = "drops the squashed"),
    CW_OUT(execute, completed, cw_instr_msg, .help = "written back"),
    CW_OUT(execute, wakeup, cw_wakeup_msg, .flags = CW_OPTIONAL,
           .help = "as each deferred one resumes"),
};

CW_TYPE(execute, execute, .kind = "execute", .help = "completes instructions after their latency",
        CW_PORTS(ports), .init = init);
