/* A reservation station. An instruction holds a slot, from dispatch to issue, in every scheduler
 * that feeds one of its units. One of those tracks its operands, and sends it on when all are due.
 * Nothing scans: each producer has a list of those who wait for its wake-up. */
#include <corewire/core.h>

typedef struct waiter {
    struct waiter *next;
    cw_instr *instr;
    uint64_t tag;
    int64_t delay;
} waiter;

/* One of an instruction's two wake-ups. */
typedef struct wakeup {
    uint64_t tag; /* the instruction's, once it has come */
    cw_cycle cycle;
    waiter *waiters;
} wakeup;

/* The annex of an instruction. It ends early if this scheduler has no use for the rest. */
typedef struct entry {
    unsigned slots;   /* held here now */
    unsigned missing; /* wake-ups to come, and in order the turn */
    cw_cycle due;     /* when the operands that are known so far will be there */
    uint64_t issued;  /* its tag, once it has, which a slow wire may bring before the instruction */
    wakeup wakeups[2];
} entry;

/* The note of an instruction that takes slots here is a number: these bits, and those slots. */
enum { CLAIMED = 1, TRACKED = 2, SLOTS_SHIFT = 2 };

typedef struct scheduler {
    cw_component base;
    cw_pool pool;
    cw_words units;
    cw_out out, credits;

    bool claimed, tracks, defers; /* any instruction so far */
    bool counts;                  /* its slots; one neither limited nor in order has no need to */
    size_t wakeup_count;          /* in an entry */
    cw_instr **batch;             /* those that are ready as they come */
    waiter *spare;
    uint64_t arrived;
    cw_instr **line; /* in order: those that have not issued, oldest first */
    uint64_t line_head, line_tail;
} scheduler;

static bool feeds(const cw_core *core, const cw_pool *pool, const cw_desc *desc) {
    for (size_t i = 0; i < desc->use_count; i++) {
        if (!(core->units[desc->uses[i].unit].members & ~pool->units)) {
            return true;
        }
    }
    return false;
}

/* An in-order scheduler must track, to impose its order; what no scheduler feeds goes to one
 * without units, the unbounded default last, or else to the first. */
static const cw_pool *tracker_of(const cw_core *core, const cw_desc *desc) {
    const cw_pool *best = NULL;
    int best_right = 0;
    for (size_t i = 0; i < core->pools.count; i++) {
        const cw_pool *pool = core->pools.at[i];
        int right = pool->cause != CW_CAUSE_SCHEDULER ? 0
                    : !pool->units                    ? 2 + (pool->size || pool->in_order)
                    : feeds(core, pool, desc)         ? 4 + pool->in_order
                                                      : 1;
        best = right > best_right ? pool : best;
        best_right = CW_MAX(right, best_right);
    }
    return best;
}

static void *learn(void *state, cw_desc *desc) {
    scheduler *self = state;
    bool tracks = tracker_of(self->base.core, desc) == &self->pool;
    self->defers |= desc->flags & CW_DEFERRED;
    if (!tracks && !feeds(self->base.core, &self->pool, desc)) {
        return NULL;
    }
    cw_pool_claim(&self->pool, desc, desc->scheduler_slots, desc->scheduler_slots);
    self->claimed = true;
    self->tracks |= tracks;
    uintptr_t slots = self->counts ? desc->scheduler_slots : 0;
    return (void *)(slots << SLOTS_SHIFT | (tracks ? CLAIMED | TRACKED : CLAIMED));
}

static inline entry *entry_of(const scheduler *self, const cw_instr *instr) {
    return cw_annex(&self->base, instr);
}

static void on_due(void *state, cw_msg msg) {
    scheduler *self = state;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) {
        cw_send(&self->out, cw_just(self->base.core, instr));
    }
}

static inline void announce_at(scheduler *self, const cw_instr *instr, cw_cycle due) {
    cw_at(self->base.kernel, due, CW_PROMOTE, on_due, self, cw_msg_of(instr, instr->tag));
}

static inline void satisfy(scheduler *self, const cw_instr *instr, cw_cycle due) {
    entry *waiting = entry_of(self, instr);
    due = CW_MAX(waiting->due, due);
    if (--waiting->missing) {
        waiting->due = due;
    } else if (CW_LIKELY(due > cw_now(&self->base))) {
        announce_at(self, instr, due);
    } else {
        cw_send(&self->out, cw_just(self->base.core, instr));
    }
}

__attribute__((cold, noinline)) static waiter *add_spare_waiters(scheduler *self) {
    enum { AT_ONCE = 32 };
    waiter *made = CW_NEW(self->base.arena, waiter, AT_ONCE);
    for (size_t i = 1; i < AT_ONCE; i++) {
        made[i - 1].next = &made[i];
    }
    return made;
}

