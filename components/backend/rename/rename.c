/* Owns the map from registers to the instructions that last wrote them. It tells each instruction
 * which others it depends on, and eliminates moves by letting them share their source's value. */
#include "plan.h"

#include <corewire/renaming.h>

#include <string.h>

/* A reader that needs a value late still depends on a producer retired this recently. */
enum { RECENTLY_RETIRED = 48 };
/* In place of `after`, in the head of a family whose members have values of their own. */
#define SPLIT UINT64_MAX

typedef struct value {
    uint64_t after; /* one more than the producer's number, or 0 for none */
    cw_instr *producer;
    written facts;
} value;

typedef struct renamer {
    cw_component base;
    bool in_order;
    cw_out renamed;

    rename_planner planner;
    value *cells;
    uint64_t retired, renamed_count;
    value (*shared)[2]; /* by ring index: what an eliminated move passed on */
    uint64_t *zero;     /* the registers that are known to be zero, as bits */
    struct {
        cw_cycle cycle;
        unsigned count;
    } moves[CW_MAX_POOLS]; /* eliminated by each file in its latest cycle */
    uint64_t eliminated;
} renamer;

static bool is_known(const cw_instr *instr, size_t first, const cw_dep *added) {
    for (const cw_dep *dep = instr->deps + first; dep < instr->deps + instr->dep_count; dep++) {
        if (dep->producer == added->producer && dep->write == added->write &&
            dep->operand == added->operand && dep->partial == added->partial) {
            return true;
        }
    }
    return false;
}

static inline void fill_dep(cw_dep *dep, const cell_read *read, const value *from, int delay) {
    dep->producer = from->producer;
    dep->delay = delay;
    dep->write = from->facts.index;
    dep->operand = read->operand;
    dep->partial = read->partial;
    dep->late = from->facts.late;
    dep->lingers = false;
    dep->padding = 0;
}

static void add_any_dep(const renamer *self, cw_instr *instr, size_t first, const cell_read *read,
                        value from) {
    static const cw_read ordinary = {0};
    const cw_read *advanced = read->details ? &read->details->advanced : &ordinary;
    int advance = read->slack + cw_advance_of(advanced, from.facts.id);
    if (read->details && read->kind == ADVANCED_READ) {
        read->details->known[from.facts.id % KNOWN_ADVANCES].id = from.facts.id;
        read->details->known[from.facts.id % KNOWN_ADVANCES].cycles = (uint16_t)advance;
    }
    from.after -= CW_MIN(from.after, advanced->skip);
    bool retired = from.after <= self->retired;
    if (retired && (advance >= 0 || !from.after || from.after + RECENTLY_RETIRED < self->retired)) {
        return;
    }
    cw_dep dep;
    from.producer = cw_instr_at(self->base.core, from.after - 1);
    fill_dep(&dep, read, &from,
             (retired ? from.facts.whole_latency : from.facts.latency) - advance);
    dep.lingers = !retired && advance < 0;
    if (is_known(instr, first, &dep) || instr->dep_count == UINT16_MAX) {
        return;
    }
    if (instr->dep_count == instr->dep_room) {
        size_t room = 0;
        cw_grow(self->base.arena, &instr->deps, instr->dep_count, &room, sizeof dep);
        instr->dep_room = (uint16_t)CW_MIN(room, UINT16_MAX);
    }
    instr->deps[instr->dep_count++] = dep;
    from.producer->users++;
}

/* Adds to the `dep_count` so far. Those from `first` on are not repeated. */
__attribute__((noinline)) static void add_any_deps(const renamer *self, cw_instr *instr,
                                                   size_t first, const plan_entry *at,
                                                   const plan_entry *end) {
    for (; at != end; at++) {
        const value *whole = &self->cells[at->read.cell];
        if (whole->after != SPLIT) {
            add_any_dep(self, instr, first, &at->read, *whole);
            continue;
        }
        for (const uint16_t *part = at->read.details->parts; *part; part++) {
            add_any_dep(self, instr, first, &at->read, self->cells[*part]);
        }
    }
}

/* Adds the dependencies of as many reads as are plain, and returns the first that is not. */
static inline const plan_entry *add_plain_deps(const renamer *self, cw_instr *instr,
                                               const plan_entry *at, const plan_entry *end) {
    cw_dep *dep = instr->deps;
    uint16_t count = 0;
    for (; at != end; at++) {
        const cell_read *read = &at->read;
        const value *from = &self->cells[read->cell];
        if (from->after <= self->retired && read->kind != LATE_READ) {
            continue;
        }
        int advance = read->slack;
        if (CW_UNLIKELY(from->after == SPLIT)) {
            break;
        }
        if (read->kind != PLAIN_READ) {
            size_t known = from->facts.id % KNOWN_ADVANCES;
            if (read->kind != ADVANCED_READ || read->details->known[known].id != from->facts.id) {
                break;
            }
            advance = read->details->known[known].cycles;
        }
        fill_dep(dep++, read, from, from->facts.latency - advance);
        from->producer->users++;
        count++;
    }
    instr->dep_count = count;
    return at;
}

