#include "cli/common/simulate.h"

#include <event2/event.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { SLICE = 20000 }; /* active cycles: a few milliseconds */

typedef struct watch {
    cw_model *model;
    struct event_base *events;
    struct event *interrupt, *tick;
    double start;
    bool interrupted, shown;
} watch;

double cli_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void cli_show_progress(const char *text) {
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0) {
        /* A line that wrapped could not be erased. */
        fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, text);
    }
}

static void on_interrupt(evutil_socket_t number, short what, void *context) {
    (void)number, (void)what;
    ((watch *)context)->interrupted = true;
}

static void on_tick(evutil_socket_t none, short what, void *context) {
    (void)none, (void)what;
    watch *self = context;
    size_t count = 0;
    const cw_core *cores = cw_model_cores(self->model, &count);
    double retired = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        retired += (double)cores[i].retired;
        total += (double)cores[i].stream.total;
    }
    char share[16] = "";
    if (total >= retired && total > 0) {
        snprintf(share, sizeof share, " (%.0f%%)", 100 * retired / total);
    }
    uint64_t cycles = cw_model_cycles(self->model);
    char line[128];
    snprintf(line, sizeof line, "%.1f M instructions%s, IPC %.2f, %.1f M a second", retired / 1e6,
             share, cycles ? (double)cw_model_instructions(self->model) / (double)cycles : 0,
             retired / 1e6 / (cli_seconds() - self->start));
    cli_show_progress(line);
    self->shown = true;
}

static void start_watching(watch *self) {
    struct sigaction before;
    sigaction(SIGINT, NULL, &before);
    self->interrupt = evsignal_new(self->events, SIGINT, on_interrupt, self);
    self->tick = event_new(self->events, -1, EV_PERSIST, on_tick, self);
    if (before.sa_handler != SIG_IGN) { /* as it is in a script's background job */
        event_add(self->interrupt, NULL);
    }
    if (isatty(STDERR_FILENO)) {
        event_add(self->tick, &(struct timeval){.tv_usec = 500000});
    }
}

static void stop_watching(watch *self) {
    if (self->shown) {
        cli_show_progress("");
    }
    event_free(self->interrupt);
    event_free(self->tick);
    event_base_free(self->events);
}

cli_outcome cli_simulate(cw_model *model) {
    watch self = {.model = model, .start = cli_seconds()};
    cw_state state = cw_model_step(model, SLICE);
    /* Most runs are over by now, and never pay for an event loop. */
    if (state == CW_RUNNING && (self.events = event_base_new())) {
        start_watching(&self);
    }
    while (state == CW_RUNNING && !self.interrupted) {
        state = cw_model_step(model, SLICE);
        if (self.events) {
            event_base_loop(self.events, EVLOOP_NONBLOCK);
        }
    }
    if (self.events) {
        stop_watching(&self);
    }
    /* Ctrl-C also reaches a simulated program, whose death is then no error of its own. */
    if (self.interrupted) {
        return CLI_PARTIAL;
    }
    return state == CW_FINISHED ? CLI_FINISHED : CLI_FAILED;
}

void cli_mark_partial(const cw_model *model, FILE *out) {
    fprintf(out, "PARTIAL RESULTS: interrupted after %" PRIu64 " instructions\n\n",
            cw_model_instructions(model));
}
