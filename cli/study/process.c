#include "cli/study/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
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

FILE *process_temporary(cw_arena *arena) {
    const char *folder = getenv("TMPDIR");
    char *path = cw_format(arena, "%s/corewire-XXXXXX", folder && *folder ? folder : P_tmpdir);
    int descriptor = mkstemp(path);
    return descriptor < 0 || unlink(path) != 0 ? NULL : fdopen(descriptor, "w+");
}

/* Starts a child that does not outlive its parent. Returns -1 with errno set on failure. */
static pid_t spawn(char *const *words, int output) {
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        return -1;
    }
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0) {
            execvp(words[0], words);
        }
        _exit(write(report[1], &errno, sizeof errno) < 0);
    }
    int cause = errno;
    close(report[1]);
    if (pid > 0 && read(report[0], &cause, sizeof cause) > 0) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(report[0]);
    errno = cause;
    return pid;
}

/* Returns its wait status, or -1 with errno set. */
static int spawn_and_wait(char *const *words, int output) {
    pid_t pid = spawn(words, output);
    if (pid < 0) {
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
    FILE *captured = output ? process_temporary(cli->arena) : stderr;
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
