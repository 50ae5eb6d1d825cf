/* What a program sets up first and takes down last. */
#ifndef CLI_COMMON_CONTEXT_H
#define CLI_COMMON_CONTEXT_H

#include <corewire/corewire.h>

enum { CLI_INTERRUPTED = 130 }; /* the shell's status for Ctrl-C */

typedef struct cli_context {
    const char *name; /* "corewire run", for messages */
    const char *usage, *summary, *details;
    int argc;
    char **argv;           /* argv[0] is the command's name */
    cw_arena *arena;       /* freed at exit */
    cw_registry *registry; /* with the built-in types */
    cw_error error;

    /* After cli_parse. */
    cw_words operands;
    char *const *program; /* what follows "--", if a group asked for a program; else NULL */
} cli_context;

void cli_begin(cli_context *cli, const char *name, int argc, char **argv);
/* Reports cli->error unless `good`, checks that standard output was written, frees the context,
 * and returns the exit status. After Ctrl-C or a closed pipe it dies of that signal instead. */
int cli_end(cli_context *cli, bool good);

/* A mistake in the arguments, which exits 2. Returns false. */
bool cli_misuse(cli_context *cli, const char *format, ...) CW_FORMAT(2);
/* The same for a name that is not known, with the likeliest. */
bool cli_unknown(cli_context *cli, const char *what, const cw_nearest *nearest);
/* Fails with `status`, for a cause that has been printed already. Returns false. */
bool cli_fail_quietly(cli_context *cli, int status);

/* Prints one line of JSON on standard output, and releases `value`. */
void cli_print_json(struct json_t *value);

#endif
