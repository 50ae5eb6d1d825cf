#include "cli/common/watch.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

double cli_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void on_interrupt(evutil_socket_t number, short what, void *context) {
    (void)number, (void)what;
    cli_watch *watch = context;
    watch->interrupted = true;
    event_base_loopbreak(watch->events);
}

static void on_tick(evutil_socket_t none, short what, void *context) {
    (void)none, (void)what;
    cli_watch *watch = context;
    char line[128];
    watch->describe(watch->context, cli_seconds() - watch->start, line, sizeof line);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    /* A line that wrapped could not be erased. */
    fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, line);
    watch->shown = true;
}

void cli_watch_start(cli_watch *watch) {
    watch->events = event_base_new();
    if (!watch->events) {
        fputs("corewire: cannot start an event loop\n", stderr);
        exit(1);
    }
    watch->start = cli_seconds();
    watch->interrupt = evsignal_new(watch->events, SIGINT, on_interrupt, watch);
    watch->tick = event_new(watch->events, -1, EV_PERSIST, on_tick, watch);
    struct sigaction before;
    sigaction(SIGINT, NULL, &before);
    if (before.sa_handler != SIG_IGN) { /* as it is in a script's background job */
        event_add(watch->interrupt, NULL);
    }
    if (isatty(STDERR_FILENO)) {
        event_add(watch->tick, &(struct timeval){.tv_usec = 400000});
    }
}

void cli_watch_erase(cli_watch *watch) {
    if (watch->shown) {
        fputs("\r\033[K", stderr);
    }
    watch->shown = false;
}

void cli_watch_stop(cli_watch *watch) {
    cli_watch_erase(watch);
    event_free(watch->interrupt);
    event_free(watch->tick);
    event_base_free(watch->events);
}

void cli_describe_bar(size_t before, size_t done, size_t total, double seconds, char *line,
                      size_t room) {
    static const char bar[] = "##############################";
    const int width = (int)sizeof bar - 1;
    char left[32] = "";
    if (done > before) {
        snprintf(left, sizeof left, ", %.0f s left",
                 seconds * (double)(total - done) / (double)(done - before));
    }
    snprintf(line, room, "[%-*.*s] %zu of %zu runs%s", width,
             (int)((size_t)width * done / CW_MAX(total, 1)), bar, done, total, left);
}
