/* Other programs, run without a shell. */
#ifndef CLI_STUDY_PROCESS_H
#define CLI_STUDY_PROCESS_H

#include "cli/common/context.h"

/* Runs `command`, found on PATH, to its end, and fails unless it succeeds. Its standard output
 * goes to `*output`, or to standard error if that is NULL. */
bool process_run(cli_context *cli, cw_words command, char **output);

/* Appends words, up to a NULL. */
void process_add(cw_arena *arena, cw_words *command, ...) __attribute__((sentinel));

/* A file without a name, in TMPDIR, that children inherit. NULL with errno set on failure. */
FILE *process_temporary(cw_arena *arena);
#define PROCESS_TEMPORARY "a temporary file in TMPDIR" /* for messages */

/* The path of this program. */
const char *process_self(cw_arena *arena);

#endif
