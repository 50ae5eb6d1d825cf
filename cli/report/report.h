/* Files to look at: a page for a browser, and a log for the Konata viewer. */
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include "cli/common/context.h"

#include <corewire/json.h>
#include <corewire/kanata.h>

/* Refuses, before any work, a `path` that cannot be written, or that is an operand or one of
 * `sources`. Any of these may be NULL. */
bool report_check_output(cli_context *cli, const char *path, const char *const *sources,
                         size_t count);

/* The views that a report draws on, and their settings. */
typedef struct report_needs {
    bool html;          /* all that a page shows, and not just the pipeline */
    bool log;           /* the core must then have a pipeline */
    const char *window; /* the value of --window, or NULL */
    cw_words hidden;    /* filled in: the views that the user did not ask for */
    cw_words spelt;     /* likewise: those whose rows come as text, to be printed as arrays */
} report_needs;

bool report_add_views(cli_context *cli, const char *core, cw_overrides *overrides,
                      report_needs *needs);

/* For --json. True if it changed `overrides`, so that the design must be loaded again. */
bool report_spell_rows(cli_context *cli, const cw_design *design, cw_overrides *overrides,
                       report_needs *needs);
/* Prints a run's result on a line, and frees it. */
void report_print_json(json_t *result, const report_needs *needs);

/* What a page shows: "kind", "title", and what its command adds; see templates/report/page.js. */
json_t *report_page(const char *kind, const char *title);
/* Adds a run, of which it takes `result`. */
void report_add_run(cli_context *cli, json_t *page, const char *title, const cw_design *design,
                    json_t *result);
bool report_write_html(cli_context *cli, const json_t *page, const char *path);

/* Both do nothing without a `path`. Discard the output afterwards. */
typedef struct report_log {
    const char *path;
    cw_output output;
    cw_kanata *kanata;
} report_log;

bool report_open_log(cli_context *cli, report_log *log);
bool report_commit_log(cli_context *cli, report_log *log);

#endif
