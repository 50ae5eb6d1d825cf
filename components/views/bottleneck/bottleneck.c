/* What limits throughput, and the chain of instructions that costs most.
 *
 * Out of order, a cycle counts if the schedulers grew or were full, and is blamed on whatever held
 * their instructions back. In order, every stalled cycle counts, and has one cause. */
#include "shadow.h"

/* In order: what the instruction at the head has waited for so far. */
typedef struct head_waits {
    uint64_t tag, units, unit_cycles, memory_cycles;
    cw_dep dep; /* without a producer if the core names none */
    uint64_t dep_cycles;
} head_waits;

typedef struct bottleneck {
    cw_component base;
    bool detailed, in_order;
    bottleneck_findings found;
    head_waits head;
    uint32_t last_access; /* in order: the row of the last load or store */
    shadow copy;
} bottleneck;

/* ---- In order ---- */

static uint32_t row_of(bottleneck *self, const cw_instr *instr) {
    return (uint32_t)cw_row_of(&self->found.rows, instr);
}

static void add_register_edge(bottleneck *self, const cw_instr *instr) {
    const cw_dep *dep = &self->head.dep;
    if (dep->producer && self->head.dep_cycles) {
        dependency_graph_add(&self->found.graph, EDGE_REGISTER, row_of(self, dep->producer),
                             row_of(self, instr), dep->producer->desc->writes[dep->write].reg,
                             self->head.dep_cycles);
    }
    self->head.dep_cycles = 0;
}

static void count_stall(bottleneck *self, const cw_stall *stall) {
    pressure_cycles *total = &self->found.cycles;
    head_waits *head = &self->head;
    if (head->tag != stall->instr->tag) {
        *head = (head_waits){.tag = stall->instr->tag};
    }
    if (stall->causes & 1U << CW_CAUSE_OPERAND) {
        cw_dep dep = stall->dep ? *stall->dep : (cw_dep){0};
        if (head->dep.producer != dep.producer || head->dep.write != dep.write) {
            add_register_edge(self, stall->instr);
        }
        head->dep = dep;
        head->dep_cycles += stall->cycles;
        total->registers += stall->cycles;
        total->data += stall->cycles;
    } else if (stall->causes & 1U << CW_CAUSE_UNIT) {
        head->units = stall->units;
        head->unit_cycles += stall->cycles;
        findings_blame_units(&self->found, stall->units, stall->cycles);
    } else if (stall->causes & 1U << CW_CAUSE_MEMORY_ORDER) {
        head->memory_cycles += stall->cycles;
        total->memory += stall->cycles;
        total->data += stall->cycles;
    } else if (stall->causes & 1U << CW_CAUSE_WRITE_BACK) {
        total->write_back += stall->cycles;
    } else {
        return;
    }
    total->any += stall->cycles;
}

static void count_stall_briefly(pressure_cycles *total, const cw_stall *stall) {
    total->registers += stall->causes & 1U << CW_CAUSE_OPERAND ? stall->cycles : 0;
    total->resource += stall->causes & 1U << CW_CAUSE_UNIT ? stall->cycles : 0;
    total->data = total->registers;
    total->any = total->registers + total->resource;
}

static void add_head_edges(bottleneck *self, const cw_instr *instr, uint32_t row) {
    bottleneck_findings *found = &self->found;
    const head_waits *head = &self->head;
    add_register_edge(self, instr);
    CW_EACH_BIT (unit, head->unit_cycles ? head->units : 0) {
        const cw_unit *blocker = &self->base.core->units[unit];
        CW_EACH_BIT (instance, blocker->group ? 0 : blocker->instances) {
            if (found->takers[instance].cycles) {
                dependency_graph_add(&found->graph, EDGE_RESOURCE, found->takers[instance].row, row,
                                     CW_BIT(unit), head->unit_cycles);
            }
        }
    }
    if (head->memory_cycles) {
        dependency_graph_add(&found->graph, EDGE_MEMORY, self->last_access, row, 0,
                             head->memory_cycles);
    }
}

static void issue_in_order(bottleneck *self, const cw_grants *grants) {
    uint32_t row = row_of(self, grants->instr);
    if (self->head.tag == grants->instr->tag) {
        add_head_edges(self, grants->instr, row);
    }
    for (const cw_grant *grant = grants->at; grant < grants->at + grants->count; grant++) {
        self->found.takers[grant->instance] = (unit_taker){.row = row, .cycles = grant->cycles};
    }
    self->last_access = grants->instr->desc->flags & (CW_LOAD | CW_STORE) ? row : self->last_access;
}

/* ---- Taps ---- */

__attribute__((noinline)) static void stall_in_order(bottleneck *self, const cw_stall *stall) {
    if (self->detailed) {
        count_stall(self, stall);
    } else {
        count_stall_briefly(&self->found.cycles, stall);
    }
}

static void on_stalled(void *state, cw_msg msg) {
    const unsigned queues = 1U << CW_CAUSE_LOCK | 1U << CW_CAUSE_SCHEDULER |
                            1U << CW_CAUSE_LOAD_QUEUE | 1U << CW_CAUSE_STORE_QUEUE;
    bottleneck *self = state;
    const cw_stall *stall = msg.data;
    self->found.stalled = true;
    if (self->in_order) {
        stall_in_order(self, stall);
    } else if (!stall->cycles) {
        self->copy.queue_stall = stall->causes & queues ? stall->instr->seq + 1 : 0;
    }
}

