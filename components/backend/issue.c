/* Selects among the ready instructions and gives them functional units.
 *
 * Instructions that use the same units wait in one lane, best first. Only the head of a lane can
 * be next, so a cycle costs the same however many are ready. */
#include <corewire/select.h>
#include <corewire/units.h>

typedef struct entry {
    struct entry *next, *previous; /* in a circle through the lane's `ends`; NULL outside it */
    int64_t rank;
    uint64_t seq;
    cw_instr *instr;
    bool half_heard; /* gated, and either its scheduler or the load/store unit has let it go */
} entry;

typedef struct lane {
    entry ends; /* ranks before all others, which stops a walk towards the head */
    const cw_unit_plan *plan;
    cw_cycle blocked; /* one more than the last cycle in which its units were busy */
} lane;

typedef struct issue {
    cw_component base;
    unsigned width;
    bool favour_producers;
    cw_policy select;
    cw_out ready, granted, wakeup, accessed, issued;

    cw_timer timer;
    entry *entries; /* by ring index */
    CW_LIST(lane *) lanes;
    lane **waiting; /* the lanes that are not empty */
    size_t waiting_count;
    cw_instr **batch; /* issued, and not yet sent */
    size_t batch_count;
    cw_cycle counted; /* the cycle in which `count` have issued */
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
        size_t room = self->lanes.room;
        *CW_PUSH(self->base.arena, self->lanes) = added;
        if (room != self->lanes.room) {
            lane **grown = CW_NEW(self->base.arena, lane *, self->lanes.room);
            for (size_t i = 0; i < self->waiting_count; i++) {
                grown[i] = self->waiting[i];
            }
            self->waiting = grown;
        }
    }
    return self->lanes.at[plan->number];
}

static inline bool before(const entry *a, const entry *b) {
    return a->rank < b->rank || (a->rank == b->rank && a->seq < b->seq);
}

static inline void take_out(entry *gone) {
    gone->previous->next = gone->next;
    gone->next->previous = gone->previous;
    gone->next = NULL;
}

/* Ranks an entry and links it in, looking from `behind` towards the head. */
static inline void place(const issue *self, entry *placed, entry *behind) {
    const cw_select_hooks *hooks = self->select.hooks;
    const cw_instr *instr = placed->instr;
    placed->seq = instr->seq;
    placed->rank = hooks ? hooks->rank(self->select.state, instr, instr->users)
                         : (int64_t)(instr->seq - (self->favour_producers ? instr->users : 0));
    while (before(placed, behind)) {
        behind = behind->previous;
    }
    placed->previous = behind;
    placed->next = behind->next;
    placed->next->previous = placed;
    behind->next = placed;
}

static void rank_again(issue *self, entry *moved) {
    lane *own = cw_note(&self->base, moved->instr->desc);
    take_out(moved);
    place(self, moved, self->select.hooks ? own->ends.previous : moved->previous);
}

static void on_renamed(void *state, cw_msg msg) {
    issue *self = state;
    CW_EACH_INSTR (instr, msg) {
        for (const cw_dep *dep = instr->deps, *end = dep + instr->dep_count; dep != end; dep++) {
            entry *producer = &self->entries[dep->producer->index];
            if (producer->next) {
                rank_again(self, producer);
            }
        }
    }
}

static void send_batch(issue *self) {
    size_t count = self->batch_count;
    self->batch_count = 0;
    self->instructions += count;
    cw_send(&self->issued, cw_msg_of(self->batch, count));
}

static inline void launch(issue *self, cw_instr *instr, const cw_unit_plan *plan) {
    const cw_desc *desc = instr->desc;
    cw_units_grant(&self->units, plan, instr, &self->granted);
    self->batch[self->batch_count++] = instr;
    if (desc->write_count) {
        cw_send(&self->wakeup, cw_msg_of(instr, CW_WAKE_EARLY));
    }
    if (desc->flags & CW_ACCESSES) {
        cw_send(&self->accessed, cw_just(self->base.core, instr));
    }
    /* What completes at once may free others for this very selection. */
    if (!desc->latency) {
        send_batch(self);
    }
}

static inline void enqueue(issue *self, entry *added, lane *own) {
    if (own->ends.next == &own->ends) {
        self->waiting[self->waiting_count++] = own;
        cw_wake(&self->timer);
    }
    place(self, added, own->ends.previous);
}

