#include "cli/command.h"
#include "cli/inspect/inspect.h"
#include "cli/report/report.h"
#include "cli/study/comparison.h"
#include "cli/study/study.h"

#include <string.h>

enum { SIDES = 2 };

typedef struct settings {
    study study;
    cw_request request;
    cw_words sets[SIDES];
    bool json;
    const char *html;
    report_needs needs;
    cw_design *designs[SIDES];
} settings;

static const cli_option options[] = {
    CLI_OPTION("set-a", EACH, settings, sets[0], .value = "SECTION.KEY=VALUE",
               .help = "override a key of A alone"),
    CLI_OPTION("set-b", EACH, settings, sets[1], .value = "SECTION.KEY=VALUE",
               .help = "or of B alone"),
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object for each region"),
    CLI_OPTION("html", TEXT, settings, html, .value = "FILE",
               .help = "also write a page of charts, with both timelines"),
    CLI_OPTION("window", TEXT, settings, needs.window, .value = "FIRST:COUNT",
               .help = "the instructions that those show (0:100000)"),
};

/* The settings of one side's views become its own, since the sides may have different cores. */
static bool add_side(cli_context *cli, settings *s, size_t side, cw_overrides given) {
    study_point *point = CW_PUSH(cli->arena, s->study.points);
    point->core = cli->operands.at[side];
    cw_overrides all = given;
    for (size_t i = 0; i < s->sets[side].count; i++) {
        all = cli_with_set(cli->arena, all, s->sets[side].at[i]);
    }
    if (s->html && !report_add_views(cli, point->core, &all, &s->needs)) {
        return false;
    }
    for (size_t i = given.sets.count; i < all.sets.count; i++) {
        *CW_PUSH(cli->arena, point->sets) = all.sets.at[i];
    }
    for (size_t i = 0; i < all.views.count; i++) {
        s->study.overrides = cli_with_view(cli->arena, s->study.overrides, all.views.at[i]);
    }
    s->designs[side] = study_load(&s->study, side, &cli->error);
    return s->designs[side];
}

static const char *side_name(cli_context *cli, const settings *s, size_t side) {
    const char *name = cw_format(cli->arena, "%c: %s", "AB"[side], cli -> operands.at[side]);
    for (size_t i = 0; i < s->sets[side].count; i++) {
        name = cw_format(cli->arena, "%s %s", name, s->sets[side].at[i]);
    }
    return name;
}

/* The result without its views, which a page shows and the comparison sums up. */
static json_t *bare(json_t *result) {
    json_t *copy = json_copy(result);
    json_object_del(copy, "views");
    return copy;
}

static json_t *compare_region(cli_context *cli, const settings *s, size_t region,
                              json_t *differences, json_t *page) {
    json_t *a = study_result(&s->study, 0, region);
    json_t *b = study_result(&s->study, 1, region);
    double speedup =
        json_number_value(json_object_get(b, "ipc")) / json_number_value(json_object_get(a, "ipc"));
    json_t *comparison =
        json_pack("{so sO so so so so}", "input", cw_json_text(s->study.windows.at[region].name),
                  "differences", differences, "a", bare(a), "b", bare(b), "speedup",
                  cw_json_real(speedup), "cpi_stack", comparison_of_stacks(a, b, cli->arena));
    for (size_t side = 0; page && side < SIDES; side++) {
        report_add_run(cli, page, side_name(cli, s, side), s->designs[side],
                       json_incref(side ? b : a));
    }
    json_decref(a);
    json_decref(b);
    return comparison;
}

static bool give_results(cli_context *cli, const settings *s) {
    json_t *differences = comparison_of_designs(s->designs[0], s->designs[1], cli->arena);
    const char *title =
        cw_format(cli->arena, "%s against %s", cli->operands.at[0], cli->operands.at[1]);
    json_t *page = s->html ? report_page("compare", title) : NULL;
    json_t *comparisons = json_array();
    if (!s->json) {
        printf("%s\n%s\n", side_name(cli, s, 0), side_name(cli, s, 1));
        comparison_print_keys(differences, stdout);
    }
    for (size_t region = 0; region < s->study.windows.count; region++) {
        json_t *comparison = compare_region(cli, s, region, differences, page);
        json_array_append_new(comparisons, comparison);
        if (s->json) {
            cli_print_json(json_incref(comparison));
            continue;
        }
        if (s->study.windows.count > 1) {
            printf("\n%s %s\n", inspect_text(comparison, "input"),
                   inspect_text(json_object_get(comparison, "a"), "region"));
        }
        comparison_print_cycles(comparison, stdout);
    }
    json_object_set_new(page, "comparisons", comparisons);
    bool good = !page || report_write_html(cli, page, s->html);
    json_decref(page);
    json_decref(differences);
    return good;
}

static bool compare(cli_context *cli, settings *s) {
    study *both = &s->study;
    cw_overrides given = both->overrides = cli_with_view(cli->arena, both->overrides, "cpi_stack");
    if (!add_side(cli, s, 0, given) || !add_side(cli, s, 1, given) ||
        !cli_choose_input(cli, &s->request, SIDES, cli_needs_input(s->designs[0]))) {
        return false;
    }
    study_add_window(both, &s->request);
    return study_keep_inputs(both) && study_find_regions(both) && study_run_all(both) &&
           (both->failure_count ? cli_fail_quietly(cli, 1) : give_results(cli, s));
}

static bool run(cli_context *cli) {
    settings s = {.study.cli = cli, .needs.html = true};
    cli_group groups[] = {cli_core_group(&s.study.overrides), cli_input_group(&s.request),
                          CLI_GROUP("Comparison", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), SIDES, SIDES + 1);
    if (s.study.overrides.views.count) {
        return cli_misuse(cli, "a comparison prints no views; use --html, or `corewire run`");
    }
    bool good = (s.html || !s.needs.window || cli_misuse(cli, "--window needs --html")) &&
                report_check_output(cli, s.html, NULL, 0) && compare(cli, &s);
    study_close(&s.study);
    cw_design_free(s.designs[0]);
    cw_design_free(s.designs[1]);
    return good;
}

CLI_COMMAND(compare, .run = run,
            .usage = "CORE CORE INPUT [options]\nCORE CORE [options] -- PROGRAM [ARG]...",
            .summary = "run two cores, and explain the difference in cycles");
