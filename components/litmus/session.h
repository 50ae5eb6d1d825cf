/* A series of litmus tests under one ordering, and what is reported of them. */
#ifndef COMPONENTS_LITMUS_SESSION_H
#define COMPONENTS_LITMUS_SESSION_H

#include "outcome.h"

typedef struct litmus_settings {
    const char *rules;
    const char *against; /* other rules or a log; only the differences are printed */
    bool explain;
    bool unused; /* only the rules that no test needs are printed */
    litmus_bounds bounds;
    uint64_t runs, seed; /* no runs: enumerate */
    cw_words sets;       /* for the machine of timed runs */
} litmus_settings;

typedef struct litmus_session litmus_session;

/* NULL after an error. `settings` and `arena` must outlive it. */
litmus_session *litmus_begin(const litmus_settings *settings, cw_registry *registry, FILE *out,
                             cw_arena *arena, cw_error *error);
/* False if the test is refused or has no complete answer, which does not end the session. */
bool litmus_run(litmus_session *session, const char *path, cw_error *error);
/* Prints what concerns all the tests, and frees the session. */
void litmus_end(litmus_session *session);

#endif
