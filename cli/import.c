#include "cli/command.h"

#include <string.h>

typedef struct settings {
    cw_overrides target;
    const char *output;
} settings;

static const cli_option options[] = {
    CLI_OPTION("output", TEXT, settings, output, .letter = 'o', .value = "FILE",
               .help = "write it here instead of to standard output"),
};

static bool run(cli_context *cli) {
    settings s = {.output = "-"};
    cli_group groups[] = {cli_target_group(&s.target), CLI_GROUP("Output", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 1);
    const char *name = cli->operands.at[0];
    const char *path =
        cw_registry_resolve(cli->registry, cli->arena, "cores", name, (cw_where){0}, &cli->error);
    if (path && !strchr(name, ':')) {
        return cli_misuse(cli, "'%s' is an INI file already; include it, or copy %s", name, path);
    }
    cw_output output;
    bool good = cw_output_open(&output, s.output, &cli->error) &&
                cw_import(cli->registry, name, s.target.triple, s.target.mattr, (cw_where){0},
                          output.file, &cli->error) &&
                cw_output_commit(&output, &cli->error);
    cw_output_discard(&output);
    return good;
}

CLI_COMMAND(import, .run = run, .usage = "llvm:CPU [options]",
            .summary = "print one of LLVM's CPUs as an INI file to edit and run");
