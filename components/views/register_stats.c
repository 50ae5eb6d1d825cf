/* The mappings that each register file made, and the moves that it eliminated. */
#include <corewire/json.h>
#include <corewire/view.h>

#include <string.h>

typedef struct moves {
    uint64_t candidates, eliminated, zeros;
    cw_tally each_cycle;
} moves;

typedef struct register_stats {
    cw_component base;
    moves *moves; /* by pool */
} register_stats;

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

static void on_renamed(void *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        if (instr->desc->flags & CW_MOVE) {
            count_move(self, instr);
        }
    }
}

static void clear(void *state) {
    register_stats *self = state;
    self->moves = CW_NEW(self->base.arena, moves, self->base.core->pools.count);
}

static void prepare(void *state) {
    register_stats *self = state;
    bool any = !self->base.core->stream.closed;
    for (size_t i = 0; i < self->base.core->descs.count; i++) {
        any |= (self->base.core->descs.at[i]->flags & CW_MOVE) != 0;
    }
    if (!any) {
        cw_mute(&self->base, "renamed");
    }
    clear(self);
}

static bool is_named_file(const cw_core *core, const cw_pool *pool) {
    for (size_t i = 0; i < core->register_files.count; i++) {
        const cw_register_file *file = core->register_files.at[i];
        if (file->pool == pool) {
            return file->registers.count != 1 || strcmp(file->registers.at[0], "all") != 0;
        }
    }
    return false;
}

/* That of the file which counts every mapping. */
static const cw_pool *overall_pool(const cw_core *core) {
    static const cw_pool none;
    for (size_t i = 0; i < core->pools.count; i++) {
        const cw_pool *pool = core->pools.at[i];
        if (pool->cause == CW_CAUSE_REGISTERS && !is_named_file(core, pool)) {
            return pool;
        }
    }
    return &none;
}

static uint64_t most_in_a_cycle(const moves *seen) {
    size_t bins = seen->each_cycle.earlier.bins.count;
    return CW_MAX(seen->each_cycle.count, bins ? bins - 1 : 0);
}

static void put_file(cw_page *page, const cw_pool *pool, const moves *seen) {
    cw_put(page, pool->owner->name);
    cw_put(page, "\n   Number of physical registers:     ");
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
    cw_put_count(&page, "\nTotal number of mappings created:    ", overall_pool(core)->taken);
    cw_put_count(&page, "\nMax number of mappings used:         ", overall_pool(core)->peak);
    cw_put(&page, "\n");
    for (size_t i = 0, number = 0; i < core->register_files.count; i++) {
        const cw_pool *pool = core->register_files.at[i]->pool;
        if (is_named_file(core, pool)) {
            cw_put_count(&page, "\n*  Register File #", ++number);
            cw_put(&page, " -- ");
            put_file(&page, pool, &self->moves[pool->index]);
        }
    }
}

static json_t *pool_json(const cw_pool *pool) {
    return json_pack("{sIsIsI}", "Size", (json_int_t)pool->size, "Mappings", (json_int_t)pool->taken,
                     "Maximum", (json_int_t)pool->peak);
}

static json_t *json(void *state) {
    const register_stats *self = state;
    const cw_core *core = self->base.core;
    json_t *result = pool_json(overall_pool(core)), *files = json_array();
    for (size_t i = 0; i < core->register_files.count; i++) {
        const cw_pool *pool = core->register_files.at[i]->pool;
        if (is_named_file(core, pool)) {
            const moves *seen = &self->moves[pool->index];
            json_t *file = json_pack("{sosIsIsIsI}", "Name", cw_json_text(pool->owner->name), "Moves",
                                     (json_int_t)seen->candidates, "MovesEliminated",
                                     (json_int_t)seen->eliminated, "ZeroMoves", (json_int_t)seen->zeros,
                                     "MostEliminated", (json_int_t)most_in_a_cycle(seen));
            json_object_update_new(file, pool_json(pool));
            json_array_append_new(files, file);
        }
    }
    json_object_set_new(result, "Files", files);
    return result;
}

static const cw_port ports[] = {
    CW_IN(renamed, cw_instr_msg, on_renamed, .flags = CW_TAP, .help = "for the moves among them"),
};

CW_TYPE(register_stats, register_stats, .kind = "view",
        .help = "mappings and eliminated moves of each register file", CW_PORTS(ports),
        .place = CW_PLACE_AFTER_INFO + 130, .prepare = prepare, .clear = clear, .report = report,
        .json = json);
