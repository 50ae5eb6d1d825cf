#include "cli/command.h"
#include "cli/estimate/formula.h"

#include <jansson.h>

#define UNSET UINT64_MAX

typedef struct settings {
    cw_overrides core;
    cw_request request;
    uint64_t branch_penalty, miss_penalty;
    bool json;
} settings;

static const cli_option options[] = {
    CLI_OPTION("branch-penalty", COUNT, settings, branch_penalty, .value = "N", .max = 1000000,
               .help = "cycles of a misprediction, instead of the core's"),
    CLI_OPTION("miss-penalty", COUNT, settings, miss_penalty, .value = "N", .max = 1000000,
               .help = "cycles of a miss in the nearest data cache, instead of the core's"),
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object for each region"),
};

static bool estimate_region(cli_context *cli, const settings *s, cw_input *input, size_t region,
                            estimate result) {
    cw_model *model = cw_model_new(input->design, input, region, NULL, &cli->error);
    cli_outcome outcome =
        model && cli_options_apply(cli, model, input) ? cli_simulate(model) : CLI_FAILED;
    if (outcome != CLI_FAILED) {
        estimate_read(model, &result);
        result.miss_penalty =
            s->miss_penalty == UNSET ? result.miss_penalty : (double)s->miss_penalty;
    }
    if (outcome != CLI_FAILED && s->json) {
        json_t *object = estimate_json(&result);
        if (outcome == CLI_PARTIAL) {
            json_object_set_new(object, "partial", json_true());
        }
        cli_print_json(object);
    } else if (outcome != CLI_FAILED) {
        if (input->regions > 1) {
            printf("%s[%zu] Code Region\n", region ? "\n" : "", region);
        }
        if (outcome == CLI_PARTIAL) {
            cli_mark_partial(model, stdout);
        }
        estimate_print(&result, stdout);
    }
    cw_model_free(model);
    return outcome == CLI_PARTIAL ? cli_fail_quietly(cli, CLI_INTERRUPTED)
                                  : outcome == CLI_FINISHED;
}

static bool estimate_core(cli_context *cli, settings *s, const cw_design *core) {
    estimate result = {.width = estimate_width(core), .branch_penalty = (double)s->branch_penalty};
    if (!estimate_overrides(core, cli->arena, &s->core, &cli->error) ||
        (s->branch_penalty == UNSET &&
         !estimate_branch_penalty(core, cli->arena, &result.branch_penalty, &cli->error))) {
        return false;
    }
    cw_design *design = cw_design_load(cli->registry, cli->operands.at[0], &s->core, &cli->error);
    cw_input *input = design ? cw_input_open(design, NULL, &s->request, &cli->error) : NULL;
    bool good = input;
    for (size_t region = 0; good && region < input->regions; region++) {
        good = estimate_region(cli, s, input, region, result);
    }
    cw_input_close(input);
    cw_design_free(design);
    return good;
}

static bool run(cli_context *cli) {
    settings s = {.branch_penalty = UNSET, .miss_penalty = UNSET};
    cli_group groups[] = {cli_core_group(&s.core), cli_input_group(&s.request),
                          CLI_GROUP("Options", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 2);
    if (s.core.views.count) {
        return cli_misuse(cli, "nothing is simulated for a view to show; leave out --view");
    }
    if (!cli_choose_input(cli, &s.request, 1, true)) {
        return false;
    }
    cw_design *core = cw_design_load(cli->registry, cli->operands.at[0], &s.core, &cli->error);
    bool good = core && estimate_core(cli, &s, core);
    cw_design_free(core);
    return good;
}

CLI_COMMAND(estimate, .run = run,
            .usage = "CORE INPUT [options]\nCORE [options] -- PROGRAM [ARG]...",
            .summary = "estimate CPI from the rates of mispredictions and cache misses",
            .details = "CPI = 1 / width + branch rate x misprediction rate x penalty\n"
                       "                + load rate x miss rate x penalty\n"
                       "The rates are measured on the input, with the core's predictors and the\n"
                       "sizes of its data caches. Dependencies and overlap are left out.");
