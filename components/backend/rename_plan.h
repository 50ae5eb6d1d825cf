/* What renaming a static instruction comes to, worked out once.
 *
 * The map has a cell for each register, whole or part: a write fills the cells of its home and of
 * the registers within it, and a read gathers those of its own. Registers that are always written
 * together, by this input or by any, share one cell. */
#ifndef COMPONENTS_BACKEND_RENAME_PLAN_H
#define COMPONENTS_BACKEND_RENAME_PLAN_H

#include <corewire/windows.h>

/* The facts of a write that its readers need. */
typedef struct written {
    uint16_t latency, whole_latency, id;
    uint8_t index;
    bool late;
} written;

typedef struct cell_write {
    written facts;
    uint32_t cell;
} cell_write;

typedef struct cell_read {
    const cw_read *advanced; /* NULL unless the read has advances or a skip */
    uint16_t cell;
    uint16_t slack; /* of a partial write: how much of the earlier write it can overlap */
    uint8_t operand;
    bool partial;
    bool again; /* an earlier entry is for the same operand */
    bool padding;
} cell_read;

/* The registers, within one word of a bit set, that a write makes zero or not. */
typedef struct zero_write {
    uint64_t registers;
    uint32_t word;
    uint16_t write, zero;
} zero_write;

typedef struct rename_plan {
    cell_read *reads, *reads_end;
    cell_read *later_end; /* from reads_end: operands of the operation that follows a load */
    cell_write *writes, *writes_end;
    const cw_register_file *move_file; /* that may eliminate it, if any */
    zero_write *zeros, *zeros_end;     /* none if no move will ask */
} rename_plan;

typedef struct rename_planner {
    cw_core *core;
    bool in_order;
    bool tracks_zeros;
    uint16_t *cell_of; /* by register; cell 0 is never written */
    size_t cell_count;
    cw_window *window; /* among the cells, if the registers have one */
    uint8_t *writer;   /* scratch, by register: one more than the write that ends up there */
    CW_LIST(cw_reg) touched;
    void *scratch; /* where an array of the plan is drafted */
    size_t scratch_size;
} rename_planner;

void cw_rename_planner_init(rename_planner *planner, cw_core *core, bool in_order);
void cw_rename_plan(rename_planner *planner, const cw_desc *desc, rename_plan *plan);

#endif
