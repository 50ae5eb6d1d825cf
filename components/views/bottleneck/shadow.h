/* An observer's copy of an out-of-order back end: which instructions are waiting (for something to
 * issue), pending (on a delay that has begun) or ready, and which units are free. The real stages
 * never scan their instructions, so they cannot say what holds each back in a given cycle.
 *
 * Events are logged as they come, in any order, and replayed once their cycle is over. */
#ifndef VIEWS_BOTTLENECK_SHADOW_H
#define VIEWS_BOTTLENECK_SHADOW_H

#include "findings.h"

#include <corewire/memory_order.h>
#include <corewire/units.h>

typedef enum shadow_stage { WAITING, PENDING, READY, ISSUED } shadow_stage;

/* What last postponed an instruction, and by how much. */
typedef struct culprit {
    uint32_t row, cycles;
} culprit;

typedef struct memory_set memory_set;

/* The annex of an instruction. */
typedef struct shadow_instr {
    const cw_unit_plan *plan;
    uint64_t blocking; /* the units that it last found busy */
    int64_t rank;      /* the lowest ready one issues first */
    uint32_t unit_points, register_points, memory_points;
    uint32_t place; /* in the list of its stage */
    uint8_t stage;
    bool moving, careful;
    bool late; /* an operand comes from a load whose latency is not known yet */
    cw_reg critical_register;
    uint32_t row;
    const cw_instr *instr;
    cw_cycle dispatched, issued, operands_due;
    uint64_t issue_order;
    uint64_t tag, ready_tag, order_tag; /* the instruction's, once that event has come */
    culprit critical;
    memory_set *set;
    struct shadow_instr *watchers, *next_watcher, *next_member;
    cw_order order;
} shadow_instr;

typedef struct memory_edge {
    memory_set *to;
    struct memory_edge *next;
    bool data;
} memory_edge;

struct memory_set {
    uint64_t number, flushes;
    shadow_instr *members;
    memory_edge *successors, edges[CW_MAX_ORDER_EDGES];
    unsigned unissued, unissued_before; /* members, and predecessors */
    cw_cycle finishes;                  /* as far as its members have issued */
    uint32_t slowest;                   /* the row of the member that finishes then */
    cw_cycle released;                  /* by the data predecessors that have issued */
    culprit critical;
    cw_cycle critical_since;
};

typedef struct shadow_list {
    shadow_instr **at;
    uint32_t count;
} shadow_list;

typedef struct logged_grant {
    shadow_instr *taker; /* NULL once flushed */
    uint64_t tag;
    cw_grants grants;
} logged_grant;

typedef struct shadow {
    bottleneck_findings *found;
    const cw_core *core;
    size_t annex;
    memory_set *sets;
    shadow_list lists[ISSUED], batch, readied;
    unsigned careful_ready; /* those whose busy mask may shrink as units are taken */
    unsigned width;
    cw_cycle now;
    uint64_t busy; /* what any check of this cycle found */
    uint64_t issues, last_seq;
    bool closed;          /* the last instruction has issued */
    uint64_t queue_stall; /* one more than the `seq` that finds a queue full, or 0 */
    int64_t growth;       /* micro-ops dispatched in this cycle, less those issued */

    uint64_t renamed, renamed_end; /* in this cycle, by `seq` */
    CW_LIST(logged_grant) granted;
    cw_units units;
} shadow;

static inline shadow_instr *shadow_of(const shadow *self, const cw_instr *instr) {
    return (shadow_instr *)((char *)(uintptr_t)instr + self->annex);
}

void shadow_start(shadow *self);
/* Replays this cycle, and goes on through the idle ones after it. */
void shadow_replay(shadow *self, uint64_t cycles);
void shadow_flush(shadow *self, uint64_t first);

#endif
