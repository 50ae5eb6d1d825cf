/* A top-down account of the cycles. Each cycle has as many slots as dispatch is wide. A slot that a
 * micro-op takes is useful unless it is squashed. An empty one is the back end's fault if dispatch
 * is stalled, and otherwise the front end's, which had nothing to offer. */
#include <corewire/front_end.h>
#include <corewire/json.h>
#include <corewire/memory.h>
#include <corewire/view.h>

#include <string.h>

enum {
    BASE,
    MISPREDICT,
    FLUSH,
    ICACHE,
    BTB,
    PREDICTOR,
    BANDWIDTH,
    LOADS,
    FORWARDING,
    STORES,
    ORDERING,
    EXECUTION,
    OPERANDS,
    UNITS,
    HAZARDS,
    GROUPING,
    DRAIN,
    FIRST_LEVEL, /* then a part for each component, should it serve loads */
    NO_PART = -1
};

typedef struct part {
    const char *name, *group, *help;
    uint64_t slots;
    unsigned depth; /* of a level of memory */
} part;

static const part fixed_parts[FIRST_LEVEL] = {
    [BASE] = {"base", "retiring", "micro-ops that retire"},
    [MISPREDICT] = {"mispredict", "speculation", "waiting for the right path"},
    [FLUSH] = {"flush", "speculation", "squashed micro-ops, and fetching them again"},
    [ICACHE] = {"icache", "frontend", "instruction cache misses"},
    [BTB] = {"btb", "frontend", "taken branches that the BTB lacked"},
    [PREDICTOR] = {"predictor", "frontend", "the predictors' own latency"},
    [BANDWIDTH] = {"bandwidth", "frontend", "short fetch groups and narrow stages"},
    [LOADS] = {"loads", "memory", "loads that no level has served"},
    [FORWARDING] = {"forwarding", "memory", "loads served by a store"},
    [STORES] = {"stores", "memory", "a full store queue"},
    [ORDERING] = {"ordering", "memory", "waiting for the load/store unit"},
    [EXECUTION] = {"execution", "core", "a full window, whose oldest is no load"},
    [OPERANDS] = {"operands", "core", "waiting for a result that is no load's"},
    [UNITS] = {"units", "core", "busy units, and the order of write-back"},
    [HAZARDS] = {"hazards", "core", "custom hazards"},
    [GROUPING] = {"grouping", "core", "instructions that cannot share a cycle"},
    [DRAIN] = {"drain", "core", "after the last instruction"},
};

/* What is known of an instruction in flight. */
typedef struct entry {
    bool completed;
    int level;     /* the part that its load is charged to, once that is known */
    uint64_t owed; /* slots lost to it until then */
    /* Why it is late, from the front end. */
    uint64_t delayed_tag, miss_cycles;
    int delay;
} entry;

typedef struct cpi_stack {
    cw_component base;
    unsigned width;
    bool has_front_end;
    part *parts;
    size_t part_count;
    entry *entries;
    uint64_t oldest, next; /* the first that is not complete, and not dispatched */
    uint64_t uops;         /* dispatched, and not yet given slots */
    uint64_t starved;      /* slots spent waiting for instruction `next` to arrive */
    uint64_t shadowed;     /* of those, the ones in which the oldest instruction was the same */
    /* The latest stall, which lasts until its instruction dispatches. */
    uint64_t stalled_seq;
    unsigned causes;
    const cw_instr *awaited_load;
} cpi_stack;

static entry *entry_at(const cpi_stack *self, uint64_t seq) {
    return &self->entries[seq & self->base.core->ring_mask];
}

static void charge_load(cpi_stack *self, entry *load, uint64_t slots) {
    *(load->level == NO_PART ? &load->owed : &self->parts[load->level].slots) += slots;
}

static void settle_load(cpi_stack *self, entry *load, int level) {
    load->level = level;
    self->parts[level].slots += load->owed;
    load->owed = 0;
}

