/* Owns the map from registers to the instructions that last wrote them. It tells each instruction
 * which others it depends on, and eliminates moves by letting them share their source's value. */
#include "rename_plan.h"

#include <corewire/renaming.h>

#include <string.h>

/* A reader that needs a value late still depends on a producer retired this recently. */
enum { RECENTLY_RETIRED = 48 };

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

__attribute__((always_inline)) static inline cw_dep *
add_deps(renamer *self, cw_dep *first, const cell_read *reads, const cell_read *end) {
    cw_dep *dep = first;
    for (const cell_read *read = reads; read != end; read++) {
        const value *from = &self->cells[read->cell];
        uint64_t after = from->after;
        int advance = read->slack;
        if (read->advanced) {
            advance = cw_advance_of(read->advanced, from->facts.id);
            after -= CW_MIN(after, read->advanced->skip);
        }
        bool retired = after <= self->retired;
        if (retired && (advance >= 0 || !after || after + RECENTLY_RETIRED < self->retired)) {
            continue;
        }
        int delay = (retired ? from->facts.whole_latency : from->facts.latency) - advance;
        *dep = (cw_dep){cw_instr_at(self->base.core, after - 1),
                        delay,
                        from->facts.index,
                        read->operand,
                        read->partial,
                        from->facts.late,
                        !retired && advance < 0};
        if (!read->again || !is_known(first, dep)) {
            dep++->producer->users++;
        }
    }
    return dep;
}

__attribute__((always_inline)) static inline void find_producers(renamer *self, cw_instr *instr,
                                                                 const rename_plan *plan) {
    size_t most = (size_t)(plan->later_end - plan->reads);
    if (CW_UNLIKELY(most > instr->dep_room)) {
        instr->dep_room = (uint16_t)CW_MIN(cw_round_up(most + 1), UINT16_MAX);
        instr->deps = CW_NEW(self->base.arena, cw_dep, instr->dep_room);
    }
    cw_dep *later = add_deps(self, instr->deps, plan->reads, plan->reads_end);
    instr->dep_count = (uint16_t)(later - instr->deps);
    instr->later_count =
        (uint16_t)(add_deps(self, later, plan->reads_end, plan->later_end) - later);
}

static inline void record_writes(renamer *self, const cw_instr *instr, const rename_plan *plan) {
    for (const cell_write *write = plan->writes; write != plan->writes_end; write++) {
        self->cells[write->cell] = (value){instr->seq + 1, write->facts};
    }
}

/* The first read goes to the last write, which matters for an exchange. */
static void share_values(renamer *self, const cw_instr *instr, const rename_plan *plan) {
    for (const cell_write *write = plan->writes; write != plan->writes_end; write++) {
        self->cells[write->cell] =
            self->shared[instr->index][instr->desc->write_count - 1 - write->facts.index];
    }
}

/* False if a source is pieced together from several writes in flight, which takes a real move. */
static bool find_sources(const renamer *self, const rename_plan *plan, value *sources) {
    sources[0] = sources[1] = (value){0};
    for (const cell_read *read = plan->reads; read != plan->reads_end; read++) {
        value part = self->cells[read->cell];
        value *whole = &sources[read->operand];
        if (part.after != whole->after && CW_MIN(part.after, whole->after) > self->retired) {
            return false;
        }
        *whole = part.after > whole->after ? part : *whole;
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

static bool eliminate(renamer *self, cw_instr *instr, const rename_plan *plan) {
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
    share_values(self, instr, plan);
    track_zeros(self, plan, zeros);
    return true;
}

static void move_window(renamer *self, const cw_desc *desc) {
    if (self->planner.window && desc->flags & CW_MOVES_WINDOW) {
        cw_window_move(self->planner.window, desc, self->cells, sizeof *self->cells);
    }
}

/* Compiled twice, so that registers without windows pay nothing for them. */
__attribute__((always_inline)) static inline void rename_all(renamer *self, cw_msg msg,
                                                             bool windowed) {
    CW_EACH_INSTR (instr, msg) {
        const rename_plan *plan = cw_note(&self->base, instr->desc);
        instr->users = 0;
        instr->eliminated = plan->move_file && eliminate(self, instr, plan);
        if (!instr->eliminated) {
            find_producers(self, instr, plan);
            if (windowed) {
                move_window(self, instr->desc);
            }
            record_writes(self, instr, plan);
            track_zeros(self, plan, 0);
        }
    }
    self->renamed_count += msg.value;
    cw_send(&self->renamed, msg);
}

__attribute__((noinline)) static void rename_windowed(renamer *self, cw_msg msg) {
    rename_all(self, msg, true);
}

static void on_instructions(void *state, cw_msg msg) {
    renamer *self = state;
    if (CW_UNLIKELY(self->planner.window)) {
        rename_windowed(self, msg);
    } else {
        rename_all(self, msg, false);
    }
}

static void on_retired(void *state, cw_msg msg) { ((renamer *)state)->retired += msg.value; }

/* Rebuilds the map from the survivors. What is known to be zero is forgotten, which is safe. */
static void on_flushed(void *state, cw_msg msg) {
    renamer *self = state;
    const cw_core *core = self->base.core;
    self->renamed_count = CW_MIN(self->renamed_count, ((const cw_flush *)msg.data)->first);
    memset(self->cells, 0, self->planner.cell_count * sizeof *self->cells);
    memset(self->zero, 0, (core->isa->register_count / 64 + 1) * sizeof *self->zero);
    for (uint64_t seq = self->retired; seq < self->renamed_count; seq++) {
        const cw_instr *instr = cw_instr_at(core, seq);
        move_window(self, instr->desc);
        (instr->eliminated ? share_values : record_writes)(self, instr,
                                                           cw_note(&self->base, instr->desc));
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

static void start(void *state) {
    renamer *self = state;
    cw_core *core = self->base.core;
    cw_rename_planner_init(&self->planner, core, self->in_order);
    self->cells = CW_NEW(core->arena, value, self->planner.cell_count);
    self->zero = CW_NEW(core->arena, uint64_t, core->isa->register_count / 64 + 1);
    self->shared = cw_alloc(core->arena, core->ring_size, sizeof *self->shared);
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
    CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters), .learn = learn, .start = start);
