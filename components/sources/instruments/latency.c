/* "LLVM-MCA-LATENCY n" gives what follows that latency, until the comment comes without a number.
 */
#include <corewire/instrument.h>

typedef struct latency_comment {
    cw_component base;
    bool active;
    uint64_t cycles;
} latency_comment;

static const char *comment(void *state, const char *name, const char *argument) {
    (void)name;
    latency_comment *self = state;
    self->active = *argument;
    bool valid =
        !self->active || (cw_parse_uint(argument, &self->cycles) && self->cycles < CW_MAX_LATENCY);
    return valid ? NULL : "a number of cycles below 65535, or nothing to end it";
}

static void instruction(void *state, cw_instrumented *instr) {
    const latency_comment *self = state;
    if (self->active) {
        instr->latency = (int)self->cycles;
    }
}

static const cw_instrument_hooks hooks = {
    .names = "LATENCY", .comment = comment, .instruction = instruction};

CW_INSTRUMENT_TYPE(latency_comment, latency_comment, &hooks,
                   .help = "LLVM-MCA-LATENCY: forces the latency of the instructions after it");
