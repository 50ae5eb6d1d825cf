/* A page is templates/report/page.html with its styles, scripts and data written into it. */
#include "cli/inspect/inspect.h"
#include "cli/report/report.h"

#include <string.h>

json_t *report_page(const char *kind, const char *title) {
    return json_pack("{ss so s[]}", "kind", kind, "title", cw_json_text(title), "runs");
}

void report_add_run(cli_context *cli, json_t *page, const char *title, const cw_design *design,
                    json_t *result) {
    json_t *facts = inspect_design(design, cli->arena);
    json_object_del(facts, "files"); /* a page that is passed on need not tell of local paths */
    json_array_append_new(
        json_object_get(page, "runs"),
        json_pack("{so so so}", "title", cw_json_text(title), "design", facts, "result", result));
}

/* JSON has '<' only within strings, where it could end the script element that holds it. */
static int write_escaped(const char *bytes, size_t size, void *out) {
    for (const char *end = bytes + size; bytes < end; bytes++) {
        if (*bytes == '<') {
            fputs("\\u003c", out);
        } else {
            putc_unlocked(*bytes, (FILE *)out);
        }
    }
    return 0;
}

static bool read_shipped(cli_context *cli, const char *relative, cw_text *text) {
    return cw_text_read(text, cli->arena, cw_registry_path(cli->registry, cli->arena, relative),
                        (cw_where){0}, &cli->error);
}

static bool fill_template(cli_context *cli, const json_t *page, FILE *out) {
    static const char include[] = "@include ";
    cw_text text;
    bool good = read_shipped(cli, "templates/report/page.html", &text);
    for (const char *line; good && (line = cw_text_line(&text));) {
        cw_text part;
        if (strcmp(line, "@data") == 0) {
            json_dump_callback(page, write_escaped, out, CW_JSON_FLAGS | JSON_COMPACT);
        } else if (strncmp(line, include, strlen(include)) != 0) {
            fputs(line, out);
        } else {
            good = read_shipped(cli, line + strlen(include), &part);
            fputs(good ? part.next : "", out);
        }
        putc('\n', out);
    }
    return good;
}

bool report_write_html(cli_context *cli, const json_t *page, const char *path) {
    cw_output output;
    bool good = cw_output_open(&output, path, &cli->error) &&
                fill_template(cli, page, output.file) && cw_output_commit(&output, &cli->error);
    cw_output_discard(&output);
    return good;
}
