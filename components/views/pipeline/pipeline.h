/* The pipeline view: pipeline.c follows each instruction, rows.c keeps the JSON of those that are
 * over, and kanata.c writes a log of them. */
#ifndef VIEWS_PIPELINE_H
#define VIEWS_PIPELINE_H

#include <corewire/json.h>
#include <corewire/kanata.h>
#include <corewire/waits.h>

#pragma GCC visibility push(hidden)

typedef enum step { FETCHED, DISPATCHED, READY, ISSUED, COMPLETED, ENDED, STEPS } step;

enum { NOBODY = -1 };

typedef struct wait {
    uint64_t reason, cycles;
    int64_t culprit; /* a life's number, or NOBODY */
} wait;

/* One attempt at an instruction; a flush starts another. */
typedef struct life {
    uint64_t tag; /* 0 before the first */
    uint64_t number, seq, code, logged_as;
    cw_cycle at[STEPS];
    CW_LIST(uint64_t) producers;
    wait waits[CW_MAX_WAITS];
    unsigned wait_count;
    bool flushed;
} life;

typedef enum passed {
    PASS_STALLED,
    PASS_DISPATCHED,
    PASS_ORDERED,
    PASS_READY,
    PASS_GRANTED,
    PASS_COMPLETED,
    PASS_RETIRED,
    PASSES
} passed;

typedef enum row_form { ROWS_ARRAYS, ROWS_TEXT, ROWS_NONE } row_form;

/* Texts stand once, in lists that the rows refer to by number. */
typedef struct row_set {
    json_t *rows, *code, *reasons;
    cw_map code_numbers, reason_numbers;
    char *draft;
    size_t draft_room;
} row_set;

typedef struct pipeline {
    cw_waits waits;
    uint64_t first;
    unsigned count, rows;

    const cw_port *waits_ports[PASSES];
    uint64_t first_seq, newest_seq, begun;
    life *lives; /* by place in the ring */
    row_set kept;
    cw_kanata *log;
    unsigned thread; /* in the log */
    uint64_t busy[CW_MAX_INSTANCES], stalled[CW_MAX_POOLS];
} pipeline;

/* ---- rows.c ---- */

/* Their places in `code` and `reasons`. */
uint64_t rows_code(pipeline *self, const cw_instr *instr);
uint64_t rows_reason(pipeline *self, const cw_wait *waited);
/* Makes or replaces the row of a life. */
void rows_keep(pipeline *self, const life *it);
json_t *rows_json(void *state);

/* ---- kanata.c ---- */

void kanata_begin(const pipeline *view, life *it);
void kanata_step(const pipeline *view, const life *it, step reached);
void kanata_depend(const pipeline *view, const life *it, const life *producer);
void kanata_waits(const pipeline *view, const life *it);

#pragma GCC visibility pop
#endif