/* Before a write to only some of a family, each member gets the value that they all had. */
static void split_families(renamer *self, const rename_plan *plan) {
    const cell_family *families = self->planner.cells.families;
    for (size_t i = 0; plan->splits && i < plan->writes; i++) {
        size_t written_cell = plan->entries[plan->reads + i].write.cell;
        uint32_t head = families[written_cell].head;
        if (head != written_cell && self->cells[head].after != SPLIT) {
            for (uint32_t cell = families[head].first; cell; cell = families[cell].next) {
                self->cells[cell] = self->cells[head];
            }
            self->cells[head].after = SPLIT;
        }
    }
}

/* Returns the entry after them. */
static inline const plan_entry *record_writes(renamer *self, cw_instr *instr, const plan_entry *at,
                                              size_t count) {
    for (; count; count--, at++) {
        self->cells[at->write.cell] = (value){instr->seq + 1, instr, at->write.facts};
    }
    return at;
}

/* The first read goes to the last write, which matters for an exchange. */
static void share_values(renamer *self, const cw_instr *instr, const plan_entry *at, size_t count) {
    const value *sources = self->shared[instr->index];
    for (; count; count--, at++) {
        self->cells[at->write.cell] = sources[instr->desc->write_count - 1 - at->write.facts.index];
    }
}

/* False if a source is pieced together from several writes in flight, which takes a real move. */
static bool find_sources(const renamer *self, const rename_plan *plan, value *sources) {
    sources[0] = sources[1] = (value){0};
    for (size_t i = 0; i < plan->reads; i++) {
        const cell_read *read = &plan->entries[i].read;
        const uint16_t alone[] = {read->cell, 0};
        bool split = self->cells[read->cell].after == SPLIT;
        value *whole = &sources[read->operand];
        for (const uint16_t *cell = split ? read->details->parts : alone; *cell; cell++) {
            const value *part = &self->cells[*cell];
            if (part->after != whole->after && CW_MIN(part->after, whole->after) > self->retired) {
                return false;
            }
            if (part->after > whole->after) {
                *whole = *part;
            }
        }
    }
    return true;
}

static inline void track_zeros(renamer *self, const plan_entry *at, size_t count, unsigned moved) {
    for (; count; count--, at++) {
        const zero_write *write = &at->zero;
        uint64_t *word = &self->zero[write->word];
        bool zero = write->zero || (moved && moved >> write->write & 1);
        *word = zero ? *word | write->registers : *word & ~write->registers;
    }
}

/* Gives the writes that it makes zero, as bits. */
static bool eliminate(renamer *self, cw_instr *instr, const rename_plan *plan,
                      unsigned *moved_zeros) {
    const cw_desc *desc = instr->desc;
    const cw_register_file *file = plan->move_file;
    unsigned pool = file->pool->index;
    cw_cycle now = cw_now(&self->base);
    unsigned moves =
        desc->write_count + (self->moves[pool].cycle == now ? self->moves[pool].count : 0);
    unsigned zeros = 0; /* by write */
    for (size_t i = 0; i < desc->read_count; i++) {
        cw_reg reg = desc->reads[i].reg;
        zeros = zeros << 1 | (self->zero[reg / 64] >> reg % 64 & 1);
    }
    if ((file->moves_per_cycle && moves > file->moves_per_cycle) ||
        (file->zero_moves_only && zeros + 1 < 1U << desc->read_count) ||
        !find_sources(self, plan, self->shared[instr->index])) {
        return false;
    }
    self->moves[pool].cycle = now;
    self->moves[pool].count = moves;
    self->eliminated++;
    instr->zero_moves = (uint8_t)(zeros % 2 + zeros / 2);
    *moved_zeros = zeros;
    return true;
}

/* What an instruction leaves in the map. */
static void apply(renamer *self, cw_instr *instr, const rename_plan *plan) {
    if (self->planner.cells.window && instr->desc->flags & CW_MOVES_WINDOW) {
        cw_window_move(self->planner.cells.window, instr->desc, self->cells, sizeof *self->cells);
    }
    split_families(self, plan);
    if (instr->eliminated) {
        share_values(self, instr, plan->entries + plan->reads, plan->writes);
    } else {
        record_writes(self, instr, plan->entries + plan->reads, plan->writes);
    }
}

