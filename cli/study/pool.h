/* Numbered tasks, run in worker processes so that one that crashes takes no other with it. */
#ifndef CLI_STUDY_POOL_H
#define CLI_STUDY_POOL_H

#include "cli/common/context.h"

enum { POOL_CRASHED = -1 };

typedef struct pool_plan {
    size_t count, workers;
    void *context;
    /* In a worker: prints the answer and returns 0, or prints an error and returns its status. */
    int (*work)(void *context, size_t task, FILE *out);
    /* In the caller, once for each task and in any order. False stops the pool. */
    bool (*take)(void *context, size_t task, int status, const char *text);
    size_t done_before; /* for the progress bar */
    const char *doing;  /* shown instead of the bar, if not NULL */
} pool_plan;

/* False, with cli->error filled in by it or by `take`, if it stopped early. */
bool pool_run(cli_context *cli, const pool_plan *plan);

/* The processors that this process may use. */
size_t pool_processors(void);

#endif
