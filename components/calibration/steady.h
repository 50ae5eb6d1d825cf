/* A model's cycles for an iteration of a loop, free of those that fill and drain the pipeline. */
#ifndef CALIBRATION_STEADY_H
#define CALIBRATION_STEADY_H

#include <corewire/model.h>

bool steady_cycles(cw_input *input, size_t region, double *cycles, cw_error *error);

#endif
