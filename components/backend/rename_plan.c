#include "rename_plan.h"

#include <corewire/renaming.h>

static void cover(rename_planner *planner, const cw_reg *regs, size_t count, size_t write) {
    for (size_t i = 0; i < count; i++) {
        if (!planner->writer[regs[i]]) {
            *CW_PUSH(planner->core->arena, planner->touched) = regs[i];
        }
        planner->writer[regs[i]] = (uint8_t)(write + 1);
    }
}

/* Finds the write that each register ends up with. Returns the first 64 writes, as bits, that
 * merge into what an older instruction wrote. */
static uint64_t play_writes(rename_planner *planner, const cw_desc *desc) {
    for (size_t i = 0; i < planner->touched.count; i++) {
        planner->writer[planner->touched.at[i]] = 0;
    }
    planner->touched.count = 0;
    uint64_t merging = 0;
    for (size_t i = 0; i < desc->write_count; i++) {
        const cw_write *write = &desc->writes[i];
        cw_reg home = planner->core->homes[write->reg].reg;
        const cw_register *whole = &planner->core->isa->registers[home];
        unsigned earlier = planner->writer[home];
        if (!earlier && i < 64 && cw_write_is_partial(planner->core, write)) {
            merging |= CW_BIT(i);
        }
        if (!earlier || desc->writes[earlier - 1].latency <= write->latency) {
            cover(planner, &home, 1, i);
            cover(planner, whole->subs, whole->sub_count, i);
            cover(planner, whole->supers, write->clears ? whole->super_count : 0, i);
        }
    }
    return merging;
}

static void note_writes(rename_planner *planner, const cw_desc *desc, uint64_t number,
                        uint64_t *history) {
    play_writes(planner, desc);
    for (size_t i = 0; i < planner->touched.count; i++) {
        cw_reg reg = planner->touched.at[i];
        uint64_t state = history[reg] ^ (number << 8 | planner->writer[reg]);
        history[reg] = cw_random(&state);
    }
}

/* Two registers can share a cell if the same writes reach both, which a hash of those tells. */
static void share_cells(rename_planner *planner) {
    const cw_core *core = planner->core;
    uint64_t *history = CW_NEW(core->arena, uint64_t, core->isa->register_count);
    for (size_t i = 0; core->stream.closed && i < core->descs.count; i++) {
        note_writes(planner, core->descs.at[i], i, history);
    }
    for (size_t i = 2; !core->stream.closed && i < 2 * core->isa->register_count; i++) {
        cw_write any = {.reg = (cw_reg)(i / 2), .clears = i % 2};
        note_writes(planner, &(cw_desc){.writes = &any, .write_count = 1}, i, history);
    }
    cw_window *window = planner->window;
    for (size_t i = 0; window && i < CW_WINDOW; i++) {
        history[window->places[i]] = window->places[i]; /* a save or restore fills it */
    }
    cw_map cells = {0};
    for (size_t reg = 0; reg < core->isa->register_count; reg++) {
        if (history[reg]) {
            void **first = cw_map_put(core->arena, &cells, &history[reg], sizeof history[reg]);
            planner->cell_of[reg] = *first ? *(uint16_t *)*first : (uint16_t)cells.count;
            *first = &planner->cell_of[reg];
        }
    }
    planner->cell_count = cells.count + 1;
    if (window) {
        for (size_t i = 0; i < CW_WINDOW; i++) {
            window->places[i] = planner->cell_of[window->places[i]];
        }
        window->hidden = planner->cell_count;
        planner->cell_count += CW_WINDOW_HIDDEN;
    }
}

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
    size_t registers = core->isa->register_count;
    *planner = (rename_planner){core,
                                in_order,
                                !in_order && zeros_matter(core),
                                CW_NEW(core->arena, uint16_t, registers),
                                registers,
                                cw_window_of(core),
                                CW_NEW(core->arena, uint8_t, registers)};
    share_cells(planner);
}

static void *draft(rename_planner *planner, size_t count, size_t size) {
    if (!planner->scratch || count * size > planner->scratch_size) {
        planner->scratch_size = 2 * count * size;
        planner->scratch = cw_alloc(planner->core->arena, 1, planner->scratch_size);
    }
    return planner->scratch;
}

/* The shared copy of a draft that ends at `end`. */
static void *keep(const rename_planner *planner, const void *end) {
    return cw_intern(planner->core, planner->scratch,
                     (size_t)((const char *)end - (char *)planner->scratch));
}

/* Rename reads only a read's advances and skip, which many instructions have in common. */
static const cw_read *keep_advances(const rename_planner *planner, const cw_read *read) {
    if (!read->advance_count && !read->skip) {
        return NULL;
    }
    cw_read kept = {.advance_count = read->advance_count, .skip = read->skip};
    if (read->advance_count) {
        kept.advances =
            cw_intern(planner->core, read->advances, read->advance_count * sizeof(cw_advance));
    }
    return cw_intern(planner->core, &kept, sizeof kept);
}