static void charge_stall(cpi_stack *self, uint64_t slots) {
    static const int own_parts[CW_CAUSES] = {
        [CW_CAUSE_LOCK] = UNITS,      [CW_CAUSE_STORE_QUEUE] = STORES,
        [CW_CAUSE_HAZARD] = HAZARDS,  [CW_CAUSE_OPERAND] = OPERANDS,
        [CW_CAUSE_UNIT] = UNITS,      [CW_CAUSE_MEMORY_ORDER] = ORDERING,
        [CW_CAUSE_WRITE_BACK] = UNITS};
    int own = own_parts[cw_lowest_bit(self->causes)];
    const cw_instr *load = self->awaited_load;
    /* A full queue is a symptom. The cause is the oldest instruction that is not done. */
    if ((!own || own == STORES) && self->oldest < self->next) {
        const cw_instr *oldest = cw_instr_at(self->base.core, self->oldest);
        load = oldest->desc->flags & CW_LOAD ? oldest : NULL;
    }
    if (load) {
        charge_load(self, &self->entries[load->index], slots);
    } else {
        self->parts[own ? own : EXECUTION].slots += slots;
    }
}

static void sample(void *state, uint64_t cycles) {
    cpi_stack *self = state;
    uint64_t slots = cycles * self->width, used = CW_MIN(self->uops, slots);
    self->uops -= used;
    self->parts[BASE].slots += used;
    if (self->stalled_seq == self->next) {
        charge_stall(self, slots - used);
    } else {
        self->starved += slots - used;
        self->shadowed += self->oldest < self->next ? slots - used : 0;
    }
}

/* ---- Taps ---- */

static void charge_starvation(cpi_stack *self, const cw_instr *arrived) {
    const entry *late = &self->entries[arrived->index];
    int cause = self->has_front_end ? BANDWIDTH : GROUPING;
    if (late->delayed_tag == arrived->tag) {
        uint64_t missed =
            late->delay == ICACHE ? 0 : CW_MIN(self->starved, late->miss_cycles * self->width);
        self->parts[ICACHE].slots += missed;
        self->starved -= missed;
        cause = late->delay;
    }
    self->parts[cause].slots += self->starved;
    self->starved = self->shadowed = 0;
}

static void on_dispatched(void *state, cw_msg msg) {
    cpi_stack *self = state;
    if (self->starved) {
        charge_starvation(self, cw_msg_instr(msg, 0));
    }
    CW_EACH_INSTR (instr, msg) {
        self->entries[instr->index].completed = false;
        self->entries[instr->index].level = NO_PART;
        self->uops += instr->desc->uops;
    }
    self->next += msg.value;
}

static void on_completed(void *state, cw_msg msg) {
    cpi_stack *self = state;
    CW_EACH_INSTR (instr, msg) {
        entry *done = &self->entries[instr->index];
        done->completed = true;
        if (done->level == NO_PART) {
            settle_load(self, done, LOADS);
        }
    }
    while (self->oldest < self->next && entry_at(self, self->oldest)->completed) {
        self->oldest++;
        self->shadowed = 0;
    }
}

static void on_stalled(void *state, cw_msg msg) {
    cpi_stack *self = state;
    const cw_stall *stall = msg.data;
    if (stall->cycles) {
        return; /* the account of one that has been heard of */
    }
    const cw_dep *dep = stall->causes == 1U << CW_CAUSE_OPERAND ? stall->dep : NULL;
    bool loaded = dep && dep->producer->desc->flags & CW_LOAD &&
                  (dep->producer->desc->writes[dep->write].from_memory ||
                   !(dep->producer->desc->flags & CW_DEFERRED));
    self->stalled_seq = stall->instr->seq;
    self->causes = stall->causes;
    self->awaited_load = loaded ? dep->producer : NULL;
}

