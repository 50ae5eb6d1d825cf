/* Runs a loop's integer arithmetic on symbols, to find each address as a sum. */
#ifndef LLVM_WALK_H
#define LLVM_WALK_H

#include "target.h"

#include <corewire/addresses.h>

#pragma GCC visibility push(hidden)

enum { SUM_TERMS = 3 };

/* A symbol is a register as an iteration starts (its number), or else one of these. */
enum { FIRST_NAME = 1 << 16, FIRST_UNKNOWN = 1 << 24 };

/* Arithmetic wraps at 64 bits, and narrower registers are taken never to overflow. */
typedef struct sum {
    bool known;
    uint64_t constant;
    uint32_t symbols[SUM_TERMS]; /* in falling order, then zeros */
    uint64_t factors[SUM_TERMS];
} sum;

typedef struct reach {
    sum address;
    unsigned size;      /* 0 if it is unknown, or there is no such access */
    uint32_t registers; /* those in its text, folded into one number; 0 if there is none */
    bool present;
} reach;

typedef struct step {
    const cw_desc *desc;
    const char *mnemonic;
    cw_words operands; /* on x86, in Intel's order and words */
    reach load, store;
    bool vector;
    cw_variable variable;
} step;

typedef struct register_fate {
    enum { VARIES, STEPS, FOLLOWS } kind; /* FOLLOWS: it is worked out from those that step */
    uint64_t step;
    sum start;
} register_fate;

typedef struct walk {
    llvm_target *target;
    cw_arena *arena;
    step *steps;
    size_t length;
    register_fate *fates; /* by whole register */

    cw_reg *wholes; /* by register; 0 unless it is an integer one */
    sum *values;
    cw_map names;
    step *now;
} walk;

/* False if the target is none of the three. */
bool walk_loop(walk *self, const cw_desc *const *block, size_t length);
/* What an iteration adds to a sum; false if that varies. */
bool walk_stride(const walk *self, const sum *address, uint64_t *stride);
bool sums_alike(const sum *a, const sum *b); /* but for their constants */

/* ---- For effects.c, which knows the instruction sets ---- */

static inline sum sum_of(uint64_t constant) { return (sum){.known = true, .constant = constant}; }
sum sum_add(sum a, sum b, uint64_t factor); /* a + b * factor */
/* A register of the present instruction, a number, or a name. */
sum walk_value(walk *self, const char *word);
sum walk_name(walk *self, const char *name);
cw_reg walk_register(const walk *self, const char *word); /* the whole one, or 0 */

/* The known results of an instruction. */
typedef struct results {
    cw_reg regs[2];
    sum values[2];
} results;

/* Each also fills in the accesses of self->now. */
results x86_effects(walk *self);
results aarch64_effects(walk *self);
results riscv_effects(walk *self);

/* ---- dependencies.c ---- */

/* Whether link_accesses may change the description. */
bool may_link(const cw_desc *desc);
/* Makes loads wait for the stores that they overlap, before the descriptions are finished. */
void link_accesses(llvm_target *target, cw_core *core, cw_desc **block, size_t length);

#pragma GCC visibility pop
#endif
