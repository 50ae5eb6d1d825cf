/* One run of a design on one input. Models share nothing, so a process can hold several. */
#ifndef COREWIRE_MODEL_H
#define COREWIRE_MODEL_H

#include <corewire/design.h>

CW_BEGIN_DECLS

/* If no core needs `input`, it may be NULL, or hold nothing but the `request` for their own.
 * `context` is for components that a program adds itself; see cw_model_context. `error` must
 * outlive the model, which reports into it. */
cw_model *cw_model_new(const cw_design *design, cw_input *input, size_t region, void *context,
                       cw_error *error);
void cw_model_free(cw_model *model); /* accepts NULL */
/* Makes every check of cw_model_new that needs no input. */
bool cw_design_check(const cw_design *design, cw_error *error);

typedef enum cw_state { CW_RUNNING, CW_FINISHED, CW_FAILED } cw_state;

/* Simulates at most that many cycles in which something happens. A run that is stuck fails, and
 * the error says who holds what. */
cw_state cw_model_step(cw_model *model, uint64_t active_cycles);
static inline bool cw_model_run(cw_model *model) {
    return cw_model_step(model, UINT64_MAX) == CW_FINISHED;
}

/* It failed only in its input's `finish` hook, so its results stand. */
bool cw_model_drained(const cw_model *model);

/* Both leave out the warm-up, and may be read part-way. */
uint64_t cw_model_cycles(const cw_model *model);
uint64_t cw_model_instructions(const cw_model *model);
uint64_t cw_core_instructions(const cw_core *core); /* its share of them */
/* The first cycle after the warm-up. */
cw_cycle cw_model_origin(const cw_model *model);

const cw_design *cw_model_design(const cw_model *model);
void *cw_model_context(const cw_model *model);
cw_core *cw_model_cores(const cw_model *model, size_t *count);
cw_component *const *cw_model_components(const cw_model *model, size_t *count);
cw_component *cw_model_component(const cw_model *model, const char *name); /* or NULL */

/* ---- Results. Reading them never changes the run. ---- */

typedef struct cw_stat {
    const cw_component *owner;
    const char *name, *help; /* the key is OWNER.NAME */
    cw_counter_type type;
    uint64_t count;
    double real;
    const cw_histogram *histogram;
} cw_stat;

/* Brings pools and bulk counters up to date. The functions below do so themselves. */
void cw_model_settle(cw_model *model);
/* Every counter, by component and then in the order declared. */
void cw_model_stats(cw_model *model, void (*visit)(void *context, const cw_stat *stat),
                    void *context);
/* The reports of the model's views, by place. */
void cw_model_report(cw_model *model, FILE *out);
/* A new object with "instructions", "cycles", "ipc", "stats" and, where they apply, "region" and
 * "views". */
struct json_t *cw_model_json(cw_model *model);

CW_END_DECLS
#endif
