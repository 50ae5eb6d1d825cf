/* What `corewire sweep` adds to a study: points from lists and files, and a table of results. */
#ifndef CLI_SWEEP_SWEEP_H
#define CLI_SWEEP_SWEEP_H

#include "cli/study/study.h"

enum { SWEEP_MOST_PLOTTED = 50000 }; /* runs in an HTML page */

typedef struct sweep {
    study study;
    cw_words vary;
    const char *points_file, *manifest, *baseline;
    uint64_t sample, seed;

    cw_words keys;
    /* For each point but the baseline, which comes last, a value for each key; "" is the core's. */
    CW_LIST(const char **) values;
} sweep;

bool sweep_add_points(sweep *self, const char *core);
/* `defaults` stand for whatever a row leaves empty. */
bool sweep_read_manifest(sweep *self, const cw_request *defaults);

/* Writes CSV or JSON Lines. If `plot` is not NULL, it gets "keys", "columns" and "rows". */
void sweep_write(const sweep *self, bool json, FILE *out, json_t *plot);

/* ---- rows.c, for results.c ---- */

/* The rows of one point, as they stand in JSON Lines. `baselines` has the baseline's cycles per
 * instruction in each window, or is NULL. */
json_t *sweep_rows(const sweep *self, size_t point, const double *baselines);
double *sweep_baselines(const sweep *self);

#endif
