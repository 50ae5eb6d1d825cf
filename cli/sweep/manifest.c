/* A manifest: a CSV file of weighted windows, such as SimPoints. */
#include "cli/common/groups.h"
#include "cli/sweep/sweep.h"
#include "cli/table/csv.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum column {
    INPUT,
    WEIGHT,
    NAME,
    WORKLOAD,
    ITERATIONS,
    SKIP,
    WARMUP,
    MAX,
    COLUMNS
} column;

static const char *const names[COLUMNS] = {"input",      "weight", "name",   "workload",
                                           "iterations", "skip",   "warmup", "max"};

static bool read_header(cli_context *cli, const table_row *header, column *columns) {
    bool has_input = false;
    for (size_t i = 0; i < header->cells.count; i++) {
        cw_nearest nearest = {.wrong = header->cells.at[i]};
        for (columns[i] = 0; columns[i] < COLUMNS; columns[i]++) {
            if (strcasecmp(names[columns[i]], nearest.wrong) == 0) {
                break;
            }
            cw_nearest_offer(&nearest, names[columns[i]]);
        }
        if (columns[i] == COLUMNS) {
            return cw_fail_unknown(&cli->error, header->where, "column", &nearest);
        }
        has_input |= columns[i] == INPUT;
    }
    return has_input || cli->program || cli->operands.count == 2 ||
           cw_fail(&cli->error, header->where,
                   "no column 'input'; add it, or name one input on the command line");
}

static bool read_counts(cli_context *cli, const char *const *cells, study_window *window) {
    cw_request *request = &window->request;
    uint64_t *fields[] = {&request->iterations, &request->skip, &request->warmup, &request->max};
    for (column i = ITERATIONS; i < COLUMNS; i++) {
        if (cells[i] &&
            (!cli_parse_count(table_whole(cli->arena, cells[i]), fields[i - ITERATIONS]) ||
             *fields[i - ITERATIONS] > CLI_MOST_INSTRUCTIONS)) {
            return cw_fail(&cli->error, window->where,
                           "%s is '%s'; write a whole number up to 10^18, such as 300 or 10M",
                           names[i], cells[i]);
        }
    }
    char *end = NULL;
    window->weight = cells[WEIGHT] ? strtod(cells[WEIGHT], &end) : 1;
    if (end && (*end || !isfinite(window->weight) || window->weight <= 0)) {
        return cw_fail(&cli->error, window->where,
                       "weight is '%s'; write a number above 0, such as 0.25", cells[WEIGHT]);
    }
    return true;
}

static bool add_window(sweep *self, const char *const *cells, cw_request request, cw_where where) {
    cli_context *cli = self->study.cli;
    if (cells[INPUT]) {
        request.path = cw_path_beside(cli->arena, self->manifest, cells[INPUT]);
        request.program = NULL;
    } else if (!request.path && !request.program) {
        return cw_fail(&cli->error, where, "the input is empty; name a file");
    }
    study_window *window = study_add_window(&self->study, &request);
    window->where = where;
    if (!read_counts(cli, cells, window)) {
        return false;
    }
    const char *input = cells[INPUT] ? cells[INPUT] : window->name;
    window->workload = cells[WORKLOAD] ? cells[WORKLOAD] : input;
    window->name = cells[NAME]   ? cells[NAME]
                   : cells[SKIP] ? cw_format(cli->arena, "%s@%" PRIu64, input, window->request.skip)
                                 : input;
    return true;
}

/* Names that differ only in case are one, as first spelt. */
static const char *first_spelling(cw_arena *arena, cw_map *known, const char *name) {
    const char **first =
        (const char **)cw_map_put(arena, known, cw_lower(arena, name), strlen(name));
    *first = *first ? *first : name;
    return *first;
}

bool sweep_read_manifest(sweep *self, const cw_request *defaults) {
    cli_context *cli = self->study.cli;
    table_rows rows;
    if (!table_read(&rows, cli->arena, self->manifest, &cli->error)) {
        return false;
    }
    column *columns = CW_NEW(cli->arena, column, rows.at[0].cells.count);
    cw_map workloads = {0};
    bool good = read_header(cli, &rows.at[0], columns);
    for (const table_row *row = rows.at + 1; good && row < rows.at + rows.count; row++) {
        const char *cells[COLUMNS] = {0};
        for (size_t i = 0; i < row->cells.count; i++) {
            cells[columns[i]] = row->cells.at[i][0] ? row->cells.at[i] : NULL;
            if (columns[i] == WEIGHT && !cells[WEIGHT]) {
                return cw_fail(&cli->error, row->where, "the weight is empty; give every row one");
            }
        }
        if (row == &rows.at[rows.count - 1] &&
            fnmatch("total?(s)?(:)", row->cells.at[0], FNM_CASEFOLD | FNM_EXTMATCH) == 0) {
            return cw_fail(&cli->error, row->where, "a row of totals is no window; remove it");
        }
        if (cells[WORKLOAD]) {
            cells[WORKLOAD] = first_spelling(cli->arena, &workloads, cells[WORKLOAD]);
        }
        good = add_window(self, cells, *defaults, row->where);
    }
    return good;
}
