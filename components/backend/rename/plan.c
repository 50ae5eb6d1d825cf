#include "plan.h"

#include <corewire/renaming.h>

#include <string.h>

static const cw_register_file *file_of_move(const cw_core *core, const cw_desc *desc) {
    size_t count = desc->write_count;
    if (!(desc->flags & CW_MOVE) || count != desc->read_count || count < 1 || count > 2) {
        return NULL;
    }
    const cw_register_file *file = core->homes[desc->writes[0].reg].file;
    for (size_t i = 0; i < count; i++) {
        const cw_home *to = &core->homes[desc->writes[i].reg];
        if (to->file != file || core->homes[desc->reads[i].reg].file != file ||
            !core->homes[to->reg].movable || cw_write_is_partial(core, &desc->writes[i])) {
            return NULL;
        }
    }
    return file;
}

/* They do if something makes a zero, and a move may be eliminated. */
static bool zeros_matter(const cw_core *core) {
    bool moves = false;
    bool zeros = !core->stream.closed;
    for (size_t i = 0; !core->stream.closed && i < core->register_files.count; i++) {
        moves |= core->register_files.at[i]->moves.count > 0;
    }
    for (size_t i = 0; i < core->descs.count; i++) {
        const cw_desc *desc = core->descs.at[i];
        moves |= file_of_move(core, desc) != NULL;
        for (size_t j = 0; j < desc->write_count; j++) {
            zeros |= desc->writes[j].zero;
        }
    }
    return moves && zeros;
}

void cw_rename_planner_init(rename_planner *planner, cw_core *core, bool in_order) {
    *planner = (rename_planner){core, in_order, !in_order && zeros_matter(core)};
    cw_rename_cells_init(&planner->cells, core);
}

static plan_entry *add_entry(rename_planner *planner) {
    return CW_PUSH(planner->core->arena, planner->entries);
}

static size_t find_write(const rename_planner *planner, size_t cell) {
    size_t at = 0;
    while (at < planner->writes.count && planner->writes.at[at].cell != cell) {
        at++;
    }
    return at;
}

/* Whether the same write reaches all of this one's family. */
static bool fills_family(const rename_planner *planner, const cell_write *write) {
    const cell_family *families = planner->cells.families;
    for (uint32_t cell = families[families[write->cell].head].first; cell;
         cell = families[cell].next) {
        size_t at = find_write(planner, cell);
        if (at == planner->writes.count ||
            planner->writes.at[at].facts.index != write->facts.index) {
            return false;
        }
    }
    return true;
}

static void plan_writes(rename_planner *planner, const cw_desc *desc, rename_plan *plan) {
    const rename_cells *cells = &planner->cells;
    planner->writes.count = 0;
    for (size_t i = 0; i < cells->touched.count; i++) {
        cw_reg reg = cells->touched.at[i];
        if (find_write(planner, cells->of_register[reg]) == planner->writes.count) {
            uint8_t index = (uint8_t)(cells->writer[reg] - 1);
            const cw_write *write = &desc->writes[index];
            bool late = write->from_memory && desc->flags & CW_DEFERRED;
            *CW_PUSH(planner->core->arena, planner->writes) = (cell_write){
                {write->latency, desc->latency, write->id, index, late}, cells->of_register[reg]};
        }
    }
    for (size_t i = 0; i < planner->writes.count; i++) {
        cell_write *write = &planner->writes.at[i];
        uint32_t head = cells->families[write->cell].head;
        if (head == write->cell) {
            continue;
        }
        if (!fills_family(planner, write)) {
            plan->splits = true;
            continue;
        }
        write->cell = head;
        for (size_t later = planner->writes.count; --later > i;) {
            if (cells->families[planner->writes.at[later].cell].head == head) {
                planner->writes.at[later] = planner->writes.at[--planner->writes.count];
            }
        }
    }
    for (size_t i = 0; i < planner->writes.count; i++) {
        add_entry(planner)->write = planner->writes.at[i];
    }
    plan->writes = (uint32_t)planner->writes.count;
}

/* An entry like `like` for each family among `read_cells`. */
static void plan_families(rename_planner *planner, cell_read like, read_details details) {
    const cell_family *families = planner->cells.families;
    uint16_t *cells = planner->read_cells.at;
    for (size_t i = 0; i < planner->read_cells.count; i++) {
        if (!cells[i]) {
            continue;
        }
        like.cell = (uint16_t)families[cells[i]].head;
        planner->parts.count = 0;
        for (size_t j = i; families[like.cell].first && j < planner->read_cells.count; j++) {
            if (families[cells[j]].head == like.cell) {
                *CW_PUSH(planner->core->arena, planner->parts) = cells[j];
                cells[j] = 0;
            }
        }
        details.parts = NULL;
        if (planner->parts.count) {
            (void)CW_PUSH(planner->core->arena, planner->parts);
            details.parts = cw_intern(planner->core, planner->parts.at,
                                      planner->parts.count * sizeof(uint16_t));
        }
        like.details =
            details.parts || like.kind ? cw_intern(planner->core, &details, sizeof details) : NULL;
        add_entry(planner)->read = like;
        like.kind = CW_MAX(like.kind, CAREFUL_READ);
    }
    planner->read_cells.count = 0;
}

static void gather(rename_planner *planner, cw_reg reg) {
    uint16_t cell = planner->cells.of_register[reg];
    for (size_t i = 0; i < planner->read_cells.count; i++) {
        cell = planner->read_cells.at[i] == cell ? 0 : cell;
    }
    if (cell) {
        *CW_PUSH(planner->core->arena, planner->read_cells) = cell;
    }
}

