/* The registers of a trace, and one shared description for each cw_trace_op that it holds. */
#ifndef SOURCES_TRACES_SHAPES_H
#define SOURCES_TRACES_SHAPES_H

#include <corewire/core.h>
#include <corewire/trace.h>

#include <string.h>

struct cw_trace_shapes {
    cw_core *core;
    cw_map all;
    /* By address: an instruction nearly always has the shape that it had last time. */
    struct recent_shape {
        cw_trace_op op;
        const cw_desc *desc;
    } recent[4096];
};

const cw_isa *trace_isa(const cw_trace_hooks *hooks, cw_arena *arena);

/* NULL if the core has no timing for it. */
static inline const cw_desc *shape_of(cw_trace_shapes *table, const cw_trace_op *op, uint64_t pc,
                                      cw_error *error) {
    struct recent_shape *recent = &table->recent[(pc ^ pc >> 12) % CW_COUNT(table->recent)];
    if (CW_UNLIKELY(!recent->desc || memcmp(&recent->op, op, sizeof *op) != 0)) {
        *recent = (struct recent_shape){*op, cw_trace_describe(table, op, error)};
    }
    return recent->desc;
}

#endif
