/* Files to look at: a page for a browser, and a log for the Konata viewer. */
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include "cli/common/context.h"

#include <corewire/json.h>

/* Refuses, before any work, a `path` that cannot be written, or that is an operand or one of
 * `sources`. Any of these may be NULL. */
bool report_check_output(cli_context *cli, const char *path, const char *const *sources,
                         size_t count);

/* The views that a report draws on, and their settings. */
typedef struct report_needs {
    bool html;          /* all that a page shows, and not just the pipeline */
    const char *window; /* the value of --window, or NULL */
    cw_words hidden;    /* filled in: the views that the user did not ask for */
} report_needs;

bool report_add_views(cli_context *cli, const char *core, cw_overrides *overrides,
                      report_needs *needs);

/* What a page shows: "kind", "title", and what its command adds; see templates/report/page.js. */
json_t *report_page(const char *kind, const char *title);
/* Adds a run, of which it takes `result`. */
void report_add_run(cli_context *cli, json_t *page, const char *title, const cw_design *design,
                    json_t *result);
bool report_write_html(cli_context *cli, const json_t *page, const char *path);

/* From the pipeline views of a page's runs, one after another. */
bool report_write_kanata(cli_context *cli, const json_t *page, const char *path);

#endif
