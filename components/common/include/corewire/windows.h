/* SPARC's `save` and `restore` give registers other names: a caller's %o0 is its callee's %i0.
 * Whoever keeps a table by register follows them with these. */
#ifndef COREWIRE_WINDOWS_H
#define COREWIRE_WINDOWS_H

#include <corewire/core.h>

CW_BEGIN_DECLS

enum {
    CW_MOVES_WINDOW = CW_WINDOW_SAVE | CW_WINDOW_RESTORE,
    CW_WINDOW_PART = 12, /* eight registers, and their four pairs */
    CW_WINDOW = 3 * CW_WINDOW_PART,
    /* A table ends with this many entries, which hold the nearest callers' registers. */
    CW_WINDOW_HIDDEN = 2 * CW_WINDOW_PART * 16
};

typedef struct cw_register_window {
    uint16_t places[CW_WINDOW]; /* in the table: the outs, the locals, then the ins */
    size_t hidden;              /* where its hidden entries start */
} cw_register_window;

/* The window for a table by register, or NULL if the instruction set has none. */
cw_register_window *cw_window_of(const cw_core *core);
/* Moves the table's entries as `desc`, which has CW_MOVES_WINDOW, does between reading its sources
 * and writing its result. Registers that come from nowhere get zeros. */
void cw_window_move(const cw_register_window *window, const cw_desc *desc, void *table,
                    size_t entry_size);

CW_END_DECLS
#endif