static inline void wait_for(scheduler *self, wakeup *coming, cw_instr *instr, int64_t delay) {
    waiter *added = self->spare ? self->spare : add_spare_waiters(self);
    self->spare = added->next;
    *added = (waiter){coming->waiters, instr, instr->tag, delay};
    coming->waiters = added;
}

/* Returns whether the instruction is ready now. */
static inline bool track(scheduler *self, cw_instr *instr, entry *added) {
    cw_cycle due = 0;
    unsigned missing = 0;
    const cw_dep *dep = instr->deps;
    for (unsigned left = instr->dep_count; left; left--, dep++) {
        wakeup *source = &entry_of(self, dep->producer)->wakeups[dep->late];
        int64_t delay = CW_MAX(dep->delay, 0);
        if (source->tag != dep->producer->tag) {
            wait_for(self, source, instr, delay);
            missing++;
            continue;
        }
        cw_cycle from = source->cycle;
        if (CW_UNLIKELY(dep->lingers) &&
            from + dep->producer->desc->latency < cw_now(&self->base)) {
            from = cw_now(&self->base) - dep->producer->desc->latency;
        }
        due = CW_MAX(due, from + (cw_cycle)delay);
    }
    if (CW_UNLIKELY(self->line) && !instr->eliminated) {
        missing += self->line_head != self->line_tail;
        self->line[self->line_tail++ & self->base.core->ring_mask] = instr;
    }
    if (missing) {
        added->due = due;
        added->missing = missing;
        return false;
    }
    if (due > cw_now(&self->base)) {
        announce_at(self, instr, due);
        return false;
    }
    return true;
}

/* From the first instruction that takes slots here. */
__attribute__((noinline)) static void allocate(scheduler *self, cw_instr **at, cw_instr **end) {
    cw_instr **ready = self->batch;
    uint64_t taken = 0;
    do {
        cw_instr *instr = *at;
        uintptr_t note = (uintptr_t)cw_note(&self->base, instr->desc);
        if (!note) {
            continue;
        }
        entry *added = entry_of(self, instr);
        if (CW_UNLIKELY(instr->eliminated || added->issued == instr->tag)) {
            cw_pool_refund(&self->pool, note >> SLOTS_SHIFT);
        } else {
            taken += added->slots = (unsigned)(note >> SLOTS_SHIFT);
        }
        if (note & TRACKED && track(self, instr, added)) {
            *ready++ = instr;
        }
    } while (++at != end);
    if (taken) {
        cw_pool_take(&self->pool, taken);
    }
    if (ready != self->batch) {
        cw_send(&self->out, cw_msg_of(self->batch, (uint64_t)(ready - self->batch)));
    }
}

static void on_allocate(void *state, cw_msg msg) {
    scheduler *self = state;
    self->arrived += msg.value;
    for (cw_instr **at = msg.data, **end = at + msg.value; at != end; at++) {
        if (cw_note(&self->base, (*at)->desc)) {
            allocate(self, at, end);
            return;
        }
    }
}

static inline void forget(scheduler *self, wakeup *source) {
    waiter *first = source->waiters;
    source->waiters = first->next;
    first->next = self->spare;
    self->spare = first;
}

__attribute__((noinline)) static void wake_waiters(scheduler *self, wakeup *source) {
    do {
        waiter woken = *source->waiters;
        forget(self, source);
        if (woken.instr->tag == woken.tag) {
            satisfy(self, woken.instr, source->cycle + (cw_cycle)woken.delay);
        }
    } while (source->waiters);
}

static void on_wakeup(void *state, cw_msg msg) {
    scheduler *self = state;
    const cw_instr *producer = msg.data;
    wakeup *source = &entry_of(self, producer)->wakeups[msg.value];
    source->tag = producer->tag;
    source->cycle = cw_now(&self->base);
    if (source->waiters) {
        wake_waiters(self, source);
    }
}

__attribute__((noinline)) static void advance_line(scheduler *self, uint64_t freed) {
    uint64_t mask = self->base.core->ring_mask;
    cw_pool_release(&self->pool, freed);
    while (self->line_head != self->line_tail &&
           !entry_of(self, self->line[self->line_head & mask])->slots) {
        if (++self->line_head != self->line_tail) {
            satisfy(self, self->line[self->line_head & mask], 0);
        }
    }
}

