/* When a read needs a write, and what a write costs in physical registers. */
#ifndef COREWIRE_RENAMING_H
#define COREWIRE_RENAMING_H

#include <corewire/core.h>

CW_BEGIN_DECLS

/* The cycles after its issue at which a reader needs the value of a write with that id. */
static inline int cw_advance_of(const cw_read *read, unsigned write_id) {
    for (size_t i = 0; i < read->advance_count; i++) {
        if (!read->advances[i].write_id || read->advances[i].write_id == write_id) {
            return read->advances[i].cycles;
        }
    }
    return 0;
}

/* It merges into the rest of its home, and so shares that register. */
static inline bool cw_write_is_partial(const cw_core *core, const cw_write *write) {
    return !write->clears && core->homes[write->reg].reg != write->reg;
}

typedef struct cw_mappings {
    unsigned need; /* what must be free: zero and partial writes count here */
    unsigned take; /* what is held until retirement, unless the instruction is eliminated */
} cw_mappings;

/* In one register file, or with NULL in all. */
static inline cw_mappings cw_mappings_of(const cw_core *core, const cw_desc *desc,
                                         const cw_register_file *file) {
    cw_mappings mappings = {0, 0};
    for (const cw_write *write = desc->writes; write < desc->writes + desc->write_count; write++) {
        const cw_home *home = &core->homes[write->reg];
        if (!file || home->file == file) {
            mappings.need += home->cost;
            mappings.take += write->zero || cw_write_is_partial(core, write) ? 0U : home->cost;
        }
    }
    return mappings;
}

CW_END_DECLS
#endif
