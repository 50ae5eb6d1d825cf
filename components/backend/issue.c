/* Selects among the ready instructions and gives them functional units.
 *
 * Instructions that use the same units wait in one lane, best first. Only the head of a lane can
 * be next, so a cycle costs the same however many are ready. */
#include <corewire/select.h>
#include <corewire/units.h>

enum { MOST_TOLD = 16 };

/* The annex of an instruction. */
typedef struct entry {
    struct entry *next, *previous; /* in a circle through the lane's `ends`; NULL outside it */
    int64_t rank;
    uint64_t seq;
    bool half_heard; /* gated, and either its scheduler or the load/store unit has let it go */
} entry;

typedef struct lane {
    entry ends; /* ranks before all others, which stops a walk towards the head */
    const cw_unit_plan *plan;
    cw_cycle blocked;  /* one more than the last cycle in which its units were busy */
    struct lane *next; /* among those that wait */
} lane;

typedef struct issue {
    cw_component base;
    unsigned width;
    bool favour_producers;
    cw_policy select;
    cw_out ready, granted, wakeup, accessed, issued;

    cw_timer timer;
    bool plain;          /* there is no policy to ask, and nobody listens on `ready` */
    uint32_t users_mask; /* how much of `users` counts */
    CW_LIST(lane *) lanes;
    lane *waiting;                 /* the lanes that are not empty */
    cw_instr **batch, **batch_end; /* issued, and not yet sent */
    cw_cycle counted;              /* the cycle in which `count` have issued */
    unsigned count;
    uint64_t instructions;
    cw_units units;
} issue;

static void *learn(void *state, cw_desc *desc) {
    issue *self = state;
    const cw_unit_plan *plan = cw_units_plan(&self->units, desc);
    if (plan->number == self->lanes.count) {
        lane *added = CW_NEW(self->base.arena, lane, 1);
        *added = (lane){{&added->ends, &added->ends, INT64_MIN}, plan};
        *CW_PUSH(self->base.arena, self->lanes) = added;
    }
    return self->lanes.at[plan->number];
}

static inline cw_instr *instr_of(const issue *self, entry *annex) {
    return (cw_instr *)((char *)annex - self->base.annex);
}

static inline bool before(const entry *a, const entry *b) {
    return a->rank < b->rank || (a->rank == b->rank && a->seq < b->seq);
}

static inline void take_out(entry *gone) {
    gone->previous->next = gone->next;
    gone->next->previous = gone->previous;
    gone->next = NULL;
}

static inline int64_t rank_of(const issue *self, const cw_instr *instr, bool plain) {
    const cw_select_hooks *hooks = self->select.hooks;
    return !plain && hooks ? hooks->rank(self->select.state, instr, instr->users)
                           : (int64_t)(instr->seq - (instr->users & self->users_mask));
}

/* Links an entry in, looking from `behind` towards the head. */
static inline void place(entry *placed, entry *behind) {
    while (before(placed, behind)) {
        behind = behind->previous;
    }
    placed->previous = behind;
    placed->next = behind->next;
    placed->next->previous = placed;
    behind->next = placed;
}

/* The handlers are compiled twice. The plain one calls nothing, and so saves no registers. */
__attribute__((always_inline)) static inline void rank_producers(issue *self, cw_msg msg,
                                                                 bool plain) {
    CW_EACH_INSTR (instr, msg) {
        const cw_dep *dep = instr->deps;
        for (unsigned left = instr->dep_count; left; left--, dep++) {
            entry *moved = cw_annex(&self->base, dep->producer);
            if (CW_UNLIKELY(moved->next)) {
                lane *own = cw_note(&self->base, dep->producer->desc);
                take_out(moved);
                moved->rank = rank_of(self, dep->producer, plain);
                place(moved, plain ? moved->previous : own->ends.previous);
            }
        }
    }
}

__attribute__((noinline)) static void rank_by_policy(issue *self, cw_msg msg) {
    rank_producers(self, msg, false);
}

static void on_renamed(void *state, cw_msg msg) {
    issue *self = state;
    if (CW_UNLIKELY(self->select.hooks)) {
        rank_by_policy(self, msg);
    } else if (self->waiting) {
        rank_producers(self, msg, true);
    }
}

static inline void send_batch(issue *self) {
    size_t count = (size_t)(self->batch_end - self->batch);
    if (count) {
        self->batch_end = self->batch;
        self->instructions += count;
        cw_send(&self->issued, cw_msg_of(self->batch, count));
    }
}

__attribute__((always_inline)) static inline void launch(issue *self, cw_instr *instr,
                                                         const cw_unit_plan *plan) {
    const cw_desc *desc = instr->desc;
    *self->batch_end++ = instr;
    cw_units_grant(&self->units, plan, instr, &self->granted);
    if (desc->write_count) {
        cw_send(&self->wakeup, cw_msg_of(instr, CW_WAKE_EARLY));
    }
    if (desc->flags & CW_ACCESSES) {
        cw_send(&self->accessed, cw_just(self->base.core, instr));
    }
    /* What completes at once may free others for this very selection. */
    if (CW_UNLIKELY(!desc->latency)) {
        send_batch(self);
    }
}

