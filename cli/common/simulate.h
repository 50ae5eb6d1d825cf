/* The run loop: a model in slices, with Ctrl-C and a progress line in between. */
#ifndef CLI_COMMON_SIMULATE_H
#define CLI_COMMON_SIMULATE_H

#include "cli/common/watch.h"

#include <corewire/corewire.h>

typedef enum cli_outcome {
    CLI_FINISHED,
    CLI_PARTIAL, /* Ctrl-C: print the results, marked, then cli_fail_quietly(CLI_INTERRUPTED) */
    CLI_FAILED   /* the model's error says why */
} cli_outcome;

cli_outcome cli_simulate(cw_model *model);

/* The line that marks a text report as partial. In JSON, the mark is "partial": true. */
void cli_mark_partial(const cw_model *model, FILE *out);

#endif