static void plan_writes(rename_planner *planner, const cw_desc *desc, rename_plan *plan) {
    plan->writes = plan->writes_end = draft(planner, planner->touched.count, sizeof(cell_write));
    for (size_t i = 0; i < planner->touched.count; i++) {
        cw_reg reg = planner->touched.at[i];
        const cell_write *same = plan->writes;
        while (same < plan->writes_end && same->cell != planner->cell_of[reg]) {
            same++;
        }
        if (same == plan->writes_end) {
            uint8_t index = (uint8_t)(planner->writer[reg] - 1);
            const cw_write *write = &desc->writes[index];
            bool late = write->from_memory && desc->flags & CW_DEFERRED;
            *plan->writes_end++ = (cell_write){
                {write->latency, desc->latency, write->id, index, late}, planner->cell_of[reg]};
        }
    }
    ptrdiff_t count = plan->writes_end - plan->writes;
    plan->writes = keep(planner, plan->writes_end);
    plan->writes_end = plan->writes + count;
}

static void plan_read(const rename_planner *planner, const cw_read *read, size_t operand,
                      rename_plan *plan) {
    const cw_register *whole = &planner->core->isa->registers[read->reg];
    const cell_read *first = plan->reads_end;
    for (size_t i = 0; i <= whole->sub_count; i++) {
        uint16_t cell = planner->cell_of[i ? whole->subs[i - 1] : read->reg];
        const cell_read *same = first;
        while (same < plan->reads_end && same->cell != cell) {
            same++;
        }
        if (cell && same == plan->reads_end) {
            *plan->reads_end++ = (cell_read){
                keep_advances(planner, read), cell, 0, (uint8_t)operand, false, same != first};
        }
    }
}

static void plan_zero(rename_plan *plan, const cw_reg *regs, size_t count, zero_write like) {
    for (size_t i = 0; i < count; i++) {
        zero_write *same = plan->zeros;
        like.word = regs[i] / 64U;
        while (same < plan->zeros_end && (same->word != like.word || same->write != like.write)) {
            same++;
        }
        if (same == plan->zeros_end) {
            *plan->zeros_end++ = like;
        }
        same->registers |= CW_BIT(regs[i] % 64);
    }
}

/* Only the registers of a file that eliminates moves are ever asked about. */
static void plan_zeros(rename_planner *planner, const cw_desc *desc, rename_plan *plan) {
    const cw_core *core = planner->core;
    size_t words = core->isa->register_count / 64 + 1;
    size_t room = 0;
    for (size_t i = 0; i < desc->write_count; i++) {
        const cw_register *home = &core->isa->registers[core->homes[desc->writes[i].reg].reg];
        room += CW_MIN(words, 1U + home->sub_count + home->super_count);
    }
    plan->zeros = plan->zeros_end = draft(planner, room, sizeof(zero_write));
    for (size_t i = 0; i < desc->write_count; i++) {
        const cw_write *write = &desc->writes[i];
        const cw_home *home = &core->homes[write->reg];
        cw_reg reg = write->clears ? home->reg : write->reg;
        const cw_register *whole = &core->isa->registers[reg];
        zero_write like = {.write = (uint8_t)i, .zero = write->zero};
        if (home->file && home->file->moves.count) {
            plan_zero(plan, &reg, 1, like);
            plan_zero(plan, whole->subs, whole->sub_count, like);
            plan_zero(plan, whole->supers, write->clears ? whole->super_count : 0, like);
        }
    }
    ptrdiff_t count = plan->zeros_end - plan->zeros;
    plan->zeros = keep(planner, plan->zeros_end);
    plan->zeros_end = plan->zeros + count;
}

/* A load of unknown latency must not wait for what only the operation on its data needs. */
static bool follows_load(const rename_planner *planner, const cw_desc *desc, const cw_read *read) {
    return !planner->in_order && (desc->flags & (CW_DEFERRED | CW_STORE)) == CW_DEFERRED &&
           !read->address && read->advance_count && read->advances[0].cycles > 0;
}

static void plan_reads(const rename_planner *planner, const cw_desc *desc, bool later,
                       rename_plan *plan) {
    for (size_t i = 0; i < desc->read_count; i++) {
        const cw_read *read = &desc->reads[i];
        if ((!read->independent || planner->in_order) &&
            follows_load(planner, desc, read) == later) {
            plan_read(planner, read, i, plan);
        }
    }
}

void cw_rename_plan(rename_planner *planner, const cw_desc *desc, rename_plan *plan) {
    const cw_core *core = planner->core;
    uint64_t merging = play_writes(planner, desc);
    plan_writes(planner, desc, plan);
    size_t room = cw_count_bits(merging);
    for (size_t i = 0; i < desc->read_count; i++) {
        room += 1U + core->isa->registers[desc->reads[i].reg].sub_count;
    }
    plan->reads = plan->reads_end = draft(planner, room, sizeof(cell_read));
    plan_reads(planner, desc, false, plan);
    CW_EACH_BIT (i, planner->in_order ? 0 : merging) {
        const cw_write *write = &desc->writes[i];
        *plan->reads_end++ =
            (cell_read){NULL, planner->cell_of[core->homes[write->reg].reg],
                        (uint16_t)(CW_MAX(write->latency, 1) - 1), (uint8_t)i, true};
    }
    ptrdiff_t early = plan->reads_end - plan->reads;
    plan_reads(planner, desc, true, plan);
    ptrdiff_t all = plan->reads_end - plan->reads;
    plan->reads = keep(planner, plan->reads_end);
    plan->reads_end = plan->reads + early;
    plan->later_end = plan->reads + all;
    plan->move_file = planner->in_order ? NULL : file_of_move(core, desc);
    if (planner->tracks_zeros) {
        plan_zeros(planner, desc, plan);
    }
}
