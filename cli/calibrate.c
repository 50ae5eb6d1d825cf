#include "cli/command.h"
#include "cli/report/report.h"
#include "cli/table/csv.h"
#include "components/calibration/suite.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct settings {
    cw_overrides core;
    const char *reference, *emit, *fit;
    bool json, csv;
} settings;

static const cli_option options[] = {
    CLI_OPTION("reference", TEXT, settings, reference, .value = "FILE.csv",
               .help = "take the figures from this file instead of timing the host"),
    CLI_OPTION("emit", TEXT, settings, emit, .value = "DIR",
               .help = "only write the microbenchmarks as assembly, with a blank CSV"),
    CLI_OPTION("fit", TEXT, settings, fit, .value = "FILE.ini",
               .help = "write an overlay with the parameters that the reference identifies"),
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object"),
    CLI_OPTION("csv", FLAG, settings, csv, .help = "print the model's figures, as a reference"),
};

/* ---- The reference ---- */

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

static bool read_reference(cli_context *cli, const char *path, figure *reference) {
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

/* ---- The report. `after` is NULL without --fit. ---- */

static double error_of(const figure *model, const figure *reference) {
    return model->known && reference->known ? model->cycles / reference->cycles - 1 : NAN;
}

static void print_cycles(const figure *shown) {
    if (shown->known) {
        printf(" %9.2f%c", shown->cycles, shown->unsteady ? '~' : ' ');
    } else {
        printf(" %9s ", "-");
    }
}

static void print_error(double error) {
    if (isnan(error)) {
        printf(" %8s", "-");
    } else {
        printf(" %+7.1f%%", round(1000 * error) / 10 + 0.0);
    }
}

static void print_table(const suite *all, const figure *before, const figure *after) {
    printf("%-24s %9s  %9s  %8s%s  Cycles for each\n", "Item", "Model", "Reference", "Error",
           after ? "    Fitted     Error" : "");
    bool unsteady = false;
    for (size_t i = 0; i < probe_count; i++) {
        const figure *reference = &all->reference[i];
        if (!probes[i].patterns[all->isa]) {
            continue;
        }
        printf("%-24s", probes[i].name);
        print_cycles(&before[i]);
        print_cycles(reference);
        print_error(error_of(&before[i], reference));
        if (after) {
            print_cycles(&after[i]);
            print_error(error_of(&after[i], reference));
        }
        const char *why_not = before[i].why_not ? before[i].why_not : reference->why_not;
        printf(why_not ? "  %s (%s)\n" : "  %s\n", probes[i].per, why_not);
        unsteady |= reference->unsteady;
    }
    if (unsteady) {
        printf("\n~ Unsteady: the core was shared, or repeats differ by over %g%%. Nothing is "
               "fitted to it.\n",
               100 * NATIVE_STEADY);
    }
}

static json_t *number(bool known, double value) { return known ? json_real(value) : json_null(); }

static void print_json(const suite *all, const figure *before, const figure *after) {
    json_t *items = json_object();
    for (size_t i = 0; i < probe_count; i++) {
        const figure *reference = &all->reference[i];
        double error = error_of(&before[i], reference);
        if (probes[i].patterns[all->isa]) {
            json_object_set_new(
                items, probes[i].name,
                json_pack("{so so so sb so*}", "model", number(before[i].known, before[i].cycles),
                          "reference", number(reference->known, reference->cycles), "error",
                          number(!isnan(error), error), "unsteady", reference->unsteady, "fitted",
                          after ? number(after[i].known, after[i].cycles) : NULL));
        }
    }
    cli_print_json(json_pack("{ss so}", "isa", probe_isa_names[all->isa], "items", items));
}

static void print_csv(const figure *model) {
    puts("item,cycles,per");
    for (size_t i = 0; i < probe_count; i++) {
        if (model[i].known) {
            printf("%s,%.4f,%s\n", probes[i].name, model[i].cycles, probes[i].per);
        }
    }
}

/* ---- The command ---- */

static bool fit(cli_context *cli, suite *all, const char *path) {
    size_t given = all->overrides.sets.count;
    fitted_keys keys = suite_fit(all);
    all->model = CW_NEW(cli->arena, figure, probe_count);
    suite_run_model(all);
    cw_output overlay;
    if (!cw_output_open(&overlay, path, &cli->error)) {
        return false;
    }
    suite_write_overlay(all, given, keys, overlay.file);
    return cw_output_commit(&overlay, &cli->error);
}

static bool compare(cli_context *cli, const settings *s, suite *all) {
    if (!s->reference && !s->csv) {
        suite_run_host(all);
    }
    suite_run_model(all);
    const figure *before = all->model;
    if (s->fit && !fit(cli, all, s->fit)) {
        return false;
    }
    if (s->csv) {
        print_csv(before);
    } else {
        (s->json ? print_json : print_table)(all, before, s->fit ? all->model : NULL);
    }
    return true;
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {CLI_GROUP("Options", options, &s), cli_core_group(&s.core)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 1);
    if (s.core.views.count) {
        return cli_misuse(cli, "no run is shown; leave out --view");
    }
    if ((s.emit || s.csv) && (s.reference || s.fit || s.json || (s.emit && s.csv))) {
        return cli_misuse(cli, "--%s compares nothing; give it alone", s.emit ? "emit" : "csv");
    }
    suite all = {cli->registry, cli->arena, cli->operands.at[0], s.core};
    if (!suite_open(&all, &cli->error) ||
        (s.reference && !read_reference(cli, s.reference, all.reference))) {
        return false;
    }
    if (s.emit) {
        return probes_emit(s.emit, all.isa, cli->arena, &cli->error);
    }
    if (!s.reference && !s.csv && (all.isa != PROBE_X86 || !native_host())) {
        return cli_misuse(cli,
                          "only x86-64 is timed on the host; time what --emit writes on a machine "
                          "for %s, and give the figures with --reference",
                          probe_isa_names[all.isa]);
    }
    return report_check_output(cli, s.fit, &s.reference, 1) && compare(cli, &s, &all);
}

CLI_COMMAND(calibrate, .run = run, .usage = "CORE [options]",
            .summary = "compare a core with real hardware on microbenchmarks, and fit it",
            .details = "Each microbenchmark runs on the model and, without --reference, on this\n"
                       "host. The instruction set is the core's, or that of --triple.");
