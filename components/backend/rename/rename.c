/* Owns the map from registers to the instructions that last wrote them. It tells each instruction
 * which others it depends on, and eliminates moves by letting them share their source's value. */
#include "plan.h"

#include <corewire/renaming.h>

#include <string.h>

/* A reader that needs a value late still depends on a producer retired this recently. */
enum { RECENTLY_RETIRED = 48 };
/* The annex of an instruction holds this many dependencies; more go elsewhere. */
enum { USUAL_DEPS = 3 };
/* In place of `after`, in the head of a family whose members have values of their own. */
#define SPLIT UINT64_MAX

typedef struct value {
    uint64_t after; /* one more than the producer's number, or 0 for none */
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

static bool is_known(const cw_dep *first, const cw_dep *added) {
    for (const cw_dep *dep = first; dep < added; dep++) {
        if (dep->producer == added->producer && dep->write == added->write &&
            dep->operand == added->operand) {
            return true;
        }
    }
    return false;
}

static inline void fill_dep(const renamer *self, cw_dep *dep, const cell_read *read, value from,
                            int delay) {
    *dep = (cw_dep){.producer = cw_instr_at(self->base.core, from.after - 1),
                    .delay = delay,
                    .write = from.facts.index,
                    .operand = read->operand,
                    .partial = read->partial,
                    .late = from.facts.late};
}

static inline cw_dep *add_any_dep(const renamer *self, const cw_dep *first, cw_dep *dep,
                                  const cell_read *read, value from) {
    const cw_read *advanced = &read->details->advanced;
    int advance = read->slack + cw_advance_of(advanced, from.facts.id);
    from.after -= CW_MIN(from.after, advanced->skip);
    bool retired = from.after <= self->retired;
    if (retired && (advance >= 0 || !from.after || from.after + RECENTLY_RETIRED < self->retired)) {
        return dep;
    }
    fill_dep(self, dep, read, from,
             (retired ? from.facts.whole_latency : from.facts.latency) - advance);
    dep->lingers = !retired && advance < 0;
    if (is_known(first, dep)) {
        return dep;
    }
    dep->producer->users++;
    return dep + 1;
}

__attribute__((noinline)) static cw_dep *
add_deps_carefully(const renamer *self, const cw_dep *first, cw_dep *dep, const cell_read *read) {
    if (self->cells[read->cell].after != SPLIT) {
        return add_any_dep(self, first, dep, read, self->cells[read->cell]);
    }
    for (const uint16_t *part = read->details->parts; *part; part++) {
        dep = add_any_dep(self, first, dep, read, self->cells[*part]);
    }
    return dep;
}

/* Returns how many it has added. */
__attribute__((always_inline)) static inline uint16_t
add_deps(const renamer *self, cw_dep *first, const cell_read *read, const cell_read *end) {
    cw_dep *dep = first;
    for (; read != end; read++) {
        const value *from = &self->cells[read->cell];
        if (from->after <= self->retired && !read->looks_back) {
            continue;
        }
        if (CW_UNLIKELY(read->careful || from->after == SPLIT)) {
            dep = add_deps_carefully(self, first, dep, read);
        } else {
            fill_dep(self, dep, read, *from, from->facts.latency - read->slack);
            dep++->producer->users++;
        }
    }
    return (uint16_t)(dep - first);
}

/* Before a write to only some of a family, each member gets the value that they all had. */
static void split_families(renamer *self, const rename_plan *plan) {
    const cell_family *families = self->planner.cells.families;
    for (const cell_write *write = plan->writes; plan->splits && write != plan->writes_end;
         write++) {
        uint32_t head = families[write->cell].head;
        if (head != write->cell && self->cells[head].after != SPLIT) {
            for (uint32_t cell = families[head].first; cell; cell = families[cell].next) {
                self->cells[cell] = self->cells[head];
            }
            self->cells[head].after = SPLIT;
        }
    }
}

static inline void record_writes(renamer *self, const cw_instr *instr, const rename_plan *plan) {
    uint64_t after = instr->seq + 1;
    for (const cell_write *write = plan->writes, *end = plan->writes_end; write != end; write++) {
        self->cells[write->cell] = (value){after, write->facts};
    }
}

/* The first read goes to the last write, which matters for an exchange. */
static void share_values(renamer *self, const cw_instr *instr, const rename_plan *plan) {
    const value *sources = self->shared[instr->index];
    for (const cell_write *write = plan->writes; write != plan->writes_end; write++) {
        self->cells[write->cell] = sources[instr->desc->write_count - 1 - write->facts.index];
    }
}

/* False if a source is pieced together from several writes in flight, which takes a real move. */
static bool find_sources(const renamer *self, const rename_plan *plan, value *sources) {
    sources[0] = sources[1] = (value){0};
    for (const cell_read *read = plan->reads; read != plan->reads_end; read++) {
        const uint16_t alone[] = {read->cell, 0};
        value *whole = &sources[read->operand];
        for (const uint16_t *cell = self->cells[read->cell].after == SPLIT ? read->details->parts
                                                                           : alone;
             *cell; cell++) {
            value part = self->cells[*cell];
            if (part.after != whole->after && CW_MIN(part.after, whole->after) > self->retired) {
                return false;
            }
            *whole = part.after > whole->after ? part : *whole;
        }
    }
    return true;
}

static inline void track_zeros(renamer *self, const rename_plan *plan, unsigned moved_zeros) {
    for (const zero_write *write = plan->zeros; write != plan->zeros_end; write++) {
        uint64_t *word = &self->zero[write->word];
        bool zero = write->zero || (moved_zeros && moved_zeros >> write->write & 1);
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
    instr->dep_count = 0;
    *moved_zeros = zeros;
    return true;
}

/* What an instruction leaves in the map. */
static void apply(renamer *self, const cw_instr *instr, const rename_plan *plan) {
    if (self->planner.cells.window && instr->desc->flags & CW_MOVES_WINDOW) {
        cw_window_move(self->planner.cells.window, instr->desc, self->cells, sizeof *self->cells);
    }
    split_families(self, plan);
    (instr->eliminated ? share_values : record_writes)(self, instr, plan);
}

__attribute__((noinline)) static void rename_unusual(renamer *self, cw_instr *instr,
                                                     const rename_plan *plan) {
    unsigned zeros = 0;
    if (plan->most_deps > instr->dep_room) {
        instr->dep_room = (uint16_t)CW_MIN(cw_round_up(plan->most_deps) + USUAL_DEPS, UINT16_MAX);
        instr->deps = CW_NEW(self->base.arena, cw_dep, instr->dep_room);
    }
    instr->eliminated = plan->move_file && eliminate(self, instr, plan, &zeros);
    if (!instr->eliminated) {
        instr->dep_count = add_deps(self, instr->deps, plan->reads, plan->reads_end);
        instr->later_count =
            add_deps(self, instr->deps + instr->dep_count, plan->reads_end, plan->later_end);
    }
    apply(self, instr, plan);
    track_zeros(self, plan, zeros);
}

static void on_instructions(void *state, cw_msg msg) {
    renamer *self = state;
    self->renamed_count += msg.value;
    CW_EACH_INSTR (instr, msg) {
        const rename_plan *plan = cw_note(&self->base, instr->desc);
        instr->users = instr->later_count = instr->zero_moves = instr->eliminated = false;
        if (CW_UNLIKELY(plan->unusual || plan->most_deps > instr->dep_room)) {
            rename_unusual(self, instr, plan);
            continue;
        }
        instr->dep_count = add_deps(self, instr->deps, plan->reads, plan->reads_end);
        record_writes(self, instr, plan);
        track_zeros(self, plan, 0);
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
        const cw_instr *instr = cw_instr_at(core, seq);
        apply(self, instr, cw_note(&self->base, instr->desc));
    }
}

/* Until the start, more instructions may come that keep registers from sharing a cell. */
static void *learn(void *state, cw_desc *desc) {
    renamer *self = state;
    if (!self->cells) {
        return CW_NEW(self->base.arena, rename_plan, 1);
    }
    rename_plan plan = {0};
    cw_rename_plan(&self->planner, desc, &plan);
    return cw_intern(self->base.core, &plan, sizeof plan);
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
    self->shared = cw_alloc(core->arena, core->ring_size, sizeof *self->shared);
    for (size_t i = 0; i < core->ring_size; i++) {
        core->ring[i]->deps = cw_annex(&self->base, core->ring[i]);
        core->ring[i]->dep_room = USUAL_DEPS;
    }
    for (size_t i = 0; i < core->descs.count; i++) {
        cw_rename_plan(&self->planner, core->descs.at[i], cw_note(&self->base, core->descs.at[i]));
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
