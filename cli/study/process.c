#include "cli/study/process.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void process_add(cw_arena *arena, cw_words *command, ...) {
    va_list words;
    va_start(words, command);
    for (const char *word; (word = va_arg(words, const char *));) {
        *CW_PUSH(arena, *command) = word;
    }
    va_end(words);
}

const char *process_self(cw_arena *arena) {
    char path[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", path, sizeof path);
    return size > 0 ? cw_strndup(arena, path, (size_t)size) : "corewire";
}

/* Returns its wait status, or -1 with errno set. */
static int spawn_and_wait(char *const *words, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t pid = 0;
    int cause = posix_spawnp(&pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (cause) {
        errno = cause;
        return -1;
    }
    /* As system() does: Ctrl-C is the child's, and the caller lives to tidy up. */
    struct sigaction before;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    sigaction(SIGINT, &before, NULL);
    return status;
}

bool process_run(cli_context *cli, cw_words command, char **output) {
    char **words = CW_NEW(cli->arena, char *, command.count + 1);
    memcpy(words, command.at, command.count * sizeof *words);
    cw_where where = {cli->name, 0};
    FILE *captured = output ? tmpfile() : stderr;
    int status = captured ? spawn_and_wait(words, fileno(captured)) : -1;
    bool good = status == 0;
    if (status == -1) {
        cw_fail(&cli->error, where, "cannot run %s: %s", words[0], strerror(errno));
    } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
        cli_fail_quietly(cli, CLI_INTERRUPTED);
    } else if (!good) {
        cw_fail(&cli->error, where, "`%s %s` failed", basename(words[0]), words[1]);
    }
    if (output && captured) {
        cw_text text = {0};
        rewind(captured);
        good = good && cw_text_drain(&text, cli->arena, captured, words[0], NULL, 0, &cli->error);
        *output = text.next;
        fclose(captured);
    }
    return good;
}
