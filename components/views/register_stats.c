/* The mappings that each register file made, and the moves that it eliminated. */
#include <corewire/json.h>
#include <corewire/renaming.h>
#include <corewire/view.h>

typedef struct moves {
    uint64_t candidates, eliminated, zeros;
    cw_tally each_cycle;
} moves;

typedef struct register_stats {
    cw_component base;
    moves *moves; /* by pool */
    /* The mappings of all files together, which nothing else counts while they are unlimited. */
    int64_t used, peak;
    uint64_t taken;
} register_stats;

static void *learn(void *self, cw_desc *desc) {
    return (void *)(uintptr_t)cw_mappings_of(((cw_component *)self)->core, desc, NULL).take;
}

static int64_t mappings_of(const register_stats *self, const cw_instr *instr) {
    return instr->eliminated ? 0 : (int64_t)(uintptr_t)cw_note(&self->base, instr->desc);
}

static void count_move(register_stats *self, const cw_instr *instr) {
    const cw_desc *desc = instr->desc;
    if (!desc->write_count || desc->write_count != desc->read_count) {
        return;
    }
    const cw_register_file *file = self->base.core->homes[desc->writes[0].reg].file;
    if (!file) {
        return;
    }
    moves *seen = &self->moves[file->pool->index];
    seen->candidates += desc->write_count;
    if (instr->eliminated) {
        seen->eliminated += desc->write_count;
        seen->zeros += instr->zero_moves;
        cw_tally_add(&seen->each_cycle, &self->base, desc->write_count);
    }
}

__attribute__((noinline)) static void count_moves(register_stats *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        if (instr->desc->flags & CW_MOVE) {
            count_move(self, instr);
        }
    }
}

static void on_mapped(void *state, cw_msg msg) {
    register_stats *self = state;
    int64_t mappings = 0;
    uint32_t flags = 0;
    CW_EACH_INSTR (instr, msg) {
        mappings += mappings_of(self, instr);
        flags |= instr->desc->flags;
    }
    self->used += mappings;
    self->taken += (uint64_t)mappings;
    self->peak = CW_MAX(self->peak, self->used);
    if (flags & CW_MOVE) {
        count_moves(self, msg);
    }
}

static void on_retired(void *state, cw_msg msg) {
    register_stats *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->used -= mappings_of(self, instr);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    register_stats *self = state;
    const cw_core *core = self->base.core;
    const cw_flush *flush = msg.data;
    self->used = 0;
    for (uint64_t seq = core->retired; seq < CW_MIN(flush->first, flush->dispatched); seq++) {
        self->used += mappings_of(self, cw_instr_at(core, seq));
    }
}

static void clear(void *state) {
    register_stats *self = state;
    self->moves = CW_NEW(self->base.arena, moves, self->base.core->pools.count);
    self->taken = 0;
    self->peak = self->used;
}

/* In order, an instruction is renamed before it stalls, and takes registers only as it issues. */
static void prepare(void *state) {
    register_stats *self = state;
    cw_mute(&self->base, cw_core_in_order(self->base.core) ? "renamed" : "dispatched");
    clear(self);
}

static uint64_t most_in_a_cycle(const moves *seen) {
    size_t bins = seen->each_cycle.earlier.bins.count;
    return CW_MAX(seen->each_cycle.count, bins ? bins - 1 : 0);
}

static void put_file(cw_page *page, const cw_pool *pool, const moves *seen) {
    cw_put(page, pool->owner->name);
    cw_put(page, ":\n   Number of physical registers:     ");
    if (pool->size) {
        cw_put_uint(page, pool->size);
    } else {
        cw_put(page, "unbounded");
    }
    cw_put_count(page, "\n   Total number of mappings created: ", pool->taken);
    cw_put_count(page, "\n   Max number of mappings used:      ", pool->peak);
    if (seen->candidates) {
        cw_put_count(page, "\n   Number of optimizable moves:      ", seen->candidates);
        cw_put(page, "\n   Number of moves eliminated:       ");
        cw_put_share(page, seen->eliminated, seen->candidates);
        cw_put(page, "\n   Number of zero moves:             ");
        cw_put_share(page, seen->zeros, seen->candidates);
        cw_put_count(page, "\n   Max moves eliminated per cycle:   ", most_in_a_cycle(seen));
    }
    cw_put(page, "\n");
}

static void report(void *state, FILE *out) {
    const register_stats *self = state;
    const cw_core *core = self->base.core;
    cw_page page = {.out = out};
    cw_put(&page, "\n\nRegister File statistics:");
    cw_put_count(&page, "\nTotal number of mappings created:    ", self->taken);
    cw_put_count(&page, "\nMax number of mappings used:         ", (uint64_t)self->peak);
    cw_put(&page, "\n");
    for (size_t i = 0; i < core->register_files.count; i++) {
        const cw_pool *pool = core->register_files.at[i]->pool;
        cw_put_count(&page, "\n*  Register File #", i + 1);
        cw_put(&page, " -- ");
        put_file(&page, pool, &self->moves[pool->index]);
    }
}

static json_t *json(void *state) {
    const register_stats *self = state;
    const cw_core *core = self->base.core;
    json_t *files = json_array();
    for (size_t i = 0; i < core->register_files.count; i++) {
        const cw_pool *pool = core->register_files.at[i]->pool;
        const moves *seen = &self->moves[pool->index];
        json_array_append_new(
            files, json_pack("{sosIsIsIsIsIsIsI}", "Name", cw_json_text(pool->owner->name), "Size",
                             (json_int_t)pool->size, "Mappings", (json_int_t)pool->taken, "Maximum",
                             (json_int_t)pool->peak, "Moves", (json_int_t)seen->candidates,
                             "MovesEliminated", (json_int_t)seen->eliminated, "ZeroMoves",
                             (json_int_t)seen->zeros, "MostEliminated",
                             (json_int_t)most_in_a_cycle(seen)));
    }
    return json_pack("{sIsIso}", "Mappings", (json_int_t)self->taken, "Maximum",
                     (json_int_t)self->peak, "Files", files);
}

static const cw_port ports[] = {
    CW_IN(renamed, cw_instr_msg, on_mapped, .flags = CW_TAP, .help = "mappings and moves"),
    CW_IN(dispatched, cw_instr_msg, on_mapped, .flags = CW_TAP, .help = "the same, in order"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "frees their mappings"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_TAP, .help = "to count them again"),
};

CW_TYPE(register_stats, register_stats, .kind = "view",
        .help = "mappings and eliminated moves of each register file", CW_PORTS(ports),
        .place = CW_PLACE_AFTER_INFO + 130, .learn = learn, .prepare = prepare, .clear = clear,
        .report = report, .json = json);
