/* What `corewire calibrate` reads and prints. Each array has a figure for each of `probes`. */
#ifndef CLI_CALIBRATE_CALIBRATE_H
#define CLI_CALIBRATE_CALIBRATE_H

#include "cli/common/context.h"
#include "components/calibration/suite.h"

bool calibrate_read_reference(cli_context *cli, const char *path, figure *reference);

/* `after` is NULL unless the model was fitted. */
void calibrate_print_table(const suite *all, const figure *before, const figure *after);
void calibrate_print_json(const suite *all, const figure *before, const figure *after);
void calibrate_print_csv(const figure *model);

#endif