static void on_served(void *state, cw_msg msg) {
    cpi_stack *self = state;
    const cw_served *served = msg.data;
    const char *kind = served->server->type->kind;
    int level =
        kind && strcmp(kind, "lsu") == 0 ? FORWARDING : FIRST_LEVEL + (int)served->server->index;
    self->parts[level].depth = CW_MAX(self->parts[level].depth, served->depth);
    settle_load(self, &self->entries[served->instr->index], level);
    /* A miss outweighs the front end. Were wrong paths simulated, they would fill the window behind
     * it, and dispatch would stall. */
    if (served->depth && served->instr->seq == self->oldest) {
        self->parts[level].slots += self->shadowed;
        self->starved -= self->shadowed;
        self->shadowed = 0;
    }
}

static void on_delayed(void *state, cw_msg msg) {
    static const int parts[CW_DELAY_CAUSES] = {[CW_DELAY_MISPREDICTION] = MISPREDICT,
                                               [CW_DELAY_MISFETCH] = BTB,
                                               [CW_DELAY_PREDICTOR] = PREDICTOR,
                                               [CW_DELAY_FLUSH] = FLUSH,
                                               [CW_DELAY_CACHE] = ICACHE};
    cpi_stack *self = state;
    const cw_delay *delay = msg.data;
    entry *late = entry_at(self, delay->seq);
    uint64_t tag = cw_instr_at(self->base.core, delay->seq)->tag;
    if (late->delayed_tag != tag) {
        late->delayed_tag = tag;
        late->delay = parts[delay->cause];
    }
    late->miss_cycles = delay->cause == CW_DELAY_CACHE ? delay->cycles : 0;
}

static void on_fetched(void *state, cw_msg msg) {
    (void)msg;
    ((cpi_stack *)state)->has_front_end = true;
}

static void on_flushed(void *state, cw_msg msg) {
    cpi_stack *self = state;
    const cw_flush *flush = msg.data;
    uint64_t uops = 0;
    for (uint64_t seq = flush->first; seq < self->next; seq++) {
        uops += cw_instr_at(self->base.core, seq)->desc->uops;
        settle_load(self, entry_at(self, seq), FLUSH);
    }
    uint64_t unplaced = CW_MIN(uops, self->uops),
             wasted = CW_MIN(uops - unplaced, self->parts[BASE].slots);
    self->uops -= unplaced;
    self->parts[BASE].slots -= wasted;
    self->parts[FLUSH].slots += wasted;
    self->next = CW_MIN(self->next, flush->first);
    self->oldest = CW_MIN(self->oldest, self->next);
    self->stalled_seq = UINT64_MAX;
}

/* ---- Set-up ---- */

static void start(void *state) {
    cpi_stack *self = state;
    size_t count = 0;
    cw_component *const *components = cw_model_components(self->base.model, &count);
    self->part_count = FIRST_LEVEL + count;
    self->parts =
        memcpy(CW_NEW(self->base.arena, part, self->part_count), fixed_parts, sizeof fixed_parts);
    for (size_t i = 0; i < count; i++) {
        self->parts[FIRST_LEVEL + i] = (part){components[i]->name, "memory", "loads served there"};
    }
    self->entries = CW_NEW(self->base.arena, entry, self->base.core->ring_size);
    self->width = cw_core_width(self->base.core);
    self->stalled_seq = UINT64_MAX;
}

static void clear(void *state) {
    cpi_stack *self = state;
    for (size_t i = 0; i < self->part_count; i++) {
        self->parts[i].slots = 0;
    }
    for (uint64_t seq = self->oldest; seq < self->next; seq++) {
        entry_at(self, seq)->owed = 0;
    }
    self->starved = self->shadowed = 0;
}

/* ---- Reports ---- */

typedef CW_LIST(part) part_list;

