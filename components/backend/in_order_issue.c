/* Issues instructions in program order. The first that cannot go holds back all behind it. */
#include <corewire/intake.h>
#include <corewire/units.h>

#include <string.h>

/* The annex of an instruction. */
typedef struct entry {
    struct {
        uint64_t tag; /* the instruction's, once it has come */
        cw_cycle cycle;
    } woken[2];
    cw_cycle completes;
    uint64_t cleared_tag;
} entry;

typedef struct in_order_issue {
    cw_intake intake;
    unsigned width;
    bool ordered_write_back;
    cw_out admitted, dispatched, ready, granted, wakeup, accessed, issued, carried;

    bool watched;     /* by a custom hazard, or on `dispatched` or `ready` */
    bool is_admitted; /* the head has been, and has stalled since */
    cw_cycle retry;
    unsigned left, used; /* of this cycle's width */
    unsigned wide;       /* the micro-ops of an instruction that has gone beyond it */
    unsigned carry;      /* micro-ops of a wide instruction that later cycles must still take */
    bool carry_ends_group;
    cw_cycle write_back; /* no later instruction may write back sooner */
    uint64_t sent;       /* those from here to the head have issued, and execute has yet to hear */
    unsigned longest;
    uint64_t uops;
    cw_units units;
} in_order_issue;

typedef struct plan {
    const cw_unit_plan *units;
    uint64_t first_write; /* its soonest result; a distant one if it may retire early */
    uint32_t uops;
    bool orders_writes; /* no later instruction may write back before it */
    bool usual;         /* it takes time, is no wider than the core, and is in no group */
} plan;

static void *learn(void *state, cw_desc *desc) {
    in_order_issue *self = state;
    bool early = desc->flags & CW_RETIRE_EARLY;
    plan made;
    memset(&made, 0, sizeof made);
    made.units = cw_units_plan(&self->units, desc);
    made.first_write = early ? UINT32_MAX : desc->latency;
    for (size_t i = 0; i < desc->write_count && !early; i++) {
        made.first_write = CW_MIN(made.first_write, desc->writes[i].latency);
    }
    made.uops = desc->uops;
    made.orders_writes = self->ordered_write_back && !early;
    made.usual = desc->latency && desc->uops <= self->width &&
                 !(desc->flags & (CW_BEGIN_GROUP | CW_END_GROUP));
    self->longest = CW_MAX(self->longest, desc->latency);
    return cw_intern(self->intake.base.core, &made, sizeof made);
}

static inline entry *entry_of(const in_order_issue *self, const cw_instr *instr) {
    return cw_annex(&self->intake.base, instr);
}

static inline bool stall(in_order_issue *self, const cw_instr *instr, cw_cause cause,
                         cw_cycle until) {
    self->retry = until;
    cw_intake_begin_stall(&self->intake, instr, 1U << cause);
    return false;
}

static inline cw_cycle operand_due(const in_order_issue *self, const cw_dep *dep, cw_cycle now) {
    const entry *producer = entry_of(self, dep->producer);
    if (producer->woken[dep->late].tag != dep->producer->tag) {
        return CW_NEVER;
    }
    int64_t delay = dep->delay;
    /* Once the producer is complete, a reader that needs its operand late counts from there. */
    if (CW_UNLIKELY(dep->lingers) && producer->completes <= now) {
        const cw_desc *desc = dep->producer->desc;
        delay += desc->latency - desc->writes[dep->write].latency;
    }
    return producer->woken[dep->late].cycle + (cw_cycle)CW_MAX(delay, 0);
}

/* This and what follows are compiled twice: once for a `usual` instruction that nobody watches. */
__attribute__((always_inline)) static inline bool
may_issue(in_order_issue *self, const cw_instr *instr, const plan *own, cw_cycle now, bool usual) {
    const cw_dep *dep = instr->deps;
    for (unsigned left = instr->dep_count; left; left--, dep++) {
        cw_cycle due = operand_due(self, dep, now);
        if (due > now) {
            self->intake.stall.dep = dep;
            return stall(self, instr, CW_CAUSE_OPERAND, due);
        }
    }
    if (!cw_units_fit(&self->units, own->units)) {
        self->intake.stall.units = cw_units_busy(&self->units, own->units);
        return stall(self, instr, CW_CAUSE_UNIT, cw_units_next_change(&self->units));
    }
    if (instr->desc->flags & CW_GATED && entry_of(self, instr)->cleared_tag != instr->tag) {
        return stall(self, instr, CW_CAUSE_MEMORY_ORDER, CW_NEVER);
    }
    uint64_t hold = usual ? 0 : cw_intake_ask_hazards(&self->intake, instr);
    if (hold) {
        return stall(self, instr, CW_CAUSE_HAZARD, now + hold);
    }
    if (now + own->first_write < self->write_back) {
        return stall(self, instr, CW_CAUSE_WRITE_BACK, self->write_back - own->first_write);
    }
    return true;
}

