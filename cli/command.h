/* A command of `corewire` is one file in this folder:
 *
 *     static bool run(cli_context *cli) {
 *         settings s = {0};
 *         cli_group groups[] = {CLI_GROUP("Options", options, &s), cli_core_group(&s.core)};
 *         cli_parse(cli, groups, CW_COUNT(groups), 1, 1);
 *         ...
 *     }
 *     CLI_COMMAND(name, .run = run, .usage = "CORE [options]", .summary = "do something");
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/common/groups.h"
#include "cli/common/simulate.h"

typedef struct cli_command {
    const char *name;
    /* False prints cli->error, unless its text is empty, and exits with its status. */
    bool (*run)(cli_context *cli);
    const char *usage;   /* what follows the name; one line for each form */
    const char *summary; /* one line, in lower case */
    const char *details; /* optional paragraphs for --help */
} cli_command;

#define CLI_COMMAND(name_, ...)                                                                    \
    const cli_command cli_command_##name_ = {.name = #name_, __VA_ARGS__}

extern const cli_command *const cli_commands[]; /* by name, ending with NULL */

#endif
