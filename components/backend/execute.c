/* Execution and write-back: an instruction completes its latency after it issues or, if it waits
 * for memory, after its data has come. */
#include <corewire/core.h>

/* Those that complete in one cycle go out together. Longer latencies get an event each. */
enum { HORIZON = 64 };

typedef CW_LIST(cw_instr *) bucket;

/* When an instruction's results began, for the load-and-operate ones that wait here for them. */
typedef struct progress {
    uint64_t tag[2]; /* its own, once it has issued and once it has resumed */
    cw_cycle cycle[2];
    cw_instr *first_waiter, *next_waiter;
} progress;

typedef struct execute {
    cw_component base;
    cw_out completed, wakeup;

    cw_timer timer;
    uint64_t filled; /* the buckets that are not empty, as bits */
    bucket buckets[HORIZON];
    progress *progress; /* by ring index; NULL if no instruction is ever deferred */
    bool defers;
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

static void on_operands(void *state, cw_msg msg);

static inline void note_progress(execute *self, const cw_instr *instr, size_t wakeup) {
    cw_kernel *kernel = self->base.kernel;
    progress *own = &self->progress[instr->index];
    own->tag[wakeup] = instr->tag;
    own->cycle[wakeup] = kernel->now;
    for (const cw_instr *waiter = own->first_waiter; waiter;
         waiter = self->progress[waiter->index].next_waiter) {
        cw_at(kernel, kernel->now, kernel->phase, on_operands, self,
              cw_msg_of(waiter, waiter->tag));
    }
    own->first_waiter = NULL;
}

/* The data has come. The operation on it starts once its other operands are there too. */
static inline void operate(execute *self, cw_instr *instr) {
    cw_cycle due = 0;
    const cw_dep *later = instr->deps + instr->dep_count;
    for (const cw_dep *dep = later; dep != later + instr->later_count; dep++) {
        progress *producer = &self->progress[dep->producer->index];
        if (dep->producer->seq > instr->seq || !dep->producer->tag) {
            continue; /* long retired, and its place in the ring has been taken */
        }
        if (producer->tag[dep->late] != dep->producer->tag) {
            self->progress[instr->index].next_waiter = producer->first_waiter;
            producer->first_waiter = instr;
            return;
        }
        cw_cycle delay = (cw_cycle)CW_MAX(dep->delay + instr->desc->load_latency, 0);
        due = CW_MAX(due, producer->cycle[dep->late] + delay);
    }
    if (due > cw_now(&self->base)) {
        cw_at(self->base.kernel, due, CW_RELEASE, on_operands, self, cw_msg_of(instr, instr->tag));
        return;
    }
    note_progress(self, instr, CW_WAKE_LATE);
    cw_send(&self->wakeup, cw_msg_of(instr, CW_WAKE_LATE));
    run(self, instr, instr->desc->latency);
}

static void on_operands(void *state, cw_msg msg) {
    if (((const cw_instr *)msg.data)->tag == msg.value) {
        operate(state, msg.data);
    }
}

static void on_issued(void *state, cw_msg msg) {
    execute *self = state;
    CW_EACH_INSTR (instr, msg) {
        uint64_t cycles = instr->eliminated ? 0 : instr->desc->latency;
        if (CW_UNLIKELY(instr->tag == self->carried_tag)) {
            cycles = CW_MAX(cycles, self->carried_cycles);
        }
        if (self->progress) {
            note_progress(self, instr, CW_WAKE_EARLY);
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
    const cw_core *core = self->base.core;
    for (uint64_t seq = core->retired; self->progress && seq < flush->dispatched; seq++) {
        for (cw_instr **link = &self->progress[seq & core->ring_mask].first_waiter; *link;) {
            if ((*link)->seq < flush->first) {
                link = &self->progress[(*link)->index].next_waiter;
            } else {
                *link = self->progress[(*link)->index].next_waiter;
            }
        }
    }
}

static bool init(void *state) {
    execute *self = state;
    cw_timer_init(&self->timer, &self->base, CW_COMPLETE, complete_cycle);
    return true;
}

static void *learn(void *state, cw_desc *desc) {
    ((execute *)state)->defers |= desc->flags & CW_DEFERRED;
    return NULL;
}

static void start(void *state) {
    execute *self = state;
    const cw_core *core = self->base.core;
    if (self->defers || !core->stream.closed) {
        self->progress = CW_NEW(core->arena, progress, core->ring_size);
    }
}

static void on_resume(void *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        operate(self, instr);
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
        CW_PORTS(ports), .init = init, .learn = learn, .start = start);
