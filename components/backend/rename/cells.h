/* The layout of rename's map.
 *
 * The map has a cell for each register, whole or part: a write fills the cells of its home and of
 * the registers within it, and a read gathers those of its own. Registers that are always written
 * together, by this input or by any, share one cell.
 *
 * The parts of a register are seldom written alone, so their cells form a family with one more cell
 * at its head. That holds the value of them all, until a write to only some splits the family. */
#ifndef COMPONENTS_BACKEND_RENAME_CELLS_H
#define COMPONENTS_BACKEND_RENAME_CELLS_H

#include <corewire/windows.h>

typedef struct cell_family {
    uint32_t head;        /* of the family that this cell is in; itself, if it is alone */
    uint32_t first, next; /* a head's members, as a list that ends with 0 */
} cell_family;

typedef struct rename_cells {
    cw_core *core;
    uint16_t *of_register; /* never the head of several; cell 0 is never written */
    cell_family *families; /* by cell */
    size_t count;
    cw_register_window *window; /* among the cells, if the registers have one */

    /* What cw_rename_cells_play found. */
    uint8_t *writer; /* by register: one more than the write that ends up there */
    CW_LIST(cw_reg) touched;
} rename_cells;

void cw_rename_cells_init(rename_cells *cells, cw_core *core);
/* Finds the write that each register ends up with. Returns the first 64 writes, as bits, that
 * merge into what an older instruction wrote. */
uint64_t cw_rename_cells_play(rename_cells *cells, const cw_desc *desc);

#endif
