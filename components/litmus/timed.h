/* Litmus tests on the pipeline: the machine that runs them, and the states that it reaches. */
#ifndef COMPONENTS_LITMUS_TIMED_H
#define COMPONENTS_LITMUS_TIMED_H

#include "outcome.h"

/* ---- timeline.c ---- */

/* Fills in the outcome's witness and timeline from a run that began in cycle `start`. */
void litmus_keep_run(litmus_outcome *outcome, const cw_litmus_report *const *reports,
                     cw_cycle start);

/* ---- timed.c ---- */

/* The machines for tests of each number of threads, loaded when first needed. */
typedef struct litmus_rig {
    cw_registry *registry;
    cw_arena *arena;
    cw_words sets; /* "SECTION.KEY=VALUE"; a section of a core stands for that of every core */
    cw_design *designs[CW_LITMUS_MAX_THREADS + 1];
} litmus_rig;

/* Checks the settings, by loading the machine for that many threads. */
bool litmus_rig_load(litmus_rig *rig, size_t threads, cw_error *error);
void litmus_rig_free(litmus_rig *rig);
/* Counts the final states of `runs` runs in `outcome`, which has its test and arena. To `explain`
 * is to keep the first run that reaches the condition. */
bool litmus_time(litmus_rig *rig, litmus_outcome *outcome, uint64_t runs, uint64_t seed,
                 bool explain, cw_error *error);

#endif
