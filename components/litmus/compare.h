/* Compares the states of tests with those under other rules, or in a log. States are compared as
 * text, with their items in order and variables in brackets. */
#ifndef COMPONENTS_LITMUS_COMPARE_H
#define COMPONENTS_LITMUS_COMPARE_H

#include "outcome.h"

typedef struct litmus_answer {
    cw_words states; /* sorted, without repeats */
    const char *observation;
    bool partial;                   /* its log says that a loop or a bound cut it short */
    bool listed;                    /* in a log: all its states, not a histogram of some */
    struct litmus_answer *namesake; /* an earlier one there */
} litmus_answer;

litmus_answer litmus_answer_of(const litmus_outcome *outcome, cw_arena *arena);
void litmus_add_state(litmus_answer *answer, const char *line, cw_arena *arena);
void litmus_sort_words(cw_words *words); /* and drops repeats */

/* Whether a file has a test's result in it, which no rule table has. */
bool litmus_is_log(const cw_text *text);
/* Maps the name of each test to its last litmus_answer. */
bool litmus_read_log(cw_map *answers, cw_text *text, cw_arena *arena, cw_error *error);
/* Joins those answers of one name that are about the same registers and variables as `own`, or else
 * takes the last. False if they are different lists, and so of different tests. */
bool litmus_choose(litmus_answer *chosen, const litmus_answer *last, const litmus_answer *own,
                   cw_arena *arena);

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

void litmus_compare(litmus_comparison *comparison, const cw_litmus_test *test,
                    const litmus_answer *first, const litmus_answer *second);
/* The tests that differ, smallest first, and a summary. */
void litmus_print_comparison(litmus_comparison *comparison, FILE *out);

#endif