__attribute__((always_inline)) static inline void enqueue(issue *self, const cw_instr *instr,
                                                          bool plain) {
    entry *added = cw_annex(&self->base, instr);
    lane *own = cw_note(&self->base, instr->desc);
    added->seq = instr->seq;
    added->rank = rank_of(self, instr, plain);
    if (own->ends.next != &own->ends) {
        place(added, own->ends.previous);
        return;
    }
    added->next = added->previous = &own->ends;
    own->ends.next = own->ends.previous = added;
    own->next = self->waiting;
    self->waiting = own;
    cw_wake(&self->timer);
}

/* An eliminated move, or an immediate instruction that was ready as it dispatched. */
static void issue_at_once(void *state, cw_msg msg) {
    issue *self = state;
    cw_instr *instr = msg.data;
    const lane *own = cw_note(&self->base, instr->desc);
    if (instr->tag != msg.value) {
        return;
    }
    cw_units_advance(&self->units, cw_now(&self->base));
    if (instr->eliminated) {
        *self->batch_end++ = instr;
    } else if (cw_units_fit(&self->units, own->plan)) {
        launch(self, instr, own->plan);
    } else {
        enqueue(self, instr, false);
    }
    send_batch(self);
}

__attribute__((cold, noinline)) static void refuse_repeat(issue *self) {
    cw_refuse(&self->base, NULL,
              "'%s' hears twice that an instruction is ready; wire only schedulers to %s.in",
              self->base.name, self->base.name);
}

static inline bool is_half_heard(const issue *self, const cw_instr *instr) {
    entry *heard = cw_annex(&self->base, instr);
    return instr->desc->flags & CW_GATED && (heard->half_heard = !heard->half_heard);
}

__attribute__((noinline)) static void hear_any(issue *self, cw_msg msg) {
    cw_kernel *kernel = self->base.kernel;
    CW_EACH_INSTR (instr, msg) {
        if (is_half_heard(self, instr)) {
            continue;
        }
        if (CW_UNLIKELY(((entry *)cw_annex(&self->base, instr))->next)) {
            refuse_repeat(self);
            return;
        }
        if (instr->eliminated ||
            (instr->desc->flags & CW_IMMEDIATE && kernel->phase == CW_DISPATCH)) {
            cw_at(kernel, kernel->now, kernel->phase, issue_at_once, self,
                  cw_msg_of(instr, instr->tag));
        } else {
            enqueue(self, instr, false);
        }
        cw_send(&self->ready, cw_just(self->base.core, instr));
    }
}

static inline bool is_unusual(const issue *self, const cw_instr *instr) {
    return instr->eliminated || instr->desc->flags & CW_IMMEDIATE ||
           ((entry *)cw_annex(&self->base, instr))->next;
}

/* The usual case of hear_any, where `ready` has listeners: they hear of all at once. */
__attribute__((noinline)) static void hear_and_tell(issue *self, cw_msg msg) {
    cw_instr *told[MOST_TOLD], **at = msg.data;
    size_t count = 0;
    for (; msg.value && count < MOST_TOLD && !is_unusual(self, *at); at++, msg.value--) {
        if (!is_half_heard(self, *at)) {
            enqueue(self, *at, true);
            told[count++] = *at;
        }
    }
    if (count) {
        cw_send(&self->ready, cw_msg_of(told, count));
    }
    if (msg.value) {
        hear_any(self, cw_msg_of(at, msg.value));
    }
}

static void on_ready(void *state, cw_msg msg) {
    issue *self = state;
    if (CW_UNLIKELY(!self->plain)) {
        (self->select.hooks ? hear_any : hear_and_tell)(self, msg);
        return;
    }
    for (cw_instr **at = msg.data; msg.value; at++, msg.value--) {
        const cw_instr *instr = *at;
        if (CW_UNLIKELY(is_unusual(self, instr))) {
            hear_any(self, cw_msg_of(at, msg.value));
            return;
        }
        if (!is_half_heard(self, instr)) {
            enqueue(self, instr, true);
        }
    }
}

/* The link to the lane whose head goes next, or NULL. Units only get scarcer during a cycle, so a
 * lane that is blocked stays so. */
static inline lane **select_lane(issue *self, cw_cycle stamp) {
    lane **best = NULL;
    const entry *leader = NULL;
    for (lane **link = &self->waiting, *candidate; (candidate = *link); link = &candidate->next) {
        if (candidate->blocked == stamp || (best && !before(candidate->ends.next, leader))) {
            continue;
        }
        if (cw_units_fit(&self->units, candidate->plan)) {
            best = link;
            leader = candidate->ends.next;
        } else {
            candidate->blocked = stamp;
        }
    }
    return best;
}

