/* Compares the states of tests with those under other rules, or in a log. States are compared as
 * text, with their items in order and variables in brackets. */
#ifndef COMPONENTS_LITMUS_COMPARE_H
#define COMPONENTS_LITMUS_COMPARE_H

#include "outcome.h"

typedef struct litmus_answer {
    cw_words states; /* sorted, without repeats */
    const char *observation;
    bool partial; /* its log says that a loop or a bound cut it short */
} litmus_answer;

litmus_answer litmus_answer_of(const litmus_outcome *outcome, cw_arena *arena);

/* Whether a file has a test's result in it, which no rule table has. */
bool litmus_is_log(const cw_text *text);
/* Maps the names of tests to their litmus_answers. A test that comes twice gets the states of both.
 */
bool litmus_read_log(cw_map *answers, cw_text *text, cw_arena *arena, cw_error *error);

typedef struct litmus_difference {
    size_t length, threads;
    const char *text;
} litmus_difference;

typedef struct litmus_comparison {
    const char *names[2];
    cw_arena *arena;
    CW_LIST(litmus_difference) differences;
    size_t compared;
    size_t with_more[2]; /* the tests in which each side has a state that the other lacks */
} litmus_comparison;

void litmus_compare(litmus_comparison *comparison, const litmus_test *test,
                    const litmus_answer *first, const litmus_answer *second);
/* The tests that differ, smallest first, and a summary. */
void litmus_print_comparison(litmus_comparison *comparison, FILE *out);

#endif
