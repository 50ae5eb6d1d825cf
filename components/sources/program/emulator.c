#include "emulator.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OURS, CHILDS };

struct emulator {
    const launch *launch;
    const volatile sig_atomic_t *cancelled;
    wire *wire;
    int memory, bell[2], output[2];
    struct event_base *events;
    struct event *rung, *printed, *check;
    pid_t child; /* 0 once it has ended */
    int status;
    uint64_t taken; /* chunks */
};

/* ---- Supervision ---- */

/* Through a pipe, the program behaves alike whether standard error is a terminal or a file. */
static bool relay(emulator *self) {
    char text[64 * 1024];
    ssize_t size = read(self->output[OURS], text, sizeof text);
    if (size > 0) {
        fwrite(text, 1, (size_t)size, stderr);
    } else if (size == 0) {
        event_del(self->printed);
    }
    return size > 0;
}

static void on_output(evutil_socket_t output, short what, void *context) {
    (void)output, (void)what;
    relay(context);
}

static void reap(emulator *self, int options) {
    pid_t ended = 0;
    do {
        ended = waitpid(self->child, &self->status, options);
    } while (ended < 0 && errno == EINTR);
    if (ended) {
        self->child = 0;
        while (self->printed && relay(self)) {
        }
    }
}

static void end_child(emulator *self) {
    if (self->child > 0) {
        kill(self->child, SIGKILL);
        reap(self, 0);
    }
}

static void on_check(evutil_socket_t none, short what, void *context) {
    (void)none, (void)what;
    emulator *self = context;
    if (self->child) {
        reap(self, WNOHANG);
    }
    if (self->cancelled && *self->cancelled) {
        end_child(self);
    }
}

/* The bell closes when QEMU exits or execs, but also if the program closes every descriptor. So
 * from then on the timer looks at both the child and the wire more often. */
static void on_bell(evutil_socket_t bell, short what, void *context) {
    (void)what;
    emulator *self = context;
    char rings[256];
    if (read(bell, rings, sizeof rings) != 0) {
        return;
    }
    event_del(self->rung);
    event_add(self->check, &(struct timeval){.tv_usec = 500});
    if (self->wire->stop == STOP_EXEC) {
        end_child(self);
    }
}

const wire_chunk *emulator_next(emulator *self) {
    wire *shared = self->wire;
    if (self->taken) {
        shared->chunks[(self->taken - 1) % WIRE_CHUNKS].used = 0;
        sem_post(&shared->free);
    }
    event_base_loop(self->events, EVLOOP_NONBLOCK);
    while (self->child && shared->complete == self->taken) {
        event_base_loop(self->events, EVLOOP_ONCE);
    }
    /* Once the child has ended, the chunk that it was filling counts too. */
    return self->taken <= shared->complete ? &shared->chunks[self->taken++ % WIRE_CHUNKS] : NULL;
}

/* ---- Starting and stopping ---- */

static bool make_wire(emulator *self) {
    self->memory = memfd_create("corewire", MFD_CLOEXEC);
    if (self->memory < 0 || ftruncate(self->memory, sizeof(wire)) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, self->bell) != 0 ||
        pipe2(self->output, O_CLOEXEC) != 0 ||
        fcntl(self->output[OURS], F_SETFL, O_NONBLOCK) != 0) {
        return false;
    }
    wire *shared = mmap(NULL, sizeof(wire), PROT_READ | PROT_WRITE, MAP_SHARED, self->memory, 0);
    if (shared == MAP_FAILED) {
        return false;
    }
    self->wire = shared;
    shared->bell = self->bell[CHILDS];
    shared->calls = self->launch->guest->calls;
    shared->address_mask = CW_BIT(CW_MIN(self->launch->guest->bits, ADDRESS_BITS)) - 1;
    shared->seed = self->launch->seed;
    return sem_init(&shared->free, true, WIRE_CHUNKS - 1) == 0;
}

static bool make_events(emulator *self) {
    self->events = event_base_new();
    if (!self->events) {
        return false;
    }
    self->rung = event_new(self->events, self->bell[OURS], EV_READ | EV_PERSIST, on_bell, self);
    self->printed =
        event_new(self->events, self->output[OURS], EV_READ | EV_PERSIST, on_output, self);
    self->check = event_new(self->events, -1, EV_PERSIST, on_check, self);
    return self->rung && self->printed && self->check && event_add(self->rung, NULL) == 0 &&
           event_add(self->printed, NULL) == 0 &&
           event_add(self->check, &(struct timeval){.tv_usec = 100000}) == 0;
}

