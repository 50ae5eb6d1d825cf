/* An event loop that notices Ctrl-C and, at a terminal, keeps a line of progress up to date. */
#ifndef CLI_COMMON_WATCH_H
#define CLI_COMMON_WATCH_H

#include <corewire/base.h>

typedef struct cli_watch {
    /* The caller fills in these two. */
    void (*describe)(void *context, double seconds, char *line, size_t room);
    void *context;

    struct event_base *events; /* the caller runs it, and may add events */
    bool interrupted;          /* Ctrl-C, which also ends the loop */
    struct event *interrupt, *tick;
    double start;
    bool shown;
} cli_watch;

void cli_watch_start(cli_watch *watch);
void cli_watch_erase(cli_watch *watch); /* before printing something else */
void cli_watch_stop(cli_watch *watch);

/* "[#####     ] 120 of 400 runs, 12 s left", of which the first `before` took no time. */
void cli_describe_bar(size_t before, size_t done, size_t total, double seconds, char *line,
                      size_t room);

/* Seconds on a clock that only goes forward. */
double cli_seconds(void);

#endif
