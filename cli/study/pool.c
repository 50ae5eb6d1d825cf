/* Workers draw task numbers from a counter in shared memory, so they never wait for the parent,
 * and answer through a pipe each. */
#include "cli/study/pool.h"
#include "cli/common/watch.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct frame {
    size_t task, size; /* `size` bytes of text follow, the last a zero */
    int64_t status;
} frame;

typedef struct board {
    atomic_size_t next;
    atomic_size_t current[]; /* by worker: the task to blame for a crash */
} board;

typedef struct worker {
    struct pool *pool;
    pid_t pid;
    struct event *readable;
    struct evbuffer *received;
} worker;

typedef struct pool {
    cli_context *cli;
    const pool_plan *plan;
    cli_watch watch;
    board *board;
    worker *workers;
    bool *taken;
    size_t done, alive;
    bool failed;
} pool;

size_t pool_processors(void) {
    cpu_set_t set;
    return (size_t)(sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                                : sysconf(_SC_NPROCESSORS_ONLN));
}

static bool answer(const pool_plan *plan, size_t task, FILE *parent) {
    char *text = NULL;
    frame head = {.task = task};
    FILE *out = open_memstream(&text, &head.size);
    if (!out) {
        return false;
    }
    head.status = plan->work(plan->context, task, out);
    fputc('\0', out);
    bool good = fclose(out) == 0 && fwrite(&head, sizeof head, 1, parent) == 1 &&
                fwrite(text, head.size, 1, parent) == 1 && fflush(parent) == 0;
    free(text);
    fflush(stdout);
    return good;
}

_Noreturn static void serve(const pool *self, size_t number, int descriptor, pid_t parent) {
    /* The parent answers Ctrl-C, and no worker outlives it, however it dies. */
    signal(SIGINT, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what a plug-in prints is no result */
    FILE *out = fdopen(descriptor, "w");
    bool good = out && getppid() == parent;
    for (size_t task; good && (task = self->board->next++) < self->plan->count;) {
        self->board->current[number] = task;
        good = answer(self->plan, task, out);
    }
    _exit(!good);
}

static void take(pool *self, size_t task, int status, const char *text) {
    if (self->failed || task >= self->plan->count || self->taken[task]) {
        return;
    }
    self->taken[task] = true;
    self->done++;
    if (status) {
        cli_watch_erase(&self->watch);
    }
    self->failed = !self->plan->take(self->plan->context, task, status, text);
}

static void take_frames(worker *from) {
    frame head;
    while (evbuffer_copyout(from->received, &head, sizeof head) == sizeof head &&
           evbuffer_get_length(from->received) >= sizeof head + head.size) {
        evbuffer_drain(from->received, sizeof head);
        take(from->pool, head.task, (int)head.status,
             (const char *)evbuffer_pullup(from->received, (ev_ssize_t)head.size));
        evbuffer_drain(from->received, head.size);
    }
}

/* Returns its wait status. */
static int bury(worker *gone) {
    int status = 0;
    while (waitpid(gone->pid, &status, 0) < 0 && errno == EINTR) {
    }
    int descriptor = event_get_fd(gone->readable);
    event_free(gone->readable);
    close(descriptor);
    evbuffer_free(gone->received);
    gone->pid = 0;
    gone->pool->alive--;
    return status;
}

static void spawn(pool *self, size_t number);

static void on_readable(evutil_socket_t descriptor, short what, void *context) {
    (void)what;
    worker *from = context;
    pool *self = from->pool;
    char block[65536];
    ssize_t got = read(descriptor, block, sizeof block);
    if (got > 0) {
        evbuffer_add(from->received, block, (size_t)got);
        take_frames(from);
    } else if (got == 0 || errno != EINTR) {
        size_t number = (size_t)(from - self->workers);
        int status = bury(from);
        const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                                : cw_format(self->cli->arena, "exit status %d",
                                                            WEXITSTATUS(status));
        take(self, self->board->current[number], POOL_CRASHED,
             cw_format(self->cli->arena, "it crashed (%s)", cause));
        if (!self->failed && self->board->next < self->plan->count) {
            spawn(self, number);
        }
    }
    if (self->failed || !self->alive) {
        event_base_loopbreak(self->watch.events);
    }
}

static void spawn(pool *self, size_t number) {
    int ends[2] = {-1, -1};
    pid_t parent = getpid();
    self->board->current[number] = SIZE_MAX;
    fflush(NULL);
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0) {
        serve(self, number, ends[1], parent);
    }
    if (pid < 0) {
        self->failed = !cw_fail(&self->cli->error, (cw_where){self->cli->name, 0},
                                "cannot start a worker: %s; try fewer --jobs", strerror(errno));
        close(ends[0]);
    } else {
        worker *new = &self->workers[number];
        *new =
            (worker){self, pid,
                     event_new(self->watch.events, ends[0], EV_READ | EV_PERSIST, on_readable, new),
                     evbuffer_new()};
        event_add(new->readable, NULL);
        self->alive++;
    }
    close(ends[1]);
}

static void describe(void *context, double seconds, char *line, size_t room) {
    const pool *self = context;
    const pool_plan *plan = self->plan;
    if (plan->doing) {
        snprintf(line, room, "%s: %zu of %zu", plan->doing, self->done, plan->count);
    } else {
        cli_describe_bar(plan->done_before, plan->done_before + self->done,
                         plan->done_before + plan->count, seconds, line, room);
    }
}

bool pool_run(cli_context *cli, const pool_plan *plan) {
    size_t count = CW_MIN(plan->workers, plan->count);
    size_t size = sizeof(board) + count * sizeof(atomic_size_t);
    pool self = {cli, plan, {describe, &self}};
    self.board = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (self.board == MAP_FAILED) {
        return cw_fail(&cli->error, (cw_where){cli->name, 0}, "%s", strerror(errno));
    }
    self.workers = CW_NEW(cli->arena, worker, count + 1);
    self.taken = CW_NEW(cli->arena, bool, plan->count + 1);
    cli_watch_start(&self.watch);
    for (size_t i = 0; i < count && !self.failed; i++) {
        spawn(&self, i);
    }
    if (self.alive && !self.failed) {
        event_base_dispatch(self.watch.events);
    }
    for (size_t i = 0; i < count; i++) {
        if (self.workers[i].pid) {
            kill(self.workers[i].pid, SIGKILL);
            bury(&self.workers[i]);
        }
    }
    /* A worker may have been killed between drawing a task and noting it. */
    for (size_t task = 0; task < plan->count && !self.watch.interrupted; task++) {
        take(&self, task, POOL_CRASHED, "its worker was killed");
    }
    cli_watch_stop(&self.watch);
    munmap(self.board, size);
    return self.watch.interrupted ? cli_fail_quietly(cli, CLI_INTERRUPTED) : !self.failed;
}
