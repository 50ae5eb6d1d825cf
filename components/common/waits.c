#include <corewire/view.h>
#include <corewire/waits.h>

/* Events come in any order, so the first of them opens the history. */
static cw_wait_history *history_of(cw_waits *self, const cw_instr *instr) {
    cw_wait_history *history = &self->histories[instr->index];
    if (history->tag != instr->tag) {
        history->tag = instr->tag;
        history->dispatched = history->ready = history->issued = history->completed = CW_NEVER;
        history->count = 0;
    }
    return history;
}

static void add_wait(cw_wait_history *history, cw_wait wait) {
    if (!wait.cycles) {
        return;
    }
    cw_wait *last = &history->waits[history->count ? history->count - 1 : 0];
    if (history->count == CW_MAX_WAITS ||
        (history->count && last->cause == wait.cause && last->detail == wait.detail &&
         last->culprit == wait.culprit)) {
        last->cycles += wait.cycles;
    } else {
        history->waits[history->count++] = wait;
    }
}

static cw_wait register_wait(const cw_dep *dep, uint64_t cycles) {
    return (cw_wait){CW_WAIT_REGISTER, cycles, dep->producer->desc->writes[dep->write].reg,
                     dep->producer};
}

static void on_stalled(void *state, cw_msg msg) {
    cw_waits *self = state;
    const cw_stall *stall = msg.data;
    cw_wait wait = {CW_WAIT_QUEUE, stall->cycles, stall->pools, NULL};
    if (stall->causes & 1U << CW_CAUSE_OPERAND) {
        wait = stall->dep ? register_wait(stall->dep, stall->cycles)
                          : (cw_wait){CW_WAIT_REGISTER, stall->cycles, 0, NULL};
    } else if (stall->causes & 1U << CW_CAUSE_UNIT) {
        wait = (cw_wait){CW_WAIT_UNIT, stall->cycles, stall->units, NULL};
    } else if (stall->causes & 1U << CW_CAUSE_MEMORY_ORDER) {
        wait = (cw_wait){CW_WAIT_MEMORY, stall->cycles, 0, self->last_access};
    } else if (stall->causes & 1U << CW_CAUSE_WRITE_BACK) {
        wait = (cw_wait){CW_WAIT_WRITE_BACK, stall->cycles, 0, NULL};
    } else if (stall->causes & 1U << CW_CAUSE_HAZARD) {
        wait = (cw_wait){CW_WAIT_HAZARD, stall->cycles, 0, NULL};
    }
    if (stall->instr->tag) {
        add_wait(history_of(self, stall->instr), wait);
    }
}

static void on_dispatched(void *state, cw_msg msg) {
    cw_waits *self = state;
    CW_EACH_INSTR (instr, msg) {
        cw_wait_history *history = history_of(self, instr);
        history->dispatched = history->ready = history->issued = cw_now(&self->base);
        self->last_access = instr->desc->flags & (CW_LOAD | CW_STORE) ? instr : self->last_access;
    }
}

static void on_ordered(void *state, cw_msg msg) {
    cw_waits *self = state;
    const cw_order *order = msg.data;
    cw_order *kept = &self->orders[order->instr->index];
    const cw_order *opener = &self->orders[self->last_ordered];
    *kept = !order->opens && opener->set == order->set ? *opener : *order;
    self->last_ordered = order->instr->index;
    self->order_tags[order->instr->index] = order->instr->tag;
}

/* The operand that comes last, and when. */
static const cw_dep *last_operand(const cw_waits *self, const cw_instr *instr, cw_cycle *due) {
    const cw_dep *last = NULL;
    for (const cw_dep *dep = instr->deps; dep < instr->deps + instr->dep_count; dep++) {
        const cw_wait_history *producer = &self->histories[dep->producer->index];
        cw_cycle now = cw_now(&self->base);
        cw_cycle at = dep->late ? producer->completed
                                : CW_MIN(producer->issued, now) + (cw_cycle)CW_MAX(dep->delay, 0);
        at = CW_MIN(at, now);
        if (at > *due) {
            *due = at;
            last = dep;
        }
    }
    return last;
}

/* The memory instruction that let this one go last, if any held it after `since`. */
static const cw_instr *last_predecessor(const cw_waits *self, const cw_instr *instr,
                                        cw_cycle since) {
    const cw_order *order = &self->orders[instr->index];
    const cw_instr *last = NULL;
    for (unsigned i = 0; self->order_tags[instr->index] == instr->tag && i < order->edge_count;
         i++) {
        const cw_instr *earlier = cw_instr_at(self->base.core, order->edges[i].youngest);
        const cw_wait_history *history = &self->histories[earlier->index];
        cw_cycle at = order->edges[i].data ? history->completed : history->issued;
        if (!last || at > since) {
            since = at;
            last = earlier;
        }
    }
    return last;
}

static void explain_readiness(cw_waits *self, const cw_instr *instr, cw_wait_history *history) {
    cw_cycle due = history->dispatched;
    const cw_dep *operand = last_operand(self, instr, &due);
    bool gated = instr->desc->flags & CW_GATED;
    if (operand) {
        due = gated || self->in_order_schedulers & instr->desc->pools ? due : history->ready;
        add_wait(history, register_wait(operand, due - history->dispatched));
    }
    add_wait(history, (cw_wait){gated ? CW_WAIT_MEMORY : CW_WAIT_TURN, history->ready - due, 0,
                                gated ? last_predecessor(self, instr, due) : NULL});
}

