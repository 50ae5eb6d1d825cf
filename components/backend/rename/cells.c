#include "cells.h"

#include <corewire/renaming.h>

#include <string.h>

/* So few seldom write a register in several ways, and leave families nothing to save. */
enum { FEW_DESCRIPTIONS = 200 };

static void cover(rename_cells *cells, const cw_reg *regs, size_t count, size_t write) {
    for (size_t i = 0; i < count; i++) {
        if (!cells->writer[regs[i]]) {
            *CW_PUSH(cells->core->arena, cells->touched) = regs[i];
        }
        cells->writer[regs[i]] = (uint8_t)(write + 1);
    }
}

uint64_t cw_rename_cells_play(rename_cells *cells, const cw_desc *desc) {
    for (size_t i = 0; i < cells->touched.count; i++) {
        cells->writer[cells->touched.at[i]] = 0;
    }
    cells->touched.count = 0;
    uint64_t merging = 0;
    for (size_t i = 0; i < desc->write_count; i++) {
        const cw_write *write = &desc->writes[i];
        cw_reg home = cells->core->homes[write->reg].reg;
        const cw_register *whole = &cells->core->isa->registers[home];
        unsigned earlier = cells->writer[home];
        if (!earlier && i < 64 && cw_write_is_partial(cells->core, write)) {
            merging |= CW_BIT(i);
        }
        if (!earlier || desc->writes[earlier - 1].latency <= write->latency) {
            cover(cells, &home, 1, i);
            cover(cells, whole->subs, whole->sub_count, i);
            cover(cells, whole->supers, write->clears ? whole->super_count : 0, i);
        }
    }
    return merging;
}

static void note_writes(rename_cells *cells, const cw_desc *desc, uint64_t number,
                        uint64_t *history) {
    cw_rename_cells_play(cells, desc);
    for (size_t i = 0; i < cells->touched.count; i++) {
        cw_reg reg = cells->touched.at[i];
        uint64_t state = history[reg] ^ (number << 8 | cells->writer[reg]);
        history[reg] = cw_random(&state);
    }
}

static void note_write(rename_cells *cells, cw_reg reg, bool clears, uint64_t *history) {
    cw_write any = {.reg = reg, .clears = clears};
    note_writes(cells, &(cw_desc){.writes = &any, .write_count = 1}, 2U * reg + clears, history);
}

/* Two registers can share a cell if the same writes reach both, which a hash of those tells. */
static void share_cells(rename_cells *cells) {
    const cw_core *core = cells->core;
    uint64_t *history = CW_NEW(core->arena, uint64_t, core->isa->register_count);
    for (size_t i = 0; core->stream.closed && i < core->descs.count; i++) {
        note_writes(cells, core->descs.at[i], i, history);
    }
    for (size_t i = 2; !core->stream.closed && i < 2 * core->isa->register_count; i++) {
        note_write(cells, (cw_reg)(i / 2), i % 2, history);
    }
    for (size_t i = 0; cells->window && i < CW_WINDOW; i++) {
        history[cells->window->places[i]] =
            cells->window->places[i]; /* a save or restore fills it */
    }
    cw_map known = {0};
    for (size_t reg = 0; reg < core->isa->register_count; reg++) {
        if (history[reg]) {
            void **first = cw_map_put(core->arena, &known, &history[reg], sizeof history[reg]);
            cells->of_register[reg] = *first ? *(uint16_t *)*first : (uint16_t)known.count;
            *first = &cells->of_register[reg];
        }
    }
    cells->count = known.count + 1;
}

/* Programs mostly write a whole register, or the largest part of one while clearing the rest. */
static void note_usual_writes(rename_cells *cells, const cw_register_class *class,
                              uint64_t *history) {
    const cw_register *registers = cells->core->isa->registers;
    for (const cw_reg *reg = class->members; reg < class->members + class->count; reg++) {
        cw_reg largest = 0;
        for (size_t i = 0; i < registers[*reg].sub_count; i++) {
            cw_reg sub = registers[*reg].subs[i];
            largest =
                !largest || registers[sub].sub_count > registers[largest].sub_count ? sub : largest;
        }
        note_write(cells, *reg, true, history);
        note_write(cells, largest ? largest : *reg, true, history);
    }
}

static void join_family(rename_cells *cells, cell_family *head, uint32_t cell) {
    cells->families[cell].head = (uint32_t)(head - cells->families);
    cells->families[cell].next = head->first;
    head->first = cell;
}

/* Any grouping would be correct. This one has the usual writes fill whole families. */
static void form_families(rename_cells *cells) {
    const cw_isa *isa = cells->core->isa;
    uint64_t *history = CW_NEW(cells->core->arena, uint64_t, isa->register_count);
    for (const cw_register_class *class = isa->classes; class < isa->classes + isa->class_count;
         class ++) {
        if (strcmp(class->name, "int") == 0 || strcmp(class->name, "fp") == 0) {
            note_usual_writes(cells, class, history);
        }
    }
    cw_map known = {0};
    for (size_t reg = 0; reg < isa->register_count && cells->count < UINT16_MAX; reg++) {
        cell_family *own = &cells->families[cells->of_register[reg]];
        if (!history[reg] || !cells->of_register[reg] || own->head != cells->of_register[reg]) {
            continue;
        }
        void **first = cw_map_put(cells->core->arena, &known, &history[reg], sizeof history[reg]);
        const cell_family *other = *first = *first ? *first : own;
        if (other == own) {
            continue;
        }
        if (&cells->families[other->head] == other) {
            join_family(cells, &cells->families[cells->count++], other->head);
        }
        join_family(cells, &cells->families[other->head], own->head);
    }
}

void cw_rename_cells_init(rename_cells *cells, cw_core *core) {
    size_t registers = core->isa->register_count;
    *cells = (rename_cells){.core = core,
                            .of_register = CW_NEW(core->arena, uint16_t, registers),
                            .window = cw_window_of(core),
                            .writer = CW_NEW(core->arena, uint8_t, registers)};
    share_cells(cells);
    cells->families = CW_NEW(core->arena, cell_family, 2 * cells->count);
    for (uint32_t cell = 0; cell < 2 * cells->count; cell++) {
        cells->families[cell].head = cell;
    }
    if (cells->window) {
        for (size_t i = 0; i < CW_WINDOW; i++) {
            cells->window->places[i] = cells->of_register[cells->window->places[i]];
        }
        cells->window->hidden = cells->count;
        cells->count += CW_WINDOW_HIDDEN;
    } else if (!core->stream.closed || core->descs.count > FEW_DESCRIPTIONS) {
        form_families(cells);
    }
}
