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
    size_t cell; /* the head, if it fills a whole family */
} cell_write;

enum { KNOWN_ADVANCES = 16 };

/* What few reads need. */
typedef struct read_details {
    cw_read advanced;      /* only its advances and skip */
    const uint16_t *parts; /* up to 0: the cells to gather while the family is split */
    /* A cache of cw_advance_of, by the low bits of the write's id, as the list can be long. */
    struct {
        uint16_t id, cycles;
    } known[KNOWN_ADVANCES];
} read_details;

typedef enum read_kind {
    PLAIN_READ,
    ADVANCED_READ, /* its advance depends on the write, and is never negative */
    CAREFUL_READ,  /* it has a skip, or an earlier entry is for the same operand */
    LATE_READ      /* it may depend on a producer that has retired */
} read_kind;

typedef struct cell_read {
    read_details *details;
    uint16_t cell;  /* a head */
    uint16_t slack; /* a constant advance, or how much of an earlier write a partial one overlaps */
    uint8_t operand;
    bool partial;
    uint16_t kind;
} cell_read;

/* The registers, within one word of a bit set, that a write makes zero or not. */
typedef struct zero_write {
    uint64_t registers;
    uint32_t word;
    uint16_t write, zero;
} zero_write;

typedef union plan_entry {
    cell_read read;
    cell_write write;
    zero_write zero;
} plan_entry;

/* The annex of an instruction holds this many dependencies. */
enum { USUAL_DEPS = 3 };

/* Equal plans are one. The entries are its reads, its writes, its zeros (none if no move will ask),
 * and then the reads of the operation that follows a load. */
typedef struct rename_plan {
    const cw_register_file *move_file; /* that may eliminate it, if any */
    uint32_t reads, writes, zeros, later;
    bool splits;  /* some of its writes are not to heads */
    bool unusual; /* that, or it is a move, moves a window, or has later or many reads */
    plan_entry entries[];
} rename_plan;

typedef struct rename_planner {
    cw_core *core;
    bool in_order;
    bool tracks_zeros;
    rename_cells cells;
    CW_LIST(plan_entry) entries; /* a draft */
    CW_LIST(uint64_t) whole;     /* and the plan around it */
    CW_LIST(cell_write) writes;
    CW_LIST(uint16_t) read_cells, parts;
} rename_planner;

void cw_rename_planner_init(rename_planner *planner, cw_core *core, bool in_order);
rename_plan *cw_rename_plan(rename_planner *planner, const cw_desc *desc);

#endif