/* Returns the cycles that its micro-ops beyond this cycle's width will take. */
static inline unsigned spend_width(in_order_issue *self, const cw_desc *desc) {
    if (desc->uops > self->left) {
        self->carry = desc->uops - self->left;
        self->carry_ends_group = desc->flags & CW_END_GROUP;
        self->left = 0;
        self->wide = desc->uops;
        return (self->carry + self->width - 1) / self->width;
    }
    self->left = desc->flags & CW_END_GROUP ? 0 : self->left - desc->uops;
    self->used += desc->uops;
    return 0;
}

static inline void send_issued(in_order_issue *self) {
    uint64_t first = self->sent;
    self->sent = self->intake.head;
    if (self->sent > first) {
        cw_send(&self->issued, cw_run_of(self->intake.base.core, first, self->sent - first));
    }
}

__attribute__((always_inline)) static inline void
launch(in_order_issue *self, cw_instr *instr, const plan *own, cw_cycle now, bool usual) {
    const cw_desc *desc = instr->desc;
    cw_msg just = cw_just(self->intake.base.core, instr);
    unsigned carried = 0;
    if (usual) {
        self->left -= own->uops;
        self->used += own->uops;
    } else {
        carried = spend_width(self, desc);
    }
    entry_of(self, instr)->completes = now + CW_MAX(desc->latency, carried);
    if (own->orders_writes && (usual || desc->latency || carried)) {
        self->write_back = now + desc->latency;
    }
    self->intake.head++;
    self->is_admitted = false;
    if (!usual) {
        cw_send(&self->dispatched, just);
        cw_send(&self->ready, just);
    }
    cw_units_grant(&self->units, own->units, instr, &self->granted);
    if (desc->write_count) {
        cw_send(&self->wakeup, cw_msg_of(instr, CW_WAKE_EARLY));
    }
    if (desc->flags & CW_ACCESSES) {
        cw_send(&self->accessed, just);
    }
    if (carried) {
        cw_send(&self->carried, cw_msg_of(instr, carried));
    }
    /* What completes at once may free the next one in this very cycle. */
    if (!usual && !desc->latency) {
        send_issued(self);
    }
}

__attribute__((always_inline)) static inline bool admit(in_order_issue *self, const cw_instr *instr,
                                                        const plan *own, bool usual) {
    if ((own->uops > self->left && (usual || own->uops <= self->width)) ||
        (!usual && instr->desc->flags & CW_BEGIN_GROUP && self->used)) {
        return false;
    }
    if (instr->desc->limited_claims && !cw_intake_pay(&self->intake, instr)) {
        self->retry = CW_NEVER;
        return false;
    }
    self->is_admitted = true;
    cw_send(&self->admitted, cw_just(self->intake.base.core, instr));
    return true;
}

__attribute__((always_inline)) static inline bool
try_issue(in_order_issue *self, cw_instr *instr, const plan *own, cw_cycle now, bool usual) {
    if (!(self->is_admitted || admit(self, instr, own, usual)) ||
        !may_issue(self, instr, own, now, usual)) {
        return false;
    }
    launch(self, instr, own, now, usual);
    return true;
}

/* Returns whether another may follow. */
__attribute__((noinline)) static bool try_any(in_order_issue *self, cw_instr *instr,
                                              const plan *own, cw_cycle now) {
    return try_issue(self, instr, own, now, false) && !self->carry;
}

static void issue_cycle(void *state) {
    in_order_issue *self = state;
    cw_intake *intake = &self->intake;
    cw_cycle now = cw_now(&intake->base);
    cw_intake_begin_turn(intake);
    cw_units_advance(&self->units, now);
    self->left = self->width;
    self->used = self->wide = 0;
    self->retry = now + 1;
    if (CW_UNLIKELY(self->carry)) {
        unsigned carried = CW_MIN(self->carry, self->width);
        self->left = self->carry_ends_group ? 0 : self->width - carried;
        self->carry -= carried;
    }
    for (bool more = !self->carry; more;) {
        cw_intake_refill(intake);
        if (intake->head == intake->tail) {
            self->retry = CW_NEVER;
            break;
        }
        cw_instr *instr = cw_instr_at(intake->base.core, intake->head);
        const plan *own = cw_note(&intake->base, instr->desc);
        more = CW_LIKELY(own->usual > self->watched) ? try_issue(self, instr, own, now, true)
                                                     : try_any(self, instr, own, now);
    }
    send_issued(self);
    unsigned uops = self->used + self->wide;
    self->uops += uops;
    if (uops) {
        cw_send(&intake->slots, cw_msg_of(NULL, uops));
    }
    cw_intake_end_turn(intake, self->retry);
}

static void on_woken(void *state, cw_msg msg) {
    in_order_issue *self = state;
    const cw_instr *instr = msg.data;
    entry *producer = entry_of(self, instr);
    producer->woken[msg.value].tag = instr->tag;
    producer->woken[msg.value].cycle = cw_now(&self->intake.base);
    if (self->retry == CW_NEVER && self->intake.stall.causes == 1U << CW_CAUSE_OPERAND) {
        cw_intake_wake(&self->intake);
    }
}

