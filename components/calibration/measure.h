/* Times a model's loop on the host, beside the model's own figure. */
#ifndef CALIBRATION_MEASURE_H
#define CALIBRATION_MEASURE_H

#include "native.h"

#include <corewire/model.h>

typedef struct measurement {
    double predicted; /* cycles an iteration in the steady state; 0 if the input is no loop */
    bool measured;
    native_time host;
    cw_error why_not;
} measurement;

/* `model` ran that region of its input. */
void measure_loop(cw_model *model, size_t region, measurement *result);
void measurement_print(const measurement *result, FILE *out);
struct json_t *measurement_json(const measurement *result);

#endif
