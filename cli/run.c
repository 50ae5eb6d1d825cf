#include "cli/command.h"
#include "cli/common/op_names.h"
#include "cli/report/report.h"
#include "cli/study/sensitivity.h"
#include "components/calibration/measure.h"

#include <corewire/report.h>

typedef struct settings {
    cw_overrides core;
    cw_request request;
    bool json, measure;
    const char *html;
    report_log log;
    report_needs needs;

    json_t *page; /* if --html */
    bool has_results;
    json_t *rankings; /* if --view sensitivity */
} settings;

static const cli_option options[] = {
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object for each region"),
    CLI_OPTION("measure", FLAG, settings, measure,
               .help = "also time an x86-64 loop on this host, if it is safe to run"),
    CLI_OPTION("html", TEXT, settings, html, .value = "FILE",
               .help = "also write a page of charts, with a timeline"),
    CLI_OPTION("kanata", TEXT, settings, log.path, .value = "FILE",
               .help = "also write a log for the Konata viewer"),
    CLI_OPTION("window", TEXT, settings, needs.window, .value = "FIRST:COUNT",
               .help = "the instructions that those two show (0:100000)"),
};

static json_t *result_json(cw_model *model, cw_words hidden, bool partial) {
    json_t *result = cw_model_json_without(model, hidden);
    if (partial) {
        json_object_set_new(result, "partial", json_true());
    }
    return result;
}

/* NULL if the input marks no regions. */
static const char *region_title(cli_context *cli, const cw_model *model, size_t region) {
    size_t count = 0;
    const cw_core *cores = cw_model_cores(model, &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = cores[i].stream.region;
        if (name) {
            return cw_format(cli->arena, "[%zu] Code Region%s%s", region, *name ? " - " : "", name);
        }
    }
    return NULL;
}

static void give_results(cli_context *cli, settings *s, cw_model *model, size_t region,
                         bool partial) {
    const char *title = region_title(cli, model, region);
    measurement host;
    bool measures = s->measure && !partial;
    if (measures) {
        measure_loop(model, region, &host);
    }
    if (s->json) {
        json_t *result = result_json(model, s->needs.hidden, partial);
        if (measures) {
            json_object_set_new(result, "measure", measurement_json(&host));
        }
        report_print_json(result, &s->needs);
    } else {
        if (title) {
            printf("\n%s\n\n", title);
        }
        if (partial) {
            cli_mark_partial(model, stdout);
        }
        cw_model_report_without(model, s->needs.hidden, stdout);
        if (measures) {
            measurement_print(&host, stdout);
        }
    }
    s->has_results = true;
    if (s->page) {
        report_add_run(cli, s->page, title, cw_model_design(model),
                       result_json(model, (cw_words){0}, partial));
    }
}

static bool run_region(cli_context *cli, settings *s, const cw_design *design, cw_input *input,
                       size_t region) {
    cw_model *model =
        cw_model_new(design, input, region, json_array_get(s->rankings, region), &cli->error);
    if (model && s->log.kanata) {
        cw_kanata_follow(s->log.kanata, model);
    }
    if (model) {
        cli_note_op_names(model, cli->arena);
    }
    cli_outcome outcome =
        model && cli_options_apply(cli, model, input) ? cli_simulate(model) : CLI_FAILED;
    /* A program that crashed or exited with an error has still been simulated. */
    if (outcome != CLI_FAILED || (model && cw_model_drained(model))) {
        give_results(cli, s, model, region, outcome == CLI_PARTIAL);
    }
    cw_model_free(model);
    return outcome == CLI_PARTIAL ? cli_fail_quietly(cli, CLI_INTERRUPTED)
                                  : outcome == CLI_FINISHED;
}

static bool write_reports(cli_context *cli, settings *s) {
    return !s->has_results || ((!s->html || report_write_html(cli, s->page, s->html)) &&
                               report_commit_log(cli, &s->log));
}

static bool run_design(cli_context *cli, settings *s, const cw_design *design) {
    const char *core = cli->operands.at[0];
    if (!cli_choose_input(cli, &s->request, 1, cli_needs_input(design))) {
        return false;
    }
    const char *name = s->request.program ? s->request.program[0] : s->request.path;
    if (s->html) {
        s->page = report_page("run", name ? cw_format(cli->arena, "%s on %s", name, core) : core);
    }
    if (sensitivity_wanted(design)) {
        s->rankings = sensitivity_rank(cli, core, &s->core, design, &s->request);
        if (!s->rankings) {
            return false;
        }
    }
    if (!report_open_log(cli, &s->log)) {
        return false;
    }
    cw_input *input = name ? cw_input_open(design, NULL, &s->request, &cli->error) : NULL;
    bool good = input || !name;
    cw_input bare = {.request = s->request, .regions = 1}; /* for cores with inputs of their own */
    cw_input *given = input ? input : &bare;
    for (size_t region = 0; good && !ferror(stdout) && region < given->regions; region++) {
        good = run_region(cli, s, design, given, region);
    }
    cw_input_close(input);
    return write_reports(cli, s) && good;
}

static bool prepare_reports(cli_context *cli, settings *s) {
    if (!s->html && !s->log.path) {
        return !s->needs.window || cli_misuse(cli, "--window needs --html or --kanata");
    }
    s->needs.html = s->html;
    s->needs.log = s->log.path;
    return cli_outputs_differ(cli, s->html, s->log.path) &&
           report_check_output(cli, s->html, NULL, 0) &&
           report_check_output(cli, s->log.path, NULL, 0) &&
           report_add_views(cli, cli->operands.at[0], &s->core, &s->needs);
}

static cw_design *load_design(cli_context *cli, settings *s) {
    cw_design *design = cw_design_load(cli->registry, cli->operands.at[0], &s->core, &cli->error);
    if (design && s->json && report_spell_rows(cli, design, &s->core, &s->needs)) {
        cw_design_free(design);
        design = cw_design_load(cli->registry, cli->operands.at[0], &s->core, &cli->error);
    }
    return design;
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {cli_core_group(&s.core), cli_input_group(&s.request),
                          CLI_GROUP("Output", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 2);
    if (!s.json && !s.core.views.count) {
        s.core = cli_with_view(cli->arena, s.core, "summary");
    }
    cw_design *design = prepare_reports(cli, &s) ? load_design(cli, &s) : NULL;
    bool good = design && run_design(cli, &s, design);
    cw_output_discard(&s.log.output);
    json_decref(s.page);
    json_decref(s.rankings);
    cw_design_free(design);
    return good;
}

CLI_COMMAND(run, .run = run, .usage = "CORE INPUT [options]\nCORE [options] -- PROGRAM [ARG]...",
            .summary = "simulate a core on assembly, a listing, a trace or a program",
            .details = "CORE is an INI file, the name of a shipped core, or llvm:CPU. INPUT is a\n"
                       "file, or - for standard input.");
