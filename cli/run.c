#include "cli/command.h"

#include <corewire/json.h>

typedef struct settings {
    cw_overrides core;
    cw_request request;
    bool json;
} settings;

static const cli_option options[] = {
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object for each region"),
};

static void print_text(cw_model *model, const cw_input *input, size_t region, bool partial) {
    size_t count = 0;
    const cw_core *core = cw_model_cores(model, &count);
    const char *name = core->stream.region;
    if (name || (input && input->regions > 1)) {
        printf("\n[%zu] Code Region%s%s\n\n", region, name && *name ? " - " : "", name ? name : "");
    }
    if (partial) {
        cli_mark_partial(model, stdout);
    }
    cw_model_report(model, stdout);
}

static bool run_region(cli_context *cli, const settings *s, const cw_design *design,
                       cw_input *input, size_t region) {
    cw_model *model = cw_model_new(design, input, region, NULL, &cli->error);
    cli_outcome outcome = model ? cli_simulate(model) : CLI_FAILED;
    if (outcome != CLI_FAILED && s->json) {
        json_t *result = cw_model_json(model);
        if (outcome == CLI_PARTIAL) {
            json_object_set_new(result, "partial", json_true());
        }
        cli_print_json(result);
    } else if (outcome != CLI_FAILED) {
        print_text(model, input, region, outcome == CLI_PARTIAL);
    }
    cw_model_free(model);
    return outcome == CLI_PARTIAL ? cli_fail_quietly(cli, CLI_INTERRUPTED)
                                  : outcome == CLI_FINISHED;
}

static bool run_design(cli_context *cli, settings *s, const cw_design *design) {
    bool own_inputs = false;
    for (size_t i = 0; i < design->cores.count; i++) {
        own_inputs |= design->cores.at[i].input != NULL;
    }
    if (!cli_choose_input(cli, &s->request, 1, !own_inputs)) {
        return false;
    }
    cw_input *input = NULL;
    if ((s->request.path || s->request.program) &&
        !(input = cw_input_open(design, NULL, &s->request, &cli->error))) {
        return false;
    }
    bool good = true;
    for (size_t region = 0; good && region < (input ? input->regions : 1); region++) {
        good = run_region(cli, s, design, input, region) && !ferror(stdout);
    }
    cw_input_close(input);
    return good;
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {cli_core_group(&s.core), cli_input_group(&s.request),
                          CLI_GROUP("Output", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 2);
    if (!s.json && !s.core.views.count) {
        s.core = cli_with_view(cli->arena, s.core, "summary");
    }
    cw_design *design = cw_design_load(cli->registry, cli->operands.at[0], &s.core, &cli->error);
    bool good = design && run_design(cli, &s, design);
    cw_design_free(design);
    return good;
}

CLI_COMMAND(run, .run = run, .usage = "CORE INPUT [options]\nCORE [options] -- PROGRAM [ARG]...",
            .summary = "simulate a core on assembly, a listing, a trace or a program",
            .details = "CORE is an INI file, the name of a shipped core, or llvm:CPU. INPUT is a\n"
                       "file, or - for standard input.");
