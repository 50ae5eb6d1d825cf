#include "steady.h"

/* Enough to fill the largest window, and a multiple of the usual periods. */
enum { SETTLING_INSTRUCTIONS = 2000, PERIOD = 12 };

static bool run(cw_input *input, size_t region, uint64_t iterations, uint64_t *cycles,
                size_t *length, cw_error *error) {
    cw_request asked = input->request;
    input->request = (cw_request){.path = asked.path, .iterations = iterations};
    cw_model *model = cw_model_new(input->design, input, region, NULL, error);
    bool good = model && cw_model_run(model);
    if (good) {
        *cycles = cw_model_cycles(model);
        *length = CW_MAX(cw_model_instructions(model) / iterations, 1);
    }
    cw_model_free(model);
    input->request = asked;
    return good;
}

bool steady_cycles(cw_input *input, size_t region, double *cycles, cw_error *error) {
    uint64_t shorter = 0;
    uint64_t longer = 0;
    size_t length = 0;
    if (!run(input, region, 1, &shorter, &length, error)) {
        return false;
    }
    uint64_t iterations = (SETTLING_INSTRUCTIONS / length / PERIOD + 1) * PERIOD;
    if (!run(input, region, iterations, &shorter, &length, error) ||
        !run(input, region, 3 * iterations, &longer, &length, error)) {
        return false;
    }
    *cycles = ((double)longer - (double)shorter) / (double)(2 * iterations);
    return true;
}