/* The parts that have slots, by group, with the levels of memory from the nearest. */
static part_list read_parts(const cpi_stack *self) {
    part *all = cw_copy(self->base.arena, self->parts, self->part_count * sizeof(part));
    all[DRAIN].slots += self->starved;
    for (uint64_t seq = self->oldest; seq < self->next; seq++) {
        all[LOADS].slots += entry_at(self, seq)->owed;
    }
    for (size_t i = FIRST_LEVEL; i < self->part_count; i++) {
        part level = all[i];
        size_t at = i;
        for (; at > FIRST_LEVEL && all[at - 1].depth > level.depth; at--) {
            all[at] = all[at - 1];
        }
        all[at] = level;
    }
    const size_t ranges[][2] = {
        {BASE, LOADS}, {FIRST_LEVEL, self->part_count}, {LOADS, FIRST_LEVEL}};
    part_list list = {0};
    for (size_t range = 0; range < CW_COUNT(ranges); range++) {
        for (size_t i = ranges[range][0]; i < ranges[range][1]; i++) {
            if (all[i].slots) {
                *CW_PUSH(self->base.arena, list) = all[i];
            }
        }
    }
    return list;
}

static void print_line(const cpi_stack *self, const char *name, int indent, uint64_t slots,
                       const char *help, FILE *out) {
    double cycles = (double)slots / self->width;
    fprintf(out, "%*s%-*s %14.1f %8.3f %6.1f%%%s%s\n", indent, "", 16 - indent, name, cycles,
            cycles / (double)CW_MAX(cw_core_instructions(self->base.core), 1),
            100 * cycles / (double)CW_MAX(cw_model_cycles(self->base.model), 1), *help ? "  " : "",
            help);
}

static void report(void *state, FILE *out) {
    const cpi_stack *self = state;
    if (!cw_core_has_pipeline(self->base.core)) {
        fputs("\nThis core has no pipeline, and so no CPI stack.\n", out);
        return;
    }
    part_list list = read_parts(self);
    uint64_t total = 0;
    fprintf(out, "\nCPI stack, at %u slots a cycle:\n%-16s %14s %8s %7s\n", self->width, "",
            "Cycles", "CPI", "Share");
    for (size_t first = 0, end = 0; first < list.count; first = end) {
        uint64_t slots = 0;
        for (; end < list.count && strcmp(list.at[end].group, list.at[first].group) == 0; end++) {
            slots += list.at[end].slots;
        }
        print_line(self, list.at[first].group, 0, slots, "", out);
        for (size_t i = first; i < end; i++) {
            print_line(self, list.at[i].name, 2, list.at[i].slots, list.at[i].help, out);
        }
        total += slots;
    }
    print_line(self, "total", 0, total, "", out);
}

static json_t *json(void *state) {
    const cpi_stack *self = state;
    if (!cw_core_has_pipeline(self->base.core)) {
        return NULL;
    }
    part_list list = read_parts(self);
    uint64_t instructions = cw_core_instructions(self->base.core);
    json_t *parts = json_array();
    for (const part *each = list.at; each != list.at + list.count; each++) {
        double cycles = (double)each->slots / self->width;
        json_array_append_new(parts,
                              json_pack("{so ss so so}", "name", cw_json_text(each->name), "group",
                                        each->group, "cycles", cw_json_real(cycles), "cpi",
                                        cw_json_real(cycles / (double)CW_MAX(instructions, 1))));
    }
    return json_pack("{so so si so}", "cycles", cw_json_count(cw_model_cycles(self->base.model)),
                     "instructions", cw_json_count(instructions), "width", (int)self->width,
                     "parts", parts);
}

static const cw_port ports[] = {
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "they take slots"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP,
          .help = "to find the oldest that is not done"),
    CW_IN(stalled, cw_stall_msg, on_stalled, .flags = CW_TAP, .help = "the back end takes no more"),
    CW_IN(served, cw_served_msg, on_served, .flags = CW_TAP,
          .help = "which level had a load's data"),
    CW_IN(fetched, cw_instr_msg, on_fetched, .flags = CW_TAP, .help = "there is a front end"),
    CW_IN(delayed, cw_delay_msg, on_delayed, .flags = CW_TAP, .help = "why the front end is late"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_TAP, .help = "their slots were wasted"),
};

CW_TYPE(cpi_stack, cpi_stack, .kind = "view",
        .help = "where the cycles go, top down; the parts sum to the total", CW_PORTS(ports),
        .start = start, .sample = sample, .clear = clear, .report = report, .json = json);