static void on_cleared(void *state, cw_msg msg) {
    in_order_issue *self = state;
    CW_EACH_INSTR (instr, msg) {
        entry_of(self, instr)->cleared_tag = instr->tag;
    }
    if (self->intake.stall.causes == 1U << CW_CAUSE_MEMORY_ORDER) {
        cw_intake_wake(&self->intake);
    }
}

static void squash(void *state, cw_flush *flush) {
    in_order_issue *self = state;
    flush->first = CW_MIN(flush->first, self->intake.head);
    self->sent = flush->first;
    flush->dispatched += self->is_admitted;
    self->is_admitted = false;
}

static bool init(void *state) {
    in_order_issue *self = state;
    cw_intake_init(&self->intake, CW_ISSUE, issue_cycle, squash);
    cw_annex_add(&self->intake.base, sizeof(entry));
    cw_units_init(&self->units, self->intake.base.core);
    return true;
}

/* Nothing but latency bounds what is in flight. For what is not known yet, allow a generous one. */
static void prepare(void *state) {
    enum { GENEROUS_LATENCY = 256, MOST_IN_FLIGHT = 16384 };
    in_order_issue *self = state;
    size_t latency = self->intake.base.core->stream.closed ? self->longest + 16 : GENEROUS_LATENCY;
    cw_hold(&self->intake.base, CW_MIN(latency * self->width, MOST_IN_FLIGHT));
}

static void start(void *state) {
    in_order_issue *self = state;
    self->watched =
        cw_wired(&self->intake.candidate) || cw_wired(&self->dispatched) || cw_wired(&self->ready);
    cw_units_prepare(&self->units, cw_wired(&self->granted));
    cw_intake_start(self);
}

static void explain(void *state, FILE *out) {
    const in_order_issue *self = state;
    const cw_stall *stalled = &self->intake.stall;
    if (!stalled->causes || stalled->pools) {
        cw_intake_explain(state, out);
        return;
    }
    cw_instr_print(stalled->instr, out);
    fputs(" waits for ", out);
    if (stalled->causes == 1U << CW_CAUSE_OPERAND) {
        cw_instr_print(stalled->dep->producer, out);
    } else if (stalled->causes == 1U << CW_CAUSE_UNIT) {
        cw_units_print(self->intake.base.core, stalled->units, out);
    } else {
        fputs(stalled->causes == 1U << CW_CAUSE_HAZARD ? "a custom hazard" : "an older instruction",
              out);
    }
}

static const cw_param params[] = {
    CW_UINT(in_order_issue, width, .init = 1, .min = 1, .max = 65535, .help = "micro-ops a cycle"),
    CW_BOOL(in_order_issue, ordered_write_back, .init = true,
            .help = "results are written in program order, but for ops with retire_early"),
    CW_INTAKE_PARAMS,
};

static const cw_port ports[] = {
    CW_INTAKE_PORTS,
    CW_IN(woken, cw_wakeup_msg, on_woken, .flags = CW_LATCHED | CW_MANY,
          .help = "the wake-ups of producers"),
    CW_IN(cleared, cw_instr_msg, on_cleared, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "those that the load/store unit lets go"),
    CW_OUT(in_order_issue, admitted, cw_instr_msg, .flags = CW_OPTIONAL,
           .help = "each as it is first tried"),
    CW_OUT(in_order_issue, dispatched, cw_instr_msg, .flags = CW_OPTIONAL,
           .help = "each as it issues"),
    CW_OUT(in_order_issue, ready, cw_instr_msg, .flags = CW_OPTIONAL, .help = "likewise"),
    CW_OUT(in_order_issue, granted, cw_grant_msg, .flags = CW_OPTIONAL,
           .help = "the instances that each takes"),
    CW_OUT(in_order_issue, wakeup, cw_wakeup_msg, .flags = CW_OPTIONAL,
           .help = "as each producer issues"),
    CW_OUT(in_order_issue, accessed, cw_instr_msg, .flags = CW_OPTIONAL,
           .help = "as each memory instruction or fence issues"),
    CW_OUT(in_order_issue, carried, cw_duration_msg, .flags = CW_OPTIONAL,
           .help = "the next one is wider than what is left of the cycle"),
    CW_OUT(in_order_issue, issued, cw_instr_msg, .help = "in program order"),
};

static const cw_counter counters[] = {
    CW_COUNTER(in_order_issue, uops, "micro-ops issued"),
    CW_STALL_COUNTER("operand_stalls", CW_CAUSE_OPERAND, "cycles spent waiting for a register"),
    CW_STALL_COUNTER("unit_stalls", CW_CAUSE_UNIT, "cycles spent waiting for a unit"),
    CW_STALL_COUNTER("memory_order_stalls", CW_CAUSE_MEMORY_ORDER,
                     "cycles spent waiting for the load/store unit"),
    CW_STALL_COUNTER("write_back_stalls", CW_CAUSE_WRITE_BACK,
                     "cycles spent keeping write-back in order"),
    CW_INTAKE_COUNTERS,
};

CW_TYPE(in_order_issue, in_order_issue, .kind = "issue",
        .help = "issues instructions in program order, stalling at the first hazard",
        CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters), .init = init, .learn = learn,
        .prepare = prepare, .start = start, .settle = cw_intake_settle, .explain = explain);
