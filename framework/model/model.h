/* The insides of a model and its cores. */
#ifndef FRAMEWORK_MODEL_MODEL_H
#define FRAMEWORK_MODEL_MODEL_H

#include "framework/kernel/queue.h"

#include <corewire/model.h>

typedef CW_LIST(cw_component *) cw_components;

struct cw_core_rest {
    cw_components amenders, learners;
    cw_isa isa; /* the input's, once registers have been added to it */
    CW_LIST(cw_register) registers;
    CW_LIST(cw_home) homes;
    cw_map interned;
    cw_arena *shared; /* what `interned` leads to, kept close together */
    cw_component *driver;
    bool wants_input, owns_input, done;
    uint64_t read;      /* records handed out, after the skipped ones */
    uint64_t warmed;    /* instructions that the results leave out */
    size_t annexes;     /* their bytes, for each instruction */
    size_t wire_cycles; /* the latencies of the wires into it, summed */
};

struct cw_model {
    cw_kernel *kernel;
    cw_arena *arena;
    const cw_design *design;
    cw_error *error;
    void *context;
    cw_core *cores;
    cw_component **by_part; /* NULL for a policy's section */
    cw_components components, samplers;
    cw_components leaving; /* they have hung up in this cycle */
    cw_link *links;        /* one for each wire that is not muted */
    cw_state state;
    bool drained;
    size_t drivers, running; /* cores that have a driver, and those not yet done */
    uint64_t warmup;         /* instructions; 0 once it is over */
    cw_cycle origin;         /* the first cycle that counts */
    cw_cycle end;            /* as of the last pause: every cycle before it has been simulated */
    cw_cycle next_check;     /* of the warm-up and the watchdog */
};

/* The run ends with the present cycle. */
static inline void cw_model_fail(cw_model *model) {
    model->state = CW_FAILED;
    cw_kernel_pause(model->kernel, 0);
}

/* Makes and inits the component of a part, and its policies. NULL on an error. */
cw_component *cw_component_new(cw_model *model, const cw_part *part);
/* Sorts the register files and works out each register's home in core->isa, if there is one. */
bool cw_core_find_homes(cw_core *core, cw_error *error);
void cw_core_make_ring(cw_core *core);
/* Wires the components and starts them. */
bool cw_model_connect(cw_model *model, bool start);
/* Between cycles, cuts the taps of those that are leaving. */
void cw_model_cut_taps(cw_model *model);
/* Fails the run with a report of who holds what. */
void cw_model_stuck(cw_model *model, const char *why);
void cw_model_report_fault(cw_model *model);

#endif
