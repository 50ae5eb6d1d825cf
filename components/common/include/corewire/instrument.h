/* Instruments: comments in assembly, "LLVM-MCA-NAME ARGUMENT", that change the timing of the
 * instructions after them. Every known type of this kind takes part, a plug-in's too. */
#ifndef COREWIRE_INSTRUMENT_H
#define COREWIRE_INSTRUMENT_H

#include <corewire/machine.h>

CW_BEGIN_DECLS

typedef struct cw_instrumented cw_instrumented;

struct cw_instrumented {
    const char *opcode;        /* LLVM's name, or the mnemonic if an [op] section defines it */
    const int64_t *immediates; /* its numeric operands, in LLVM's order */
    size_t immediate_count;

    /* Set this, from -1, to give the instruction and all its writes that latency. */
    int latency;
    /* Gives it the scheduling class of another opcode. False if LLVM has no such opcode. */
    bool (*time_as)(cw_instrumented *instr, const char *opcode);
};

typedef struct cw_instrument_hooks {
    const char *names;  /* of its comments, separated by commas: "RISCV-LMUL, RISCV-SEW" */
    const char *target; /* the only cw_machine.target that it serves, or NULL for all */
    /* Returns NULL, or what a valid argument is: "a number of cycles". `argument` may be "", and
     * lasts as long as the instrument. */
    const char *(*comment)(void *self, const char *name, const char *argument);
    /* Sees each instruction of the file once, in the order written. */
    void (*instruction)(void *self, cw_instrumented *instr);
} cw_instrument_hooks;

#define CW_INSTRUMENT_TYPE(name, state, hooks_, ...)                                               \
    CW_TYPE(name, state, .kind = "instrument", .hooks = CW_HOOKS(cw_instrument_hooks, hooks_),     \
            .policy = true, __VA_ARGS__)

CW_END_DECLS
#endif
