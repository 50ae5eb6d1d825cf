/* CPI = 1 / width + branch rate x misprediction rate x penalty + load rate x miss rate x penalty */
#ifndef CLI_ESTIMATE_FORMULA_H
#define CLI_ESTIMATE_FORMULA_H

#include "cli/common/simulate.h"

typedef struct estimate {
    uint64_t instructions;
    unsigned width;
    double branch_rate, misprediction_rate, branch_penalty;
    double load_rate, miss_rate, miss_penalty;
} estimate;

/* Overrides that put an estimator in place of everything in `design` but its predictors. */
bool estimate_overrides(const cw_design *design, cw_arena *arena, cw_overrides *overrides,
                        cw_error *error);
/* The narrowest of the core's stages. */
unsigned estimate_width(const cw_design *design);
/* Times two small listings on the core. */
bool estimate_branch_penalty(const cw_design *design, cw_arena *arena, double *penalty,
                             cw_error *error);
/* Fills in the rates and the miss penalty from a model that has an estimator. */
void estimate_read(cw_model *model, estimate *into);

void estimate_print(const estimate *of, FILE *out);
struct json_t *estimate_json(const estimate *of);

#endif
