/* One guess at a thread's way through its branches, store-conditionals, selects and compare-and-
 * swaps, as straight-line dataflow. All masks are of the path's own operations. */
#ifndef COMPONENTS_LITMUS_PATH_H
#define COMPONENTS_LITMUS_PATH_H

#include "outcome.h"

enum { LITMUS_MAX_OPS = 64 };

typedef enum litmus_form {
    LITMUS_GIVEN,    /* `value` never changes */
    LITMUS_READ,     /* the enumerator sets it */
    LITMUS_OPERAND,  /* cw_litmus_operand_value(operand, a) */
    LITMUS_COMPUTED, /* cw_litmus_compute(alu, size, a, b) */
    LITMUS_RESULT,   /* cw_litmus_result(instr, a) */
    LITMUS_CHOSEN    /* a ? b : c */
} litmus_form;

typedef struct litmus_value {
    uint64_t value; /* it counts once `needs` have performed */
    uint64_t needs;
    uint64_t picks; /* the loads behind the conditions that chose it, which it does not wait for */
    const struct litmus_value *a, *b, *c;
    const cw_litmus_operand *operand;
    const cw_litmus_instr *instr;
    litmus_form form;
    cw_litmus_alu alu;
    unsigned size;
} litmus_value;

/* An access, or else a branch, a guess or a fence that others wait for. */
typedef struct litmus_op {
    cw_order_op order;
    const cw_litmus_instr *instr;
    const litmus_value *address, *data;
    litmus_value *read;
    const litmus_value *guard; /* if not NULL, the path is right only if it is `expected` */
    bool expected;
    const struct litmus_op *pair; /* of a paired store: its load */
    uint64_t needs;               /* what must have performed, by dataflow or by a rule */
    uint64_t held;                /* what else may hold it back, depending on addresses */
    uint64_t *between;            /* for each of those, what the fences since then enable */
    uint64_t behind;              /* what its operands and its rules pass a taint on from */
    unsigned thread, index;
    const struct litmus_op *source; /* once a load has performed: its store, or NULL */
} litmus_op;

typedef struct litmus_path {
    litmus_op *ops;
    size_t count;
    uint64_t loads, stores, paired, others;

    CW_LIST(litmus_value *) computed;
    const litmus_value *registers[CW_LITMUS_REGISTERS];
    bool picks;
    const char *cut; /* if not NULL, it stops early, for this reason */
} litmus_path;

typedef CW_LIST(litmus_path *) litmus_paths;

/* Every path of a thread. It notes in `outcome` the rules that apply, and if there are too many. */
litmus_paths litmus_find_paths(litmus_outcome *outcome, unsigned thread,
                               const cw_ordering *ordering, uint64_t unroll);
void litmus_evaluate(litmus_value *value);

#endif
