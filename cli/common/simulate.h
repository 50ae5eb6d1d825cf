/* The run loop: a model in slices, with Ctrl-C and a progress line in between. */
#ifndef CLI_COMMON_SIMULATE_H
#define CLI_COMMON_SIMULATE_H

#include "cli/common/context.h"
#include "cli/common/watch.h"

typedef enum cli_outcome {
    CLI_FINISHED,
    CLI_PARTIAL, /* Ctrl-C: print the results, marked, then cli_fail_quietly(CLI_INTERRUPTED) */
    CLI_FAILED   /* the model's error says why */
} cli_outcome;

cli_outcome cli_simulate(cw_model *model);

/* An option that the input would pass over would leave a result that looks like the one asked for.
 * Assembly and listings have a `block`. */
bool cli_options_suit(cli_context *cli, const cw_request *request, bool block);
bool cli_options_apply(cli_context *cli, const cw_model *model, const cw_input *input);

/* The line that marks a text report as partial. In JSON, the mark is "partial": true. */
void cli_mark_partial(const cw_model *model, FILE *out);

#endif
