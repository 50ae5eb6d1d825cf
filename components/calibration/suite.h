/* Runs the microbenchmarks on a model and on the host, and fits the model to a reference. */
#ifndef CALIBRATION_SUITE_H
#define CALIBRATION_SUITE_H

#include "native.h"
#include "probes.h"

#include <corewire/model.h>

typedef struct figure {
    bool known, unsteady;
    double cycles;
    const char *why_not; /* may be NULL */
} figure;

typedef struct suite {
    cw_registry *registry;
    cw_arena *arena;
    const char *core;
    cw_overrides overrides;

    /* From suite_open. The arrays have one figure for each of `probes`. */
    probe_isa isa;
    figure *model, *reference;
} suite;

/* Checks the core and finds its instruction set. */
bool suite_open(suite *self, cw_error *error);
void suite_run_model(suite *self);
/* Fills in the reference. Only for x86-64. */
void suite_run_host(suite *self);

/* ---- For fitting ---- */

/* The microbenchmark as an input for that design, or NULL. */
cw_input *suite_input(const suite *self, const cw_design *design, const probe *which,
                      cw_error *error);
figure suite_simulate(const suite *self, const cw_design *design, const probe *which);

typedef struct fitted {
    const char *set;   /* SECTION.KEY=VALUE */
    const probe *by;   /* the first microbenchmark that shows it */
    bool only_a_bound; /* further values fit as well */
} fitted;

typedef CW_LIST(fitted) fitted_keys;

/* The parameters that the reference identifies. They are added to the suite's overrides. */
fitted_keys suite_fit(suite *self);
/* A core file with those keys, after the first `given` sets of the overrides. */
void suite_write_overlay(const suite *self, size_t given, fitted_keys keys, FILE *out);

#endif
