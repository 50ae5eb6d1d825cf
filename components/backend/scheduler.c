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

typedef struct entry {
    cw_cycle due;     /* when the operands that are known so far will be there */
    unsigned missing; /* wake-ups to come, and in order the turn */
    unsigned slots;   /* held here now */
} entry;

typedef struct scheduler {
    cw_component base;
    cw_pool pool;
    cw_words units;
    cw_out out, credits;

    bool claimed, tracks; /* by any instruction so far */
    bool counts;          /* its slots; one that is neither limited nor in order has no need to */
    bool idle;            /* no instruction of this run will come here */
    wakeup *wakeups[2];   /* by ring index, as is the next */
    entry *entries;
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
 * without units, or else to the first. */
static const cw_pool *tracker_of(const cw_core *core, const cw_desc *desc) {
    const cw_pool *best = NULL;
    int best_right = 0;
    for (size_t i = 0; i < core->pools.count; i++) {
        const cw_pool *pool = core->pools.at[i];
        int right = pool->cause != CW_CAUSE_SCHEDULER ? 0
                    : !pool->units                    ? 2
                    : feeds(core, pool, desc)         ? 3 + pool->in_order
                                                      : 1;
        best = right > best_right ? pool : best;
        best_right = CW_MAX(right, best_right);
    }
    return best;
}

/* The note of an instruction is whether this scheduler tracks it. */
static void *learn(void *state, cw_desc *desc) {
    scheduler *self = state;
    bool tracks = tracker_of(self->base.core, desc) == &self->pool;
    if (tracks || feeds(self->base.core, &self->pool, desc)) {
        cw_pool_claim(&self->pool, desc, desc->scheduler_slots, desc->scheduler_slots);
        self->claimed = true;
    }
    self->tracks |= tracks;
    return tracks ? self : NULL;
}

static void on_due(void *state, cw_msg msg) {
    scheduler *self = state;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) {
        cw_send(&self->out, cw_just(self->base.core, instr));
    }
}

static inline void announce(scheduler *self, const cw_instr *instr, cw_cycle due) {
    if (due <= cw_now(&self->base)) {
        cw_send(&self->out, cw_just(self->base.core, instr));
    } else {
        cw_at(self->base.kernel, due, CW_PROMOTE, on_due, self, cw_msg_of(instr, instr->tag));
    }
}

static inline void satisfy(scheduler *self, const cw_instr *instr, cw_cycle due) {
    entry *waiting = &self->entries[instr->index];
    waiting->due = CW_MAX(waiting->due, due);
    if (!--waiting->missing) {
        announce(self, instr, waiting->due);
    }
}

static inline void wait_for(scheduler *self, wakeup *coming, cw_instr *instr, int64_t delay) {
    waiter *added = self->spare ? self->spare : CW_NEW(self->base.arena, waiter, 1);
    self->spare = added->next;
    *added = (waiter){coming->waiters, instr, instr->tag, delay};
    coming->waiters = added;
}

static inline void track(scheduler *self, cw_instr *instr, entry *added) {
    cw_cycle due = 0;
    unsigned missing = 0;
    for (const cw_dep *dep = instr->deps, *end = dep + instr->dep_count; dep != end; dep++) {
        wakeup *source = &self->wakeups[dep->late][dep->producer->index];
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
    added->due = due;
    added->missing = missing;
    if (!missing) {
        announce(self, instr, due);
    }
}

static void on_allocate(void *state, cw_msg msg) {
    scheduler *self = state;
    uint64_t taken = 0;
    self->arrived += msg.value;
    CW_EACH_INSTR (instr, msg) {
        const cw_desc *desc = instr->desc;
        if (!cw_pool_claimed(&self->pool, desc)) {
            continue;
        }
        entry *added = &self->entries[instr->index];
        if (instr->eliminated) {
            cw_pool_refund(&self->pool, desc->scheduler_slots);
        } else if (self->counts) {
            taken += added->slots = desc->scheduler_slots;
        }
        if (cw_note(&self->base, desc)) {
            track(self, instr, added);
        }
    }
    if (taken) {
        cw_pool_take(&self->pool, taken);
    }
}

static inline void forget(scheduler *self, wakeup *source) {
    waiter *first = source->waiters;
    source->waiters = first->next;
    first->next = self->spare;
    self->spare = first;
}

static void on_wakeup(void *state, cw_msg msg) {
    scheduler *self = state;
    const cw_instr *producer = msg.data;
    wakeup *source = &self->wakeups[msg.value][producer->index];
    cw_cycle now = cw_now(&self->base);
    source->tag = producer->tag;
    source->cycle = now;
    while (source->waiters) {
        waiter woken = *source->waiters;
        forget(self, source);
        if (woken.instr->tag == woken.tag) {
            satisfy(self, woken.instr, now + (cw_cycle)woken.delay);
        }
    }
}

static void advance_line(scheduler *self) {
    uint64_t mask = self->base.core->ring_mask;
    while (self->line_head != self->line_tail &&
           !self->entries[self->line[self->line_head & mask]->index].slots) {
        if (++self->line_head != self->line_tail) {
            satisfy(self, self->line[self->line_head & mask], 0);
        }
    }
}

static void on_issued(void *state, cw_msg msg) {
    scheduler *self = state;
    uint64_t freed = 0;
    CW_EACH_INSTR (instr, msg) {
        freed += self->entries[instr->index].slots;
        self->entries[instr->index].slots = 0;
    }
    if (freed) {
        cw_pool_release(&self->pool, freed);
        advance_line(self);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    scheduler *self = state;
    const cw_core *core = self->base.core;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        const cw_instr *instr = cw_instr_at(core, seq);
        if (seq >= self->arrived) {
            cw_pool_refund(&self->pool, cw_pool_share(&self->pool, instr->desc));
        }
        cw_pool_release(&self->pool, self->entries[instr->index].slots);
        self->entries[instr->index] = (entry){0};
        for (size_t late = 0; late < 2; late++) {
            while (self->wakeups[late][instr->index].waiters) {
                forget(self, &self->wakeups[late][instr->index]);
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
    if (self->base.core->stream.closed && !self->tracks) {
        cw_mute(&self->base, "wakeup");
    }
    if (!self->counts) {
        cw_mute(&self->base, "issued");
    }
    self->idle = self->base.core->stream.closed && !self->claimed;
    if (self->idle) {
        cw_mute(&self->base, "allocate");
        cw_mute(&self->base, "issued");
        cw_mute(&self->base, "flushed");
    }
}

static void start(void *state) {
    scheduler *self = state;
    size_t size = self->idle ? 0 : self->base.core->ring_size;
    self->wakeups[CW_WAKE_EARLY] = CW_NEW(self->base.arena, wakeup, size);
    self->wakeups[CW_WAKE_LATE] = CW_NEW(self->base.arena, wakeup, size);
    self->entries = CW_NEW(self->base.arena, entry, size);
    self->line = self->pool.in_order ? CW_NEW(self->base.arena, cw_instr *, size) : NULL;
}

static void explain(void *state, FILE *out) {
    const scheduler *self = state;
    const cw_core *core = self->base.core;
    for (uint64_t seq = core->retired; seq < self->arrived; seq++) {
        const cw_instr *instr = cw_instr_at(core, seq);
        if (!self->entries[instr->index].missing) {
            continue;
        }
        const cw_dep *dep = instr->deps;
        while (dep < instr->deps + instr->dep_count &&
               self->wakeups[dep->late][dep->producer->index].tag == dep->producer->tag) {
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
