/* The sensitivity view. Unlike other views it needs many runs, so `corewire run` makes them first,
 * and hands the ranking to the model as its context. */
#ifndef CLI_STUDY_SENSITIVITY_H
#define CLI_STUDY_SENSITIVITY_H

#include "cli/study/study.h"

extern const cw_type cw_type_sensitivity;

bool sensitivity_wanted(const cw_design *design);
/* For the commands that cannot show it: false if --view asks for it. */
bool sensitivity_refuse(cli_context *cli, const cw_overrides *overrides);

/* A new array with a ranking for each region, or NULL. `request` may change, to name a recording.
 */
json_t *sensitivity_rank(cli_context *cli, const char *core, const cw_overrides *overrides,
                         const cw_design *design, cw_request *request);

#endif
