/* Litmus tests on the pipeline. Each thread feeds a core of its own, and a referee starts them
 * together, run after run, in one model. Runs use the same addresses, so each finds the caches as
 * the last one left them; a write of an earlier run stands for the initial value. */
#ifndef COMPONENTS_LITMUS_TIMED_H
#define COMPONENTS_LITMUS_TIMED_H

#include "outcome.h"

#include <corewire/values.h>

/* The context of the model. */
typedef struct litmus_job {
    litmus_outcome *outcome;
    uint64_t runs, seed;
    bool explain;
} litmus_job;

typedef enum litmus_stage {
    LITMUS_DISPATCHED,
    LITMUS_ISSUED,
    LITMUS_PERFORMED,
    LITMUS_COMPLETED,
    LITMUS_LEFT, /* retired or squashed */
    LITMUS_STAGES
} litmus_stage;

/* One execution of an instruction. */
typedef struct litmus_event {
    const litmus_instr *instr;
    cw_cycle at[LITMUS_STAGES]; /* 0 if it never got there */
    uint64_t address, loaded;
    const cw_datum *read;  /* NULL for the initial value */
    const cw_datum *write; /* NULL unless it wrote */
    bool forwarded, squashed;
} litmus_event;

/* A write's `operand` is its run, from 1, times LITMUS_MAX_THREADS, plus its thread. */
static inline uint64_t litmus_run_of(const cw_datum *write) {
    return write->operand / LITMUS_MAX_THREADS;
}

/* A thread has finished a run; `data` is a litmus_report, which lasts until its next run. */
extern const cw_msg_type litmus_report_msg;
typedef struct litmus_report {
    unsigned thread;
    uint64_t registers[LITMUS_REGISTERS];
    CW_LIST(litmus_event) events; /* in the order of leaving the pipeline */
} litmus_report;

/* ---- describe.c ---- */

const cw_isa *litmus_registers(cw_arena *arena);
/* An instruction as the pipeline sees it, ready for cw_desc_finish. */
cw_desc *litmus_describe(cw_core *core, const litmus_test *test, const litmus_instr *instr);

/* ---- timeline.c ---- */

/* Fills in the outcome's witness and timeline from a run that began in cycle `start`. */
void litmus_keep_run(litmus_outcome *outcome, const litmus_report *const *reports, cw_cycle start);

/* ---- timed.c ---- */

/* The machines for tests of each number of threads, loaded when first needed. */
typedef struct litmus_rig {
    cw_registry *registry;
    cw_arena *arena;
    cw_words sets; /* "SECTION.KEY=VALUE"; a section of a core stands for that of every core */
    cw_design *designs[LITMUS_MAX_THREADS + 1];
} litmus_rig;

/* Checks the settings, by loading the machine for that many threads. */
bool litmus_rig_load(litmus_rig *rig, size_t threads, cw_error *error);
void litmus_rig_free(litmus_rig *rig);
/* Counts the final states of job.runs runs in job.outcome, which has its test and arena. */
bool litmus_time(litmus_rig *rig, litmus_job job, cw_error *error);

#endif
