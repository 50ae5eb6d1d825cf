/* Figures that were measured elsewhere, from a CSV file. */
#include "cli/calibrate/calibrate.h"
#include "cli/table/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool find_column(cli_context *cli, const table_row *header, const char *name, size_t *at) {
    for (*at = 0; *at < header->cells.count; ++*at) {
        if (strcasecmp(header->cells.at[*at], name) == 0) {
            return true;
        }
    }
    return cw_fail(&cli->error, header->where,
                   "there is no column '%s'; the first row must name 'item' and 'cycles'", name);
}

static bool read_figure(cli_context *cli, const char *cell, cw_where where, figure *read) {
    char *end = NULL;
    read->cycles = strtod(cell, &end);
    read->known = *cell;
    if (strchr(cell, ',')) {
        return cw_fail(&cli->error, where,
                       "'%s' has a comma; write a decimal point, and no thousands separator", cell);
    }
    return !*cell || (!*end && isnormal(read->cycles) && read->cycles > 0) ||
           cw_fail(&cli->error, where,
                   "'%s' is not a positive number of cycles; correct it, or leave the cell empty",
                   cell);
}

/* An unquoted decimal comma moves the fraction into the column of words after it. */
static const char *figure_text(cw_arena *arena, const table_row *header, const table_row *row,
                               size_t at) {
    const char *cell = row->cells.at[at];
    const char *next = at + 1 < row->cells.count ? row->cells.at[at + 1] : "";
    bool split = *cell && *next && strcasecmp(header->cells.at[at + 1], "per") == 0 &&
                 !cell[strspn(cell, "0123456789")] && !next[strspn(next, "0123456789")];
    return split ? cw_format(arena, "%s,%s", cell, next) : cell;
}

static bool find_item(cli_context *cli, const char *name, cw_where where, size_t *at) {
    cw_nearest nearest = {.wrong = cw_lower(cli->arena, name)};
    for (*at = 0; *at < probe_count; ++*at) {
        if (strcmp(probes[*at].name, nearest.wrong) == 0) {
            return true;
        }
        cw_nearest_offer(&nearest, probes[*at].name);
    }
    return cw_fail_unknown(&cli->error, where, "item", &nearest);
}

bool calibrate_read_reference(cli_context *cli, const char *path, figure *reference) {
    table_rows rows;
    size_t item = 0;
    size_t cycles = 0;
    if (!table_read(&rows, cli->arena, path, &cli->error) ||
        !find_column(cli, rows.at, "item", &item) ||
        !find_column(cli, rows.at, "cycles", &cycles)) {
        return false;
    }
    unsigned *lines = CW_NEW(cli->arena, unsigned, probe_count);
    bool any = false;
    for (const table_row *row = rows.at + 1; row < rows.at + rows.count; row++) {
        size_t at = 0;
        if (!find_item(cli, row->cells.at[item], row->where, &at) ||
            !read_figure(cli, figure_text(cli->arena, rows.at, row, cycles), row->where,
                         &reference[at])) {
            return false;
        }
        if (lines[at]) {
            return cw_fail(&cli->error, row->where, "%s is on line %u too; keep one",
                           probes[at].name, lines[at]);
        }
        lines[at] = row->where.line;
        any |= reference[at].known;
    }
    return any || cw_fail(&cli->error, (cw_where){path, 0},
                          "it has no figures; fill in the column 'cycles'");
}
