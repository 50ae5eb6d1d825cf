#include "cli/common/context.h"

#include <corewire/builtins.h>
#include <corewire/json.h>

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Jansson leaves out what it has no memory for, so a result would be cut short without a word. */
static void *allocate_json(size_t size) {
    void *memory = malloc(size);
    if (!memory) {
        cw_out_of_memory();
    }
    return memory;
}

void cli_begin(cli_context *cli, const char *name, int argc, char **argv) {
#ifdef M_TRIM_THRESHOLD
    /* Thousands of models are built and freed in turn. Handing their memory back to the kernel
     * each time would cost more than simulating them. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
#endif
    json_set_alloc_funcs(allocate_json, free);
    *cli = (cli_context){.name = name, .argc = argc, .argv = argv, .arena = cw_arena_new()};
    cli->registry = cw_registry_new(cw_builtin_types, NULL);
}

static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

int cli_end(cli_context *cli, bool good) {
    int status = good ? 0 : CW_MAX(cli->error.status, 1);
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    int cause = errno;
    if (!written && cause == EPIPE) {
        die_of(SIGPIPE);
    }
    if (!good && cli->error.text[0]) {
        fprintf(stderr, "%s\n", cli->error.text);
    } else if (!written) {
        fprintf(stderr, "standard output: cannot write it: %s\n", strerror(cause ? cause : EIO));
        status = 1;
    }
    cw_registry_free(cli->registry);
    cw_arena_free(cli->arena);
    if (status == CLI_INTERRUPTED) {
        die_of(SIGINT); /* so that a shell loop around the command stops too */
    }
    return status;
}

bool cli_misuse(cli_context *cli, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cw_vfail(&cli->error, (cw_where){cli->name, 0}, format, arguments);
    va_end(arguments);
    cli->error.status = 2;
    return false;
}

bool cli_unknown(cli_context *cli, const char *what, const cw_nearest *nearest) {
    cli_misuse(cli, "unknown %s '%s'", what, nearest->wrong);
    return cw_fail_suggest(&cli->error, nearest);
}

bool cli_fail_quietly(cli_context *cli, int status) {
    cli->error.status = status;
    cli->error.text[0] = '\0';
    return false;
}

void cli_print_json(json_t *value) {
    json_dumpf(value, stdout, CW_JSON_FLAGS);
    putchar('\n');
    json_decref(value);
}