static void on_issued(void *state, cw_msg msg) {
    scheduler *self = state;
    uint64_t freed = 0;
    CW_EACH_INSTR (instr, msg) {
        entry *left = entry_of(self, instr);
        freed += left->slots;
        left->slots = 0;
        left->issued = instr->tag;
    }
    if (freed && self->line) {
        advance_line(self, freed);
    } else if (freed) {
        cw_pool_release(&self->pool, freed);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    scheduler *self = state;
    const cw_core *core = self->base.core;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        const cw_instr *instr = cw_instr_at(core, seq);
        entry *squashed = entry_of(self, instr);
        if (seq >= self->arrived) {
            cw_pool_refund(&self->pool, cw_pool_share(&self->pool, instr->desc));
        }
        cw_pool_release(&self->pool, squashed->slots);
        squashed->slots = squashed->missing = 0;
        for (size_t i = 0; i < self->wakeup_count; i++) {
            while (squashed->wakeups[i].waiters) {
                forget(self, &squashed->wakeups[i]);
            }
        }
    }
    while (self->line_head != self->line_tail &&
           self->line[(self->line_tail - 1) & core->ring_mask]->seq >= flush->first) {
        self->line_tail--;
    }
    self->arrived = CW_MIN(self->arrived, flush->first);
}

static bool init(void *state) {
    scheduler *self = state;
    self->counts = self->pool.size || self->pool.in_order;
    self->pool.cause = CW_CAUSE_SCHEDULER;
    self->pool.credits = &self->credits;
    return cw_units_named(&self->base, "units", &self->units, &self->pool.units) &&
           cw_pool_add(&self->base, &self->pool);
}

static void prepare(void *state) {
    scheduler *self = state;
    bool closed = self->base.core->stream.closed;
    if (closed && !self->tracks) {
        cw_mute(&self->base, "wakeup");
    } else {
        self->wakeup_count = closed && !self->defers ? 1 : 2;
    }
    if (!self->counts) {
        cw_mute(&self->base, "issued");
    }
    if (closed && !self->claimed) {
        cw_mute(&self->base, "allocate");
        cw_mute(&self->base, "issued");
        cw_mute(&self->base, "flushed");
    } else {
        cw_annex_add(&self->base, offsetof(entry, wakeups) + self->wakeup_count * sizeof(wakeup));
    }
}

static void start(void *state) {
    scheduler *self = state;
    size_t size = self->wakeup_count ? self->base.core->ring_size : 0;
    self->batch = CW_NEW(self->base.arena, cw_instr *, size);
    self->line = self->pool.in_order ? CW_NEW(self->base.arena, cw_instr *, size) : NULL;
}

static void explain(void *state, FILE *out) {
    const scheduler *self = state;
    const cw_core *core = self->base.core;
    for (uint64_t seq = core->retired; seq < self->arrived; seq++) {
        const cw_instr *instr = cw_instr_at(core, seq);
        if (!entry_of(self, instr)->missing) {
            continue;
        }
        const cw_dep *dep = instr->deps;
        while (dep < instr->deps + instr->dep_count &&
               entry_of(self, dep->producer)->wakeups[dep->late].tag == dep->producer->tag) {
            dep++;
        }
        cw_instr_print(instr, out);
        if (dep < instr->deps + instr->dep_count) {
            fputs(" waits for the wake-up of ", out);
            cw_instr_print(dep->producer, out);
        } else {
            fputs(" waits for an older instruction to issue", out);
        }
        fputc('\n', out);
    }
}

static const cw_param params[] = {
    CW_PARAM("size", UINT, scheduler, pool.size, .help = "slots; 0 is unlimited"),
    CW_WORDS(scheduler, units,
             .help = "the units and groups that it feeds; with none, whatever no other does"),
    CW_PARAM("in_order", BOOL, scheduler, pool.in_order,
             .help = "its instructions issue in program order"),
};

static const cw_port ports[] = {
    CW_IN(allocate, cw_instr_msg, on_allocate, .help = "renamed instructions"),
    CW_IN(wakeup, cw_wakeup_msg, on_wakeup, .flags = CW_MANY, .help = "of producers"),
    CW_IN(issued, cw_instr_msg, on_issued, .help = "frees their slots"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .help = "likewise"),
    CW_OUT(scheduler, out, cw_instr_msg, .help = "those whose operands are there"),
    CW_OUT(scheduler, credits, cw_credit_msg, .flags = CW_OPTIONAL, .help = "free slots"),
};

CW_TYPE(scheduler, scheduler, .kind = "scheduler",
        .help = "holds instructions from dispatch to issue, and says when their operands are there",
        CW_PARAMS(params), CW_PORTS(ports), .init = init, .learn = learn, .prepare = prepare,
        .start = start, .explain = explain);
