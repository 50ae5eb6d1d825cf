/* An instrument: after "LLVM-MCA-TIME-AS OPCODE", the next instruction is timed as that opcode.
 *
 *   cc -shared -fPIC $(pkg-config --cflags corewire) time_as.c -o time_as.so
 *   corewire run llvm:skylake time_as.s --set time_as.plugin=./time_as.so
 */
#include <corewire/instrument.h>

typedef struct time_as {
    cw_component base;
    const char *opcode;
} time_as;

static const char *comment(void *state, const char *name, const char *argument) {
    (void)name;
    time_as *self = state;
    self->opcode = argument;
    return *argument ? NULL : "one of LLVM's opcode names, such as IMUL64rr";
}

static void instruction(void *state, cw_instrumented *instr) {
    time_as *self = state;
    if (self->opcode && !instr->time_as(instr, self->opcode)) {
        fprintf(stderr, "time_as: LLVM has no opcode %s\n", self->opcode);
    }
    self->opcode = NULL;
}

static const cw_instrument_hooks hooks = {
    .names = "TIME-AS", .comment = comment, .instruction = instruction};

CW_INSTRUMENT_TYPE(time_as, time_as, &hooks, .help = "times the next instruction as another");
CW_PLUGIN(&cw_type_time_as);