/* An eliminated move, or an immediate instruction that was ready as it dispatched. */
static void issue_at_once(void *state, cw_msg msg) {
    issue *self = state;
    cw_instr *instr = msg.data;
    lane *own = cw_note(&self->base, instr->desc);
    if (instr->tag != msg.value) {
        return;
    }
    cw_units_advance(&self->units, cw_now(&self->base));
    if (instr->eliminated) {
        self->batch[self->batch_count++] = instr;
    } else if (cw_units_busy(&self->units, own->plan)) {
        enqueue(self, &self->entries[instr->index], own);
    } else {
        launch(self, instr, own->plan);
    }
    if (self->batch_count) {
        send_batch(self);
    }
}

__attribute__((cold, noinline)) static void refuse_repeat(issue *self) {
    cw_refuse(&self->base, NULL,
              "'%s' hears twice that an instruction is ready; wire only schedulers to %s.in",
              self->base.name, self->base.name);
}

static void on_ready(void *state, cw_msg msg) {
    issue *self = state;
    cw_kernel *kernel = self->base.kernel;
    CW_EACH_INSTR (instr, msg) {
        entry *added = &self->entries[instr->index];
        uint32_t flags = instr->desc->flags;
        if (flags & CW_GATED && (added->half_heard = !added->half_heard)) {
            continue;
        }
        if (CW_UNLIKELY(added->next)) {
            refuse_repeat(self);
            return;
        }
        if (instr->eliminated || (flags & CW_IMMEDIATE && kernel->phase == CW_DISPATCH)) {
            cw_at(kernel, kernel->now, kernel->phase, issue_at_once, self,
                  cw_msg_of(instr, instr->tag));
        } else {
            enqueue(self, added, cw_note(&self->base, instr->desc));
        }
        cw_send(&self->ready, cw_just(self->base.core, instr));
    }
}

/* The place in `waiting` of the lane whose head goes next, or NULL. Units only get scarcer during
 * a cycle, so a lane that is blocked stays so. */
static inline lane **select_lane(issue *self, cw_cycle stamp) {
    lane **best = NULL;
    for (lane **at = self->waiting, **end = at + self->waiting_count; at != end; at++) {
        lane *candidate = *at;
        if (candidate->blocked == stamp ||
            (best && !before(candidate->ends.next, (*best)->ends.next))) {
            continue;
        }
        if (cw_units_busy(&self->units, candidate->plan)) {
            candidate->blocked = stamp;
        } else {
            best = at;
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
        take_out(first);
        if (own->ends.next == &own->ends) {
            *best = self->waiting[--self->waiting_count];
        }
        launch(self, first->instr, own->plan);
    }
    self->counted = now;
    self->count = count;
    self->timer.due = CW_NEVER;
    if (self->waiting_count) {
        cw_wake_at(&self->timer,
                   count == self->width ? now + 1 : cw_units_next_change(&self->units));
    }
    if (self->batch_count) {
        send_batch(self);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    issue *self = state;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        entry *squashed = &self->entries[seq & self->base.core->ring_mask];
        squashed->half_heard = false;
        if (squashed->next) {
            take_out(squashed);
        }
    }
    for (size_t i = self->waiting_count; i-- > 0;) {
        if (self->waiting[i]->ends.next == &self->waiting[i]->ends) {
            self->waiting[i] = self->waiting[--self->waiting_count];
        }
    }
}

static bool init(void *state) {
    issue *self = state;
    self->width = self->width ? self->width : UINT32_MAX;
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
    self->batch = CW_NEW(core->arena, cw_instr *, core->ring_size);
    self->entries = CW_NEW(core->arena, entry, core->ring_size);
    for (size_t i = 0; i < core->ring_size; i++) {
        self->entries[i].instr = core->ring[i];
    }
}

static void explain(void *state, FILE *out) {
    const issue *self = state;
    const cw_core *core = self->base.core;
    for (uint64_t seq = core->retired; seq < core->retired + core->window; seq++) {
        const entry *held = &self->entries[seq & core->ring_mask];
        if (held->next) {
            const lane *own = cw_note(&self->base, held->instr->desc);
            cw_instr_print(held->instr, out);
            fputs(" waits for ", out);
            cw_units_print(core, cw_units_busy(&self->units, own->plan), out);
            fputc('\n', out);
        } else if (held->half_heard) {
            cw_instr_print(held->instr, out);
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