__attribute__((noinline)) static void rename_unusual(renamer *self, cw_instr *instr,
                                                     const rename_plan *plan) {
    const plan_entry *zeros = plan->entries + plan->reads + plan->writes;
    unsigned moved_zeros = 0;
    instr->dep_count = 0;
    instr->eliminated = plan->move_file && eliminate(self, instr, plan, &moved_zeros);
    if (!instr->eliminated) {
        const plan_entry *plain_end = plan->entries + CW_MIN(plan->reads, USUAL_DEPS);
        add_any_deps(self, instr, 0, add_plain_deps(self, instr, plan->entries, plain_end),
                     plan->entries + plan->reads);
        uint16_t early = instr->dep_count;
        add_any_deps(self, instr, early, zeros + plan->zeros, zeros + plan->zeros + plan->later);
        instr->later_count = (uint16_t)(instr->dep_count - early);
        instr->dep_count = early;
    }
    apply(self, instr, plan);
    track_zeros(self, zeros, plan->zeros, moved_zeros);
}

static void on_instructions(void *state, cw_msg msg) {
    renamer *self = state;
    self->renamed_count += msg.value;
    CW_EACH_INSTR (instr, msg) {
        const rename_plan *plan = cw_note(&self->base, instr->desc);
        instr->users = instr->later_count = instr->zero_moves = instr->eliminated = false;
        if (CW_UNLIKELY(plan->unusual)) {
            rename_unusual(self, instr, plan);
            continue;
        }
        const plan_entry *writes = plan->entries + plan->reads;
        const plan_entry *other = add_plain_deps(self, instr, plan->entries, writes);
        if (CW_UNLIKELY(other != writes)) {
            add_any_deps(self, instr, 0, other, writes);
        }
        track_zeros(self, record_writes(self, instr, writes, plan->writes), plan->zeros, 0);
    }
    cw_send(&self->renamed, msg);
}

static void on_retired(void *state, cw_msg msg) { ((renamer *)state)->retired += msg.value; }

/* Rebuilds the map from the survivors. What is known to be zero is forgotten, which is safe. */
static void on_flushed(void *state, cw_msg msg) {
    renamer *self = state;
    const cw_core *core = self->base.core;
    self->renamed_count = CW_MIN(self->renamed_count, ((const cw_flush *)msg.data)->first);
    memset(self->cells, 0, self->planner.cells.count * sizeof *self->cells);
    memset(self->zero, 0, (core->isa->register_count / 64 + 1) * sizeof *self->zero);
    for (uint64_t seq = self->retired; seq < self->renamed_count; seq++) {
        cw_instr *instr = cw_instr_at(core, seq);
        apply(self, instr, cw_note(&self->base, instr->desc));
    }
}

/* Until the start, more instructions may come that keep registers from sharing a cell. */
static void *learn(void *state, cw_desc *desc) {
    renamer *self = state;
    rename_plan *plan = self->cells ? cw_rename_plan(&self->planner, desc) : NULL;
    if (plan && plan->move_file && !self->shared) {
        self->shared = cw_alloc(self->base.arena, self->base.core->ring_size, sizeof *self->shared);
    }
    return plan;
}

static bool init(void *self) {
    cw_annex_add(self, USUAL_DEPS * sizeof(cw_dep));
    return true;
}

static void start(void *state) {
    renamer *self = state;
    cw_core *core = self->base.core;
    cw_rename_planner_init(&self->planner, core, self->in_order);
    self->cells = CW_NEW(core->arena, value, self->planner.cells.count);
    self->zero = CW_NEW(core->arena, uint64_t, core->isa->register_count / 64 + 1);
    for (size_t i = 0; i < core->ring_size; i++) {
        core->ring[i]->deps = cw_annex(&self->base, core->ring[i]);
        core->ring[i]->dep_room = USUAL_DEPS;
    }
    for (size_t i = 0; i < core->descs.count; i++) {
        cw_note_set(&self->base, core->descs.at[i], learn(self, core->descs.at[i]));
    }
}

static const cw_param params[] = {
    CW_BOOL(renamer, in_order,
            .help = "only track dependencies: break none, and eliminate no moves"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .help = "in program order"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_LATCHED, .help = "in program order"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED, .help = "rolls the map back"),
    CW_OUT(renamer, renamed, cw_instr_msg, .help = "with their dependencies"),
};

static const cw_counter counters[] = {CW_COUNTER(renamer, eliminated, "moves eliminated")};

CW_TYPE(
    rename, renamer, .kind = "rename",
    .help =
        "finds each instruction's producers, with partial writes, zero idioms and eliminated moves",
    CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters), .init = init, .learn = learn,
    .start = start);