static void become_qemu(const emulator *self, const char *const *arguments) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    personality(ADDR_NO_RANDOMIZE); /* where this is forbidden, QEMU's own layout is still fixed */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGPIPE, SIG_DFL);
    fcntl(self->memory, F_SETFD, 0);
    fcntl(self->bell[CHILDS], F_SETFD, 0);
    dup2(self->output[CHILDS], STDOUT_FILENO);
    dup2(self->output[CHILDS], STDERR_FILENO);
    execve(arguments[0], (char *const *)arguments, (char *const *)self->launch->environment.at);
    _exit(127);
}

static bool spawn(emulator *self, cw_arena *arena) {
    const launch *what = self->launch;
    const char **arguments = CW_NEW(arena, const char *, what->arguments.count + 4);
    arguments[0] = what->qemu;
    arguments[1] = "-plugin";
    arguments[2] = cw_format(arena, "file=%s,wire=%d", what->plugin, self->memory);
    memcpy(arguments + 3, what->arguments.at, what->arguments.count * sizeof *arguments);
    self->child = fork();
    if (self->child == 0) {
        become_qemu(self, arguments);
    }
    return self->child > 0;
}

static void close_once(int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
        *descriptor = -1;
    }
}

emulator *emulator_start(const launch *what, const volatile sig_atomic_t *cancelled,
                         cw_arena *arena, cw_error *error) {
    emulator *self = CW_NEW(arena, emulator, 1);
    *self = (emulator){
        .launch = what, .cancelled = cancelled, .memory = -1, .bell = {-1, -1}, .output = {-1, -1}};
    bool good = make_wire(self) && make_events(self) && spawn(self, arena);
    if (!good) {
        cw_fail(error, (cw_where){what->name, 0}, "cannot start %s: %s", what->qemu,
                strerror(errno));
    }
    close_once(&self->memory);
    close_once(&self->bell[CHILDS]);
    close_once(&self->output[CHILDS]);
    if (!good) {
        emulator_stop(self);
    }
    return good ? self : NULL;
}

void emulator_stop(emulator *self) {
    if (!self) {
        return;
    }
    end_child(self);
    struct event *events[] = {self->rung, self->printed, self->check};
    for (size_t i = 0; i < CW_COUNT(events); i++) {
        if (events[i]) {
            event_free(events[i]);
        }
    }
    if (self->events) {
        event_base_free(self->events);
    }
    if (self->wire) {
        munmap(self->wire, sizeof(wire));
    }
    close_once(&self->bell[OURS]);
    close_once(&self->output[OURS]);
    *self = (emulator){
        .launch = self->launch, .bell = {-1, -1}, .output = {-1, -1}, .status = self->status};
}

/* ---- How it ended ---- */

uint32_t emulator_instructions(const emulator *self) { return (uint32_t)self->wire->instructions; }

bool emulator_saw_all(const emulator *self, cw_error *error) {
    static const char *const stops[] = {
        [STOP_THREAD] =
            "started a second thread, and only one can be simulated; run it with one thread",
        [STOP_FORK] = "started another process, which cannot be simulated; run the one that does "
                      "the work directly",
        [STOP_EXEC] = "called exec, and the new program cannot be simulated; run that one directly",
    };
    cw_where where = {self->launch->name, 0};
    wire_stop stop = self->wire->stop;
    if (stop > STOP_NONE && stop <= STOP_EXEC) {
        return cw_fail(error, where, "the program %s, or end the run sooner with --max",
                       stops[stop]);
    }
    return self->wire->instructions ||
           cw_fail(error, where,
                   "%s ended before the program began; check --qemu and --qemu-cpu. "
                   "It must be a QEMU from 7.2 to 11.0 for %s, built with plug-ins",
                   self->launch->qemu, self->launch->guest->isa);
}

bool emulator_succeeded(const emulator *self, cw_error *error) {
    cw_where where = {self->launch->name, 0};
    if (WIFSIGNALED(self->status)) {
        int number = WTERMSIG(self->status);
        return cw_fail(
            error, where, "the program crashed with signal %d (%s)%s", number, strsignal(number),
            number == SIGILL ? "; if it needs an extension that is off, give --qemu-cpu" : "");
    }
    return !self->status ||
           cw_fail(error, where, "the program exited with status %d", WEXITSTATUS(self->status));
}
