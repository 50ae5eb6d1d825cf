/* Execution and write-back: an instruction completes its latency after it issues or, if it waits
 * for memory, after its data has come. */
#include <corewire/core.h>

/* Those that complete in one cycle go out together. Longer latencies get an event each. */
enum { HORIZON = 64, FIRST_ROOM = 8 };

typedef struct bucket {
    cw_instr **end, **limit, **first;
    size_t room;
} bucket;

/* The annex of an instruction: when its results began, for the load-and-operate ones that wait
 * here for them. */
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
    bool defers; /* an instruction of this run may be CW_DEFERRED; if not, there is no annex */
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

/* Asks for a turn when the first bucket from `cycle` on is due. */
static inline void wake_from(execute *self, cw_cycle cycle) {
    uint64_t filled = self->filled;
    if (filled) {
        cw_wake_at(&self->timer,
                   cycle + cw_lowest_bit(filled >> cycle % HORIZON | filled << -cycle % HORIZON));
    }
}

static void complete_cycle(void *state) {
    execute *self = state;
    cw_cycle now = cw_now(&self->base);
    bucket *due = &self->buckets[now % HORIZON];
    size_t count = (size_t)(due->end - due->first);
    due->end = due->first;
    self->filled &= ~CW_BIT(now % HORIZON);
    wake_from(self, now);
    if (count) {
        cw_send(&self->completed, cw_msg_of(due->first, count));
    }
}

__attribute__((cold, noinline)) static void grow(execute *self, bucket *full) {
    size_t count = full->room;
    cw_grow(self->base.arena, &full->first, count, &full->room, sizeof(cw_instr *));
    full->end = full->first + count;
    full->limit = full->first + full->room;
}

static inline void run(execute *self, cw_instr *instr, uint64_t cycles) {
    cw_cycle end = cw_now(&self->base) + cycles;
    if (CW_LIKELY(cycles && cycles < HORIZON)) {
        bucket *own = &self->buckets[end % HORIZON];
        if (own->end == own->limit) {
            grow(self, own);
        }
        *own->end++ = instr;
        self->filled |= CW_BIT(end % HORIZON);
        cw_wake_at(&self->timer, end);
    } else if (cycles) {
        cw_at(self->base.kernel, end, CW_COMPLETE, on_done, self, cw_msg_of(instr, instr->tag));
    } else {
        cw_send(&self->completed, cw_just(self->base.core, instr));
    }
}

static inline progress *progress_of(const execute *self, const cw_instr *instr) {
    return cw_annex(&self->base, instr);
}

static void on_operands(void *state, cw_msg msg);

static inline void note_progress(execute *self, const cw_instr *instr, size_t wakeup) {
    cw_kernel *kernel = self->base.kernel;
    progress *own = progress_of(self, instr);
    own->tag[wakeup] = instr->tag;
    own->cycle[wakeup] = kernel->now;
    for (const cw_instr *waiter = own->first_waiter; waiter;
         waiter = progress_of(self, waiter)->next_waiter) {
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
        progress *producer = progress_of(self, dep->producer);
        if (dep->producer->seq > instr->seq || !dep->producer->tag) {
            continue; /* long retired, and its place in the ring has been taken */
        }
        if (producer->tag[dep->late] != dep->producer->tag) {
            progress_of(self, instr)->next_waiter = producer->first_waiter;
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

__attribute__((noinline)) static void run_any(execute *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        uint64_t cycles = instr->eliminated ? 0 : instr->desc->latency;
        if (CW_UNLIKELY(instr->tag == self->carried_tag)) {
            cycles = CW_MAX(cycles, self->carried_cycles);
        }
        if (self->defers) {
            note_progress(self, instr, CW_WAKE_EARLY);
        }
        if (!(instr->desc->flags & CW_DEFERRED)) {
            run(self, instr, cycles);
        }
    }
}

/* The usual cases of run_any, which call nothing and so save no registers. */
__attribute__((always_inline)) static inline void run_usual(execute *self, cw_msg msg,
                                                            bool defers) {
    cw_cycle now = cw_now(&self->base);
    uint64_t filled = self->filled;
    cw_instr **at = msg.data;
    for (; msg.value; at++, msg.value--) {
        cw_instr *instr = *at;
        uintptr_t cycles = (uintptr_t)cw_note(&self->base, instr->desc);
        bucket *own = &self->buckets[(now + cycles) % HORIZON];
        if (defers) {
            progress *began = progress_of(self, instr);
            if (CW_UNLIKELY(began->first_waiter)) {
                break;
            }
            began->tag[CW_WAKE_EARLY] = instr->tag;
            began->cycle[CW_WAKE_EARLY] = now;
            if (instr->desc->flags & CW_DEFERRED) {
                continue;
            }
        }
        if (CW_UNLIKELY(!cycles || instr->eliminated || own->end == own->limit ||
                        instr->tag == self->carried_tag)) {
            break;
        }
        *own->end++ = instr;
        filled |= CW_BIT((now + cycles) % HORIZON);
    }
    if (filled != self->filled) {
        self->filled = filled;
        wake_from(self, now + 1);
    }
    if (msg.value) {
        run_any(self, cw_msg_of(at, msg.value));
    }
}

static void on_issued(void *state, cw_msg msg) {
    execute *self = state;
    if (self->defers) {
        run_usual(self, msg, true);
    } else {
        run_usual(self, msg, false);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    execute *self = state;
    const cw_flush *flush = msg.data;
    CW_EACH_BIT (at, self->filled) {
        bucket *running = &self->buckets[at];
        cw_instr **kept = running->first;
        for (cw_instr **instr = running->first; instr != running->end; instr++) {
            *kept = *instr;
            kept += (*instr)->seq < flush->first;
        }
        running->end = kept;
    }
    const cw_core *core = self->base.core;
    for (uint64_t seq = core->retired; self->defers && seq < flush->dispatched; seq++) {
        for (cw_instr **link = &progress_of(self, cw_instr_at(core, seq))->first_waiter; *link;) {
            if ((*link)->seq < flush->first) {
                link = &progress_of(self, *link)->next_waiter;
            } else {
                *link = progress_of(self, *link)->next_waiter;
            }
        }
    }
}

static bool init(void *state) {
    execute *self = state;
    cw_timer_init(&self->timer, &self->base, CW_COMPLETE, complete_cycle);
    return true;
}

/* The note of an instruction is its latency, or 0 if that is too long for a bucket. */
static void *learn(void *state, cw_desc *desc) {
    ((execute *)state)->defers |= desc->flags & CW_DEFERRED;
    return (void *)(uintptr_t)(desc->latency < HORIZON ? desc->latency : 0);
}

static void prepare(void *state) {
    execute *self = state;
    self->defers |= !self->base.core->stream.closed;
    cw_annex_add(&self->base, self->defers ? sizeof(progress) : 0);
    cw_instr **room = CW_NEW(self->base.arena, cw_instr *, (size_t)HORIZON * FIRST_ROOM);
    for (size_t i = 0; i < HORIZON; i++, room += FIRST_ROOM) {
        self->buckets[i] = (bucket){room, room + FIRST_ROOM, room, FIRST_ROOM};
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
        CW_PORTS(ports), .init = init, .learn = learn, .prepare = prepare);
