/* The final states of a litmus test: finding them, printing them and comparing them. */
#ifndef COMPONENTS_LITMUS_OUTCOME_H
#define COMPONENTS_LITMUS_OUTCOME_H

#include "test.h"

typedef struct litmus_state {
    const uint64_t *values; /* of the test's shown places */
    size_t length;
    uint64_t count; /* of timed runs; 1 if enumerated */
    bool satisfies; /* the test's proposition */
} litmus_state;

/* One access, in the order of performing. */
typedef struct litmus_step {
    const cw_litmus_instr *instr;
    unsigned thread, tags;
    uint64_t address, read, written;
    const cw_litmus_instr *source; /* the store that it read; NULL for the initial value */
    unsigned source_thread;
    bool forwarded;
    const cw_litmus_instr *passed; /* the oldest access of its thread that was yet to perform */
} litmus_step;

typedef struct litmus_outcome {
    const cw_litmus_test *test;
    cw_arena *arena;
    CW_LIST(litmus_state *) states;
    cw_map by_values;
    /* If not NULL, the search stopped at a bound, which this states, and states may be missing. */
    const char *incomplete;
    bool timed;
    uint64_t visited; /* states of the machine */
    uint64_t applied; /* the rules that held any operation back */
    /* The first execution that satisfies `exists` or `~exists`'s proposition, or breaks `forall`'s.
     */
    bool reached;
    CW_LIST(litmus_step) witness;
    const char *timeline; /* of a timed witness */
} litmus_outcome;

/* The end of one execution. */
typedef struct litmus_final {
    uint64_t registers[CW_LITMUS_MAX_THREADS][CW_LITMUS_REGISTERS]; /* those that the test names */
    uint64_t variables[CW_LITMUS_MAX_VARIABLES];
} litmus_final;

/* Counts an execution, unless the filter drops it. True if it is to be the witness. */
bool litmus_record(litmus_outcome *outcome, const litmus_final *final);
void litmus_sort(litmus_outcome *outcome);
bool litmus_has(const litmus_outcome *outcome, const litmus_state *state);
const char *litmus_observation(const litmus_outcome *outcome);
/* "0:x5=1; [x]=2;" */
void litmus_print_state(const cw_litmus_test *test, const litmus_state *state, FILE *out);
void litmus_print_value(const cw_litmus_test *test, const cw_litmus_place *place, uint64_t value,
                        FILE *out);
/* herd7's layout, or for timed runs litmus7's. */
void litmus_print(const litmus_outcome *outcome, FILE *out);

/* ---- enumerate.c ---- */

typedef struct litmus_bounds {
    uint64_t unroll; /* times that a loop whose end depends on memory goes round again */
    uint64_t states; /* of the machine */
    /* Stop at the witness, and take no short cuts to it, which would reorder more than it needs. */
    bool witness_only;
} litmus_bounds;

/* Every final state that `ordering` allows. False for a test that turns out to be unsupported. */
bool litmus_enumerate(litmus_outcome *outcome, const cw_litmus_test *test,
                      const cw_ordering *ordering, litmus_bounds bounds, cw_arena *arena,
                      cw_error *error);

/* ---- explain.c ---- */

void litmus_print_witness(const litmus_outcome *outcome, FILE *out);
/* For an enumeration: an order that reaches the condition, or else the rules that forbid it. */
void litmus_explain(const litmus_outcome *outcome, const cw_ordering *ordering,
                    litmus_bounds bounds, FILE *out);

/* Those of `rules` whose removal, one at a time, changes the test's states or may do so. */
uint64_t litmus_needed_rules(const litmus_outcome *outcome, const cw_ordering *ordering,
                             litmus_bounds bounds, uint64_t rules);

#endif