static void on_ready(void *state, cw_msg msg) {
    cw_waits *self = state;
    CW_EACH_INSTR (instr, msg) {
        cw_wait_history *history = history_of(self, instr);
        history->ready = history->issued = cw_now(&self->base);
        if (history->ready > history->dispatched && !self->in_order) {
            explain_readiness(self, instr, history);
        }
    }
}

static void advance_units(cw_waits *self, cw_cycle now) {
    cw_units *units = &self->units;
    if (now > units->now) {
        cw_units_advance(units, now - 1);
        self->free_before = units->free;
        self->available_before = units->available;
        self->reserved_before = units->reserved;
        cw_units_advance(units, now);
    }
}

static uint64_t busy_before(cw_waits *self, const cw_unit_plan *plan) {
    cw_units *units = &self->units;
    uint64_t free = units->free, available = units->available, reserved = units->reserved;
    units->free = self->free_before;
    units->available = self->available_before;
    units->reserved = self->reserved_before;
    uint64_t busy = cw_units_test(units, plan); /* which does not go by `restricted` */
    units->free = free;
    units->available = available;
    units->reserved = reserved;
    return busy;
}

static void on_granted(void *state, cw_msg msg) {
    cw_waits *self = state;
    const cw_grants *grants = msg.data;
    const cw_unit_plan *plan = cw_note(&self->base, grants->instr->desc);
    cw_wait_history *history = history_of(self, grants->instr);
    history->issued = cw_now(&self->base);
    if (self->in_order) {
        return;
    }
    advance_units(self, history->issued);
    /* The cycle of dispatch is no wait, since nothing ordinary can issue in it. */
    cw_cycle soonest = CW_MAX(history->ready, CW_MIN(history->dispatched, history->issued) + 1);
    if (history->issued > soonest) {
        uint64_t busy = busy_before(self, plan);
        add_wait(history, (cw_wait){busy ? CW_WAIT_UNIT : CW_WAIT_TURN, history->issued - soonest,
                                    busy, NULL});
    }
    cw_units_follow(&self->units, plan, grants);
}

static void on_completed(void *state, cw_msg msg) {
    cw_waits *self = state;
    CW_EACH_INSTR (instr, msg) {
        history_of(self, instr)->completed = cw_now(&self->base);
    }
}

static void on_retired(void *state, cw_msg msg) {
    cw_waits *self = state;
    CW_EACH_INSTR (instr, msg) {
        const cw_desc *desc = instr->desc;
        cw_wait_history *history = history_of(self, instr);
        history->completed = CW_MIN(history->completed, cw_now(&self->base));
        cw_cycle expected = history->issued + desc->latency + desc->load_latency;
        if (desc->flags & CW_DEFERRED && history->completed > expected) {
            add_wait(history, (cw_wait){CW_WAIT_DATA, history->completed - expected, 0, NULL});
        }
        self->retired(self, instr, history);
    }
}

const cw_port cw_waits_ports[CW_WAITS_PORTS] = {
    CW_IN(stalled, cw_stall_msg, on_stalled, .flags = CW_TAP, .help = "waits to enter"),
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "ends those"),
    CW_IN(ordered, cw_order_msg, on_ordered, .flags = CW_TAP, .help = "memory dependencies"),
    CW_IN(ready, cw_instr_msg, on_ready, .flags = CW_TAP, .help = "ends waits for data"),
    CW_IN(granted, cw_grant_msg, on_granted, .flags = CW_TAP, .help = "ends waits for units"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP, .help = "ends waits for caches"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "makes them count"),
};

bool cw_waits_init(void *state) {
    cw_waits *self = state;
    cw_units_init(&self->units, self->base.core);
    return true;
}

void *cw_waits_learn(void *state, cw_desc *desc) {
    return (void *)(uintptr_t)cw_units_plan(&((cw_waits *)state)->units, desc);
}

void cw_waits_start(void *state) {
    cw_waits *self = state;
    const cw_core *core = self->base.core;
    self->in_order = cw_core_in_order(core);
    self->histories = CW_NEW(core->arena, cw_wait_history, core->ring_size);
    self->orders = CW_NEW(core->arena, cw_order, core->ring_size);
    self->order_tags = CW_NEW(core->arena, uint64_t, core->ring_size);
    for (size_t i = 0; i < core->pools.count; i++) {
        self->in_order_schedulers |= core->pools.at[i]->in_order ? CW_BIT(i) : 0;
    }
}

const char *cw_wait_text(const cw_core *core, const cw_wait *wait, cw_arena *arena) {
    static const char *const words[] = {[CW_WAIT_QUEUE] = "full",
                                        [CW_WAIT_HAZARD] = "custom hazard",
                                        [CW_WAIT_REGISTER] = "register",
                                        [CW_WAIT_MEMORY] = "memory order",
                                        [CW_WAIT_UNIT] = "unit",
                                        [CW_WAIT_TURN] = "its turn to issue",
                                        [CW_WAIT_WRITE_BACK] = "write-back order",
                                        [CW_WAIT_DATA] = "data from memory"};
    const char *text = words[wait->cause], *separator = " ";
    if (wait->cause == CW_WAIT_REGISTER) {
        return wait->detail
                   ? cw_format(arena, "%s %s", text, cw_register_name(core, (cw_reg)wait->detail))
                   : "an operand";
    }
    CW_EACH_BIT (bit, wait->detail) {
        const cw_pool *pool = wait->cause == CW_WAIT_QUEUE ? core->pools.at[bit] : NULL;
        text = cw_format(arena, "%s%s%s", text, separator,
                         pool ? pool->owner->name : core->units[bit].name);
        text = pool && pool->name ? cw_format(arena, "%s.%s", text, pool->name) : text;
        separator = ", ";
    }
    return text;
}