static inline void log_grants(shadow *copy, logged_grant *logged, const cw_grants *grants) {
    logged->taker = shadow_of(copy, grants->instr);
    logged->tag = grants->instr->tag;
    logged->grants.instr = grants->instr;
    logged->grants.count = grants->count;
    for (unsigned i = 0; i < logged->grants.count; i++) {
        logged->grants.at[i].cycles = grants->at[i].cycles;
        logged->grants.at[i].instance = grants->at[i].instance;
    }
}

__attribute__((noinline)) static void grant_any(bottleneck *self, const cw_grants *grants) {
    if (self->in_order) {
        issue_in_order(self, grants);
    } else {
        log_grants(&self->copy, CW_PUSH(self->base.arena, self->copy.granted), grants);
    }
}

/* In order, the log never has room. */
static void on_granted(void *state, cw_msg msg) {
    shadow *copy = &((bottleneck *)state)->copy;
    if (CW_UNLIKELY(copy->granted.count == copy->granted.room)) {
        grant_any(state, msg.data);
    } else {
        log_grants(copy, &copy->granted.at[copy->granted.count++], msg.data);
    }
}

static void on_renamed(void *state, cw_msg msg) {
    shadow *copy = &((bottleneck *)state)->copy;
    uint64_t first = cw_msg_instr(msg, 0)->seq;
    copy->renamed = copy->renamed < copy->renamed_end ? copy->renamed : first;
    copy->renamed_end = first + msg.value;
}

/* One that the copy has yet to dispatch needs no place in the log. */
static void on_ready(void *state, cw_msg msg) {
    shadow *copy = &((bottleneck *)state)->copy;
    CW_EACH_INSTR (instr, msg) {
        shadow_instr *entry = shadow_of(copy, instr);
        if (entry->tag == instr->tag && entry->ready_tag != instr->tag) {
            copy->readied.at[copy->readied.count++] = entry;
        }
        entry->ready_tag = instr->tag;
    }
}

static void on_ordered(void *state, cw_msg msg) {
    const cw_order *order = msg.data;
    shadow_instr *entry = shadow_of(&((bottleneck *)state)->copy, order->instr);
    entry->order = *order;
    entry->order_tag = order->instr->tag;
}

static void on_flushed(void *state, cw_msg msg) {
    shadow_flush(&((bottleneck *)state)->copy, ((const cw_flush *)msg.data)->first);
}

/* ---- Hooks ---- */

static bool init(void *state) {
    bottleneck *self = state;
    self->found.view = &self->base;
    self->copy.found = &self->found;
    self->copy.core = self->base.core;
    cw_units_init(&self->copy.units, self->base.core);
    dependency_graph_init(&self->found.graph, self->base.arena);
    return true;
}

static void *learn(void *state, cw_desc *desc) {
    return (void *)(uintptr_t)cw_units_plan(&((bottleneck *)state)->copy.units, desc);
}

static void prepare(void *state) {
    static const char *const shadow_taps[] = {"renamed", "ready", "ordered", "flushed"};
    bottleneck *self = state;
    self->in_order = cw_core_in_order(self->base.core);
    cw_rows_init(&self->found.rows, self->base.core, sizeof(uint64_t));
    for (size_t i = 0; self->in_order && i < CW_COUNT(shadow_taps); i++) {
        cw_mute(&self->base, shadow_taps[i]);
    }
    if (self->in_order && !self->detailed) {
        cw_mute(&self->base, "granted");
    }
    cw_annex_add(&self->base, self->in_order ? 0 : sizeof(shadow_instr));
}

static void start(void *state) {
    bottleneck *self = state;
    if (!self->in_order) {
        shadow_start(&self->copy);
    }
}

static void sample(void *state, uint64_t cycles) {
    bottleneck *self = state;
    if (!self->in_order) {
        shadow_replay(&self->copy, cycles);
    }
}

static void clear(void *state) {
    bottleneck *self = state;
    self->found.cycles = (pressure_cycles){0};
    self->found.stalled = false;
    self->found.warm_instructions = self->base.core->retired;
    dependency_graph_init(&self->found.graph, self->base.arena);
}

static void report(void *state, FILE *out) { findings_report(&((bottleneck *)state)->found, out); }
static struct json_t *json(void *state) { return findings_json(&((bottleneck *)state)->found); }

static const cw_param params[] = {
    CW_BOOL(bottleneck, detailed, .init = true,
            .help = "in order, go beyond the totals for registers and units that llvm-mca gives"),
};
static const cw_port ports[] = {
    CW_IN(renamed, cw_instr_msg, on_renamed, .flags = CW_TAP, .help = "for their producers"),
    CW_IN(ordered, cw_order_msg, on_ordered, .flags = CW_TAP, .help = "for memory dependencies"),
    CW_IN(ready, cw_instr_msg, on_ready, .flags = CW_TAP, .help = "those that need only a unit"),
    CW_IN(granted, cw_grant_msg, on_granted, .flags = CW_TAP, .help = "issues, and their units"),
    CW_IN(stalled, cw_stall_msg, on_stalled, .flags = CW_TAP, .help = "stalls and their causes"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_TAP, .help = "those to forget"),
};

CW_TYPE(bottleneck, bottleneck, .kind = "view",
        .help = "what limits throughput, and the critical sequence", CW_PARAMS(params),
        CW_PORTS(ports), .place = CW_PLACE_START + 200, .init = init, .learn = learn,
        .prepare = prepare, .start = start, .sample = sample, .clear = clear, .report = report,
        .json = json);
