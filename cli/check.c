#include "cli/command.h"
#include "cli/inspect/inspect.h"

#include <corewire/machine.h>

typedef struct settings {
    cw_overrides core;
    bool json;
} settings;

static const cli_option options[] = {
    CLI_OPTION("json", FLAG, settings, json,
               .help = "print its components, every parameter's value, and its wires"),
};

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {cli_core_group(&s.core), CLI_GROUP("Output", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 1);
    const char *core = cli->operands.at[0];
    cw_design *design = cw_design_load(cli->registry, core, &s.core, &cli->error);
    bool good = design && cw_design_check(design, &cli->error);
    for (size_t i = 0; good && i < design->cores.count; i++) {
        good = cw_machine_check(cli->registry, &design->cores.at[i], &cli->error);
    }
    if (good && s.json) {
        cli_print_json(inspect_design(design, cli->arena));
    } else if (good) {
        printf("%s: ok, %zu components and %zu wires\n", core, design->parts.count,
               design->wires.count);
    }
    cw_design_free(design);
    return good;
}

CLI_COMMAND(check, .run = run, .usage = "CORE [options]",
            .summary = "check a core's keys and wires without running it");
