/* Times machine code on an x86-64 host, in a child process and without counters. */
#ifndef CALIBRATION_NATIVE_H
#define CALIBRATION_NATIVE_H

#include <corewire/machine.h>

/* Integer registers, numbered as in an encoding. */
enum { NATIVE_RAX, NATIVE_RCX, NATIVE_RDX, NATIVE_RBX, NATIVE_RSP, NATIVE_RBP, NATIVE_RSI };
enum { NATIVE_RDI = NATIVE_RSI + 1, NATIVE_REGISTERS = 16 };

typedef struct native_instr {
    uint8_t bytes[CW_MAX_ENCODING];
    size_t size;
    size_t displacement; /* if not 0, the four bytes here are relative to %rip, */
    unsigned target;     /* and are made to reach the variable of this number */
} native_instr;

typedef struct native_register {
    bool pointer;   /* it starts in the middle of memory of its own, */
    uint64_t value; /* or else with this value */
    int64_t step;   /* what an iteration adds; taken off again, to stay in the nearest cache */
} native_register;

typedef struct native_loop {
    CW_LIST(native_instr) body;
    native_register registers[NATIVE_REGISTERS];
    size_t ring; /* if not 0, %rdi starts in a ring of pointers through that many bytes */
} native_loop;

typedef struct native_time {
    double cycles; /* an iteration */
    double nop;    /* the cycles of a nop meanwhile, which a neighbour on the core slows */
    bool unsteady; /* the core was never quiet, or repeats differ by NATIVE_STEADY either way */
} native_time;

#define NATIVE_STEADY 0.03

enum { RING_LINE = 64, RING_MULTIPLIER = 1664525, RING_INCREMENT = 1013 };

/* The line after `line` in a ring of `lines`, a power of two. It visits each, in no stride. */
static inline size_t ring_next(size_t line, size_t lines) {
    return (line * RING_MULTIPLIER + RING_INCREMENT) & (lines - 1);
}

/* Whether this host can run anything. */
bool native_host(void);
/* Appends an instruction of the `assembly` input to the body. NULL if it has no encoding. */
native_instr *native_add(native_loop *loop, cw_arena *arena, const cw_input *input,
                         const cw_desc *desc);
/* False, with the reason and no place in `error`, if the loop faults or does not end. */
bool native_run(const native_loop *loop, native_time *time, cw_error *error);

#endif
