/* What renaming a static instruction comes to, worked out once. */
#ifndef COMPONENTS_BACKEND_RENAME_PLAN_H
#define COMPONENTS_BACKEND_RENAME_PLAN_H

#include "cells.h"

/* The facts of a write that its readers need. */
typedef struct written {
    uint16_t latency, whole_latency, id;
    uint8_t index;
    bool late;
} written;

typedef struct cell_write {
    written facts;
    uint32_t cell; /* the head, if it fills a whole family */
} cell_write;

/* What few reads need. */
typedef struct read_details {
    cw_read advanced;      /* only its advances and skip */
    const uint16_t *parts; /* up to 0: the cells to gather while the family is split */
} read_details;

typedef struct cell_read {
    const read_details *details;
    uint16_t cell;  /* a head */
    uint16_t slack; /* a constant advance, or how much of an earlier write a partial one overlaps */
    uint8_t operand;
    bool partial;
    bool looks_back; /* it may depend on a producer that has retired */
    bool careful;    /* it has advances or a skip, or an earlier entry is for the same operand */
} cell_read;

/* The registers, within one word of a bit set, that a write makes zero or not. */
typedef struct zero_write {
    uint64_t registers;
    uint32_t word;
    uint16_t write, zero;
} zero_write;

typedef struct rename_plan {
    cell_read *reads, *reads_end;
    cell_write *writes, *writes_end;
    zero_write *zeros, *zeros_end; /* none if no move will ask */
    uint16_t most_deps;
    bool splits;          /* some of `writes` are not to heads */
    bool unusual;         /* it splits, has one of the next two, or moves a window */
    cell_read *later_end; /* from reads_end: operands of the operation that follows a load */
    const cw_register_file *move_file; /* that may eliminate it, if any */
} rename_plan;

typedef struct rename_planner {
    cw_core *core;
    bool in_order;
    bool tracks_zeros;
    rename_cells cells;
    CW_LIST(cell_read) reads; /* drafts */
    CW_LIST(cell_write) writes;
    CW_LIST(zero_write) zeros;
    CW_LIST(uint16_t) read_cells, parts;
    size_t dep_count;
} rename_planner;

void cw_rename_planner_init(rename_planner *planner, cw_core *core, bool in_order);
void cw_rename_plan(rename_planner *planner, const cw_desc *desc, rename_plan *plan);

#endif
