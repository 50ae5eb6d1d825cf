/* A study runs every point (a variant of a core) on every window (a stretch of an input). Sweeps,
 * comparisons and the sensitivity view are studies. */
#ifndef CLI_STUDY_STUDY_H
#define CLI_STUDY_STUDY_H

#include "cli/study/journal.h"
#include "cli/study/pool.h"

enum { STUDY_MOST_RUNS = 1000000 };

typedef struct study_point {
    const char *core;
    cw_words sets;  /* "SECTION.KEY=VALUE", after those of the study */
    cw_where where; /* the line that asked for it, if any */
} study_point;

typedef struct study_window {
    cw_request request; /* with no path if the cores name their own inputs */
    size_t region;
    const char *name;
    const char *workload; /* windows of one workload are averaged by weight */
    double weight;
    cw_where where;
} study_window;

typedef struct study {
    cli_context *cli;
    cw_overrides overrides;
    CW_LIST(study_point) points;
    CW_LIST(study_window) windows;
    uint64_t workers;
    bool lenient; /* a point that is refused, or a run that fails, is left out without a word */
    /* Where results outlast this process; NULL if they need not. */
    const char *folder;
    bool task; /* this is a Slurm task, whose submitter has recorded the inputs */

    bool submitted; /* to Slurm, whose logs are in the folder */
    journal journal;
    digest_cache files;
    digest simulator;
    digest *keys;          /* by run */
    const char **failures; /* by run */
    size_t failure_count;
} study;

typedef CW_LIST(size_t) study_runs;

static inline size_t study_run_count(const study *self) {
    return self->points.count * self->windows.count;
}

/* Runs go by window, so that a worker seldom changes its input. */
static inline size_t study_run_at(const study *self, size_t point, size_t window) {
    return window * self->points.count + point;
}

/* ---- inputs.c ---- */

study_window *study_add_window(study *self, const cw_request *request);
/* A pipe, a device or an open descriptor, as against a file that other processes can open. */
bool study_names_stream(const char *path);
/* Records a program and copies a pipe, so that every window can be read again and again. */
bool study_keep_inputs(study *self);
/* Opens each input, and gives every region of it a window. */
bool study_find_regions(study *self);

/* ---- study.c, in the order of use ---- */

/* Opens the journal: FOLDER/NAME, or a temporary one. */
bool study_open(study *self, const char *name);
/* Makes room for the runs, once points and windows are final. */
bool study_plan(study *self);
/* Checks every point, and works out the key of each run. */
bool study_check(study *self);
/* The runs with neither a result nor a failure. */
study_runs study_pending(const study *self);
bool study_run(study *self, study_runs runs);
/* All of the above, with a temporary journal. */
bool study_run_all(study *self);
json_t *study_result(const study *self, size_t point, size_t window); /* new, or NULL */
void study_close(study *self);

/* Notes and reports that a run gave no result. */
void study_fail(study *self, size_t run, const char *text);
cw_design *study_load(const study *self, size_t point, cw_error *error);

#endif