static void issue_cycle(void *state) {
    issue *self = state;
    cw_cycle now = cw_now(&self->base);
    unsigned count = self->counted == now ? self->count : 0;
    self->timer.due = 0; /* whoever becomes ready during this turn is seen in it */
    cw_units_advance(&self->units, now);
    for (lane **best = NULL; count != self->width && (best = select_lane(self, now + 1)); count++) {
        lane *own = *best;
        entry *first = own->ends.next;
        entry *second = own->ends.next = first->next;
        second->previous = &own->ends;
        first->next = NULL;
        if (second == &own->ends) {
            *best = own->next;
        }
        launch(self, instr_of(self, first), own->plan);
    }
    self->counted = now;
    self->count = count;
    self->timer.due = CW_NEVER;
    if (self->waiting) {
        cw_wake_at(&self->timer,
                   count == self->width ? now + 1 : cw_units_next_change(&self->units));
    }
    send_batch(self);
}

static void on_flushed(void *state, cw_msg msg) {
    issue *self = state;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        entry *squashed = cw_annex(&self->base, cw_instr_at(self->base.core, seq));
        squashed->half_heard = false;
        if (squashed->next) {
            take_out(squashed);
        }
    }
    for (lane **link = &self->waiting; *link;) {
        if ((*link)->ends.next == &(*link)->ends) {
            *link = (*link)->next;
        } else {
            link = &(*link)->next;
        }
    }
}

static bool init(void *state) {
    issue *self = state;
    self->width = self->width ? self->width : UINT32_MAX;
    self->users_mask = self->favour_producers ? UINT32_MAX : 0;
    cw_annex_add(&self->base, sizeof(entry));
    cw_units_init(&self->units, self->base.core);
    cw_timer_init(&self->timer, &self->base, CW_ISSUE, issue_cycle);
    return true;
}

static void prepare(void *state) {
    issue *self = state;
    if (!self->favour_producers && !self->select.hooks) {
        cw_mute(&self->base, "renamed");
    }
}

static void start(void *state) {
    issue *self = state;
    const cw_core *core = self->base.core;
    cw_units_prepare(&self->units, cw_wired(&self->granted));
    self->batch = self->batch_end = CW_NEW(core->arena, cw_instr *, core->ring_size);
    self->plain = !self->select.hooks && !cw_wired(&self->ready);
}

static void explain(void *state, FILE *out) {
    const issue *self = state;
    const cw_core *core = self->base.core;
    for (uint64_t seq = core->retired; seq < core->retired + core->window; seq++) {
        const cw_instr *instr = cw_instr_at(core, seq);
        const entry *held = cw_annex(&self->base, instr);
        if (held->next) {
            const lane *own = cw_note(&self->base, instr->desc);
            cw_instr_print(instr, out);
            fputs(" waits for ", out);
            cw_units_print(core, cw_units_busy(&self->units, own->plan), out);
            fputc('\n', out);
        } else if (held->half_heard) {
            cw_instr_print(instr, out);
            fputs(" waits for its scheduler or the load/store unit\n", out);
        }
    }
}

static const cw_param params[] = {
    CW_UINT(issue, width, .help = "instructions a cycle; 0 leaves it to the units"),
    CW_BOOL(issue, favour_producers, .init = true,
            .help = "each operand that waits for an instruction makes it count as one place older"),
    CW_POLICY(issue, select, .kind = "select", .help = "what goes first, in place of the oldest"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_ready, .flags = CW_LATCHED | CW_MANY, .help = "from schedulers"),
    CW_IN(cleared, cw_instr_msg, on_ready, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "those that the load/store unit lets go"),
    CW_IN(renamed, cw_instr_msg, on_renamed, .flags = CW_LATCHED,
          .help = "their producers may now rank higher"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED, .help = "drops the squashed"),
    CW_OUT(issue, wakeup, cw_wakeup_msg, .help = "as each producer issues"),
    CW_OUT(issue, accessed, cw_instr_msg, .flags = CW_OPTIONAL,
           .help = "as each memory instruction or fence issues"),
    CW_OUT(issue, issued, cw_instr_msg, .help = "all of a cycle"),
    CW_OUT(issue, ready, cw_instr_msg, .flags = CW_OPTIONAL, .help = "those that lack only a unit"),
    CW_OUT(issue, granted, cw_grant_msg, .flags = CW_OPTIONAL,
           .help = "the instances that each takes"),
};

static const cw_counter counters[] = {
    CW_COUNTER(issue, instructions, "issued, squashed ones included")};

CW_TYPE(issue, issue, .kind = "issue", .help = "selects ready instructions and gives them units",
        CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters), .init = init, .learn = learn,
        .prepare = prepare, .start = start, .explain = explain);