static void plan_read(rename_planner *planner, const cw_read *read, size_t operand) {
    const cw_register *whole = &planner->core->isa->registers[read->reg];
    gather(planner, read->reg);
    for (size_t i = 0; i < whole->sub_count; i++) {
        gather(planner, whole->subs[i]);
    }
    cell_read like = {.operand = (uint8_t)operand, .kind = read->skip ? CAREFUL_READ : PLAIN_READ};
    read_details details = {.advanced.skip = read->skip};
    bool matters = false;
    for (size_t i = 0; i < read->advance_count; i++) {
        matters |= read->advances[i].cycles != 0;
        like.kind = read->advances[i].cycles < 0 ? LATE_READ : like.kind;
    }
    if (matters && like.kind != LATE_READ && !read->advances[0].write_id) {
        like.slack = (uint16_t)read->advances[0].cycles;
    } else if (matters) {
        like.kind = CW_MAX(like.kind, ADVANCED_READ);
        details.known[0].id = 1; /* not one that goes there */
        details.advanced.advance_count = read->advance_count;
        details.advanced.advances =
            cw_intern(planner->core, read->advances, read->advance_count * sizeof(cw_advance));
    }
    plan_families(planner, like, details);
}

static void plan_zero(rename_planner *planner, rename_plan *plan, const cw_reg *regs, size_t count,
                      zero_write like) {
    for (size_t i = 0; i < count; i++) {
        const plan_entry *drafted = planner->entries.at;
        size_t at = planner->entries.count - plan->zeros;
        like.word = regs[i] / 64U;
        while (at < planner->entries.count &&
               (drafted[at].zero.word != like.word || drafted[at].zero.write != like.write)) {
            at++;
        }
        if (at == planner->entries.count) {
            add_entry(planner)->zero = like;
            plan->zeros++;
        }
        planner->entries.at[at].zero.registers |= CW_BIT(regs[i] % 64);
    }
}

/* Only the registers of a file that eliminates moves are ever asked about. */
static void plan_zeros(rename_planner *planner, const cw_desc *desc, rename_plan *plan) {
    const cw_core *core = planner->core;
    for (size_t i = 0; i < desc->write_count; i++) {
        const cw_write *write = &desc->writes[i];
        const cw_home *home = &core->homes[write->reg];
        cw_reg reg = write->clears ? home->reg : write->reg;
        const cw_register *whole = &core->isa->registers[reg];
        zero_write like = {.write = (uint8_t)i, .zero = write->zero};
        if (home->file && home->file->moves.count) {
            plan_zero(planner, plan, &reg, 1, like);
            plan_zero(planner, plan, whole->subs, whole->sub_count, like);
            plan_zero(planner, plan, whole->supers, write->clears ? whole->super_count : 0, like);
        }
    }
}

/* A load of unknown latency must not wait for what only the operation on its data needs. */
static bool follows_load(const rename_planner *planner, const cw_desc *desc, const cw_read *read) {
    return !planner->in_order && (desc->flags & (CW_DEFERRED | CW_STORE)) == CW_DEFERRED &&
           !read->address && read->advance_count && read->advances[0].cycles > 0;
}

static void plan_reads(rename_planner *planner, const cw_desc *desc, bool later) {
    for (size_t i = 0; i < desc->read_count; i++) {
        const cw_read *read = &desc->reads[i];
        if ((!read->independent || planner->in_order) &&
            follows_load(planner, desc, read) == later) {
            plan_read(planner, read, i);
        }
    }
}

static rename_plan *keep(rename_planner *planner, const rename_plan *plan) {
    size_t size = sizeof *plan + planner->entries.count * sizeof(plan_entry);
    for (planner->whole.count = 0; planner->whole.count * sizeof(uint64_t) < size;) {
        (void)CW_PUSH(planner->core->arena, planner->whole);
    }
    rename_plan *whole = memcpy(planner->whole.at, plan, sizeof *plan);
    for (size_t i = 0; i < planner->entries.count; i++) {
        whole->entries[i] = planner->entries.at[i];
    }
    return cw_intern(planner->core, whole, size);
}

rename_plan *cw_rename_plan(rename_planner *planner, const cw_desc *desc) {
    const cw_core *core = planner->core;
    uint64_t merging = cw_rename_cells_play(&planner->cells, desc);
    rename_plan plan;
    memset(&plan, 0, sizeof plan);
    planner->entries.count = 0;
    plan_reads(planner, desc, false);
    CW_EACH_BIT (i, planner->in_order ? 0 : merging) {
        const cw_write *write = &desc->writes[i];
        cell_read like = {.slack = (uint16_t)(CW_MAX(write->latency, 1) - 1),
                          .operand = (uint8_t)i,
                          .partial = true};
        gather(planner, core->homes[write->reg].reg);
        plan_families(planner, like, (read_details){0});
    }
    plan.reads = (uint32_t)planner->entries.count;
    plan_writes(planner, desc, &plan);
    if (planner->tracks_zeros) {
        plan_zeros(planner, desc, &plan);
    }
    plan_reads(planner, desc, true);
    plan.later = (uint32_t)planner->entries.count - plan.reads - plan.writes - plan.zeros;
    plan.move_file = planner->in_order ? NULL : file_of_move(core, desc);
    plan.unusual = plan.splits || plan.move_file || plan.later || plan.reads > USUAL_DEPS ||
                   (planner->cells.window && desc->flags & CW_MOVES_WINDOW);
    return keep(planner, &plan);
}
