/* An instrument: the comment "LLVM-MCA-SLOW N" in assembly gives the next instruction a latency of
 * N cycles. See corewire/instrument.h. */
#include <corewire/instrument.h>

typedef struct instrument {
    cw_component base;
    uint64_t cycles; /* 0 unless a comment has just been seen */
} instrument;

/* Returns NULL, or what the argument should have been. */
static const char *comment(void *self, const char *name, const char *argument) {
    instrument *in = self;
    bool valid = cw_parse_uint(argument, &in->cycles) && in->cycles >= 1 && in->cycles <= 1000;
    return valid ? NULL : "a number of cycles from 1 to 1000";
}

static void instruction(void *self, cw_instrumented *instr) {
    instrument *in = self;
    if (in->cycles) {
        instr->latency = (int)in->cycles;
        in->cycles = 0;
    }
}

static const cw_instrument_hooks hooks = {
    .names = "SLOW", .comment = comment, .instruction = instruction};

CW_INSTRUMENT_TYPE(mine, instrument, &hooks, .help = "slows the instruction after a comment");
CW_PLUGIN(&cw_type_mine);
