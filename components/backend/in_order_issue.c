/* Issues instructions in program order. The first that cannot go holds back all behind it. */
#include <corewire/intake.h>
#include <corewire/units.h>

/* What is known of an instruction in flight. */
typedef struct entry {
    uint64_t woken_tag[2]; /* its tag, once that wake-up has come */
    cw_cycle woken[2];
    cw_cycle completes;
    uint64_t cleared_tag;
} entry;

typedef struct in_order_issue {
    cw_intake intake;
    unsigned width;
    bool ordered_write_back;
    cw_out admitted, dispatched, ready, granted, wakeup, accessed, issued, carried;

    entry *entries;   /* by ring index */
    bool is_admitted; /* the head has been, and has stalled since */
    cw_cycle retry;
    unsigned left, used; /* of this cycle's width */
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
    unsigned first_write; /* its soonest result */
} plan;

static void *learn(void *state, cw_desc *desc) {
    in_order_issue *self = state;
    plan *made = CW_NEW(self->intake.base.arena, plan, 1);
    *made = (plan){cw_units_plan(&self->units, desc), desc->latency};
    for (size_t i = 0; i < desc->write_count; i++) {
        made->first_write = CW_MIN(made->first_write, desc->writes[i].latency);
    }
    self->longest = CW_MAX(self->longest, desc->latency);
    return made;
}

static bool stall(in_order_issue *self, const cw_instr *instr, cw_cause cause, cw_cycle until) {
    self->retry = until;
    cw_intake_begin_stall(&self->intake, instr, 1U << cause);
    return false;
}

static inline cw_cycle operand_due(const in_order_issue *self, const cw_dep *dep, cw_cycle now) {
    const entry *producer = &self->entries[dep->producer->index];
    if (producer->woken_tag[dep->late] != dep->producer->tag) {
        return CW_NEVER;
    }
    int64_t delay = dep->delay;
    /* Once the producer is complete, a reader that needs its operand late counts from there. */
    if (CW_UNLIKELY(dep->lingers) && producer->completes <= now) {
        const cw_desc *desc = dep->producer->desc;
        delay += desc->latency - desc->writes[dep->write].latency;
    }
    return producer->woken[dep->late] + (cw_cycle)CW_MAX(delay, 0);
}

static inline bool may_issue(in_order_issue *self, const cw_instr *instr, const plan *own,
                             cw_cycle now) {
    uint32_t flags = instr->desc->flags;
    for (const cw_dep *dep = instr->deps, *end = dep + instr->dep_count; dep != end; dep++) {
        cw_cycle due = operand_due(self, dep, now);
        if (due > now) {
            self->intake.stall.dep = dep;
            return stall(self, instr, CW_CAUSE_OPERAND, due);
        }
    }
    self->intake.stall.units = cw_units_busy(&self->units, own->units);
    if (self->intake.stall.units) {
        return stall(self, instr, CW_CAUSE_UNIT, cw_units_next_change(&self->units));
    }
    if (flags & CW_GATED && self->entries[instr->index].cleared_tag != instr->tag) {
        return stall(self, instr, CW_CAUSE_MEMORY_ORDER, CW_NEVER);
    }
    uint64_t hold =
        cw_wired(&self->intake.candidate) ? cw_intake_ask_hazards(&self->intake, instr) : 0;
    if (hold) {
        return stall(self, instr, CW_CAUSE_HAZARD, now + hold);
    }
    if (!(flags & CW_RETIRE_EARLY) && now + own->first_write < self->write_back) {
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
        return (self->carry + self->width - 1) / self->width;
    }
    self->left = desc->flags & CW_END_GROUP ? 0 : self->left - desc->uops;
    self->used += desc->uops;
    return 0;
}

static void send_issued(in_order_issue *self) {
    uint64_t first = self->sent;
    self->sent = self->intake.head;
    if (self->sent > first) {
        cw_send(&self->issued, cw_run_of(self->intake.base.core, first, self->sent - first));
    }
}

static inline void launch(in_order_issue *self, cw_instr *instr, const plan *own, cw_cycle now) {
    const cw_desc *desc = instr->desc;
    cw_msg just = cw_just(self->intake.base.core, instr);
    unsigned carried = spend_width(self, desc);
    self->entries[instr->index].completes = now + CW_MAX(desc->latency, carried);
    if ((desc->latency || carried) && !(desc->flags & CW_RETIRE_EARLY) &&
        self->ordered_write_back) {
        self->write_back = now + desc->latency;
    }
    self->intake.head++;
    self->is_admitted = false;
    self->uops += desc->uops;
    cw_send(&self->dispatched, just);
    cw_send(&self->ready, just);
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
    if (!desc->latency) {
        send_issued(self);
    }
}

static inline bool admit(in_order_issue *self, const cw_instr *instr) {
    const cw_desc *desc = instr->desc;
    if ((desc->uops > self->left && desc->uops <= self->width) ||
        (desc->flags & CW_BEGIN_GROUP && self->used)) {
        return false;
    }
    if (desc->limited_claims) {
        const cw_claim *end = desc->claims + desc->limited_claims;
        if (!cw_intake_affords(&self->intake, instr, desc->claims, end)) {
            self->retry = CW_NEVER;
            return false;
        }
        cw_intake_spend(&self->intake, desc->claims, end);
    }
    self->is_admitted = true;
    cw_send(&self->admitted, cw_just(self->intake.base.core, instr));
    return true;
}

static void issue_cycle(void *state) {
    in_order_issue *self = state;
    cw_intake *intake = &self->intake;
    cw_cycle now = cw_now(&intake->base);
    uint64_t uops = self->uops;
    cw_intake_begin_turn(intake);
    cw_units_advance(&self->units, now);
    unsigned carried = CW_MIN(self->carry, self->width);
    self->left = carried && self->carry_ends_group ? 0 : self->width - carried;
    self->carry -= carried;
    self->used = 0;
    self->retry = now + 1;
    while (!self->carry) {
        cw_intake_refill(intake);
        if (intake->head == intake->tail) {
            self->retry = CW_NEVER;
            break;
        }
        cw_instr *instr = cw_instr_at(intake->base.core, intake->head);
        const plan *own = cw_note(&intake->base, instr->desc);
        if (!(self->is_admitted || admit(self, instr)) || !may_issue(self, instr, own, now)) {
            break;
        }
        launch(self, instr, own, now);
    }
    send_issued(self);
    if (self->uops > uops) {
        cw_send(&intake->slots, cw_msg_of(NULL, self->uops - uops));
    }
    cw_intake_end_turn(intake, self->retry);
}

static void on_woken(void *state, cw_msg msg) {
    in_order_issue *self = state;
    const cw_instr *instr = msg.data;
    self->entries[instr->index].woken_tag[msg.value] = instr->tag;
    self->entries[instr->index].woken[msg.value] = cw_now(&self->intake.base);
    if (self->intake.stall.causes == 1U << CW_CAUSE_OPERAND && self->retry == CW_NEVER) {
        cw_intake_wake(&self->intake);
    }
}

static void on_cleared(void *state, cw_msg msg) {
    in_order_issue *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->entries[instr->index].cleared_tag = instr->tag;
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
    self->entries = CW_NEW(self->intake.base.arena, entry, self->intake.base.core->ring_size);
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
