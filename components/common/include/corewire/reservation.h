/* Reservation tables, and how often a pipeline that has one can be started. */
#ifndef COREWIRE_RESERVATION_H
#define COREWIRE_RESERVATION_H

#include <corewire/ini.h>

CW_BEGIN_DECLS

enum { CW_TABLE_COLUMNS = 64, CW_TABLE_ROWS = 256, CW_TABLE_STATES = 1 << 20 };

typedef struct cw_table_row {
    const char *name;
    uint64_t marks; /* bit t: the stage is busy t cycles after a start */
} cw_table_row;

typedef struct cw_table {
    CW_LIST(cw_table_row) rows;
    unsigned columns;
    /* Bit i: no second start i cycles after a first. Bit 0 is set. A state of the pipeline is a
     * mask of the same kind, and this is the first. */
    uint64_t collisions;
    unsigned lower_bound, upper_bound; /* of the minimal average latency */
    cw_where where;
} cw_table;

/* Every key of the section but `type`, `unit` and `schedule` is a row, such as "x..x". */
bool cw_table_read(cw_table *table, const cw_section *section, cw_arena *arena, cw_error *error);

/* The state just after a start that comes `latency` cycles after the one that led to `state`. */
static inline uint64_t cw_table_next(const cw_table *table, uint64_t state, unsigned latency) {
    return (latency < 64 ? state >> latency : 0) | table->collisions;
}

/* Latencies from start to start that can repeat for ever. */
typedef struct cw_latency_cycle {
    CW_LIST(unsigned) latencies;
    uint64_t period; /* their sum */
} cw_latency_cycle;

static inline double cw_average_latency(const cw_latency_cycle *cycle) {
    return (double)cycle->period / (double)cycle->latencies.count;
}

typedef struct cw_table_schedules {
    cw_latency_cycle best;
    CW_LIST(cw_latency_cycle) greedy; /* first the one that an idle pipeline falls into */
    bool more_greedy;                 /* there are, or may be, others than these */
} cw_table_schedules;

/* Fails if that takes more than CW_TABLE_STATES states. */
bool cw_table_schedule(const cw_table *table, cw_table_schedules *found, cw_arena *arena,
                       cw_error *error);

typedef struct cw_table_delay {
    size_t row;
    unsigned column; /* of the mark, from 0 */
    unsigned cycles; /* by which it is held back, and every later column with it */
} cw_table_delay;

typedef struct cw_delayed_table {
    CW_LIST(cw_table_delay) delays;
    char **rows; /* as text */
} cw_delayed_table;

/* Inserts delays until a start every `lower_bound` cycles has no collision. */
cw_delayed_table cw_table_insert_delays(const cw_table *table, cw_arena *arena);

CW_END_DECLS
#endif
