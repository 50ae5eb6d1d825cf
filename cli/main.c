/* Finds the command and runs it. */
#include "cli/command.h"
#include "cli/study/sensitivity.h"

#include <string.h>

static void print_help(FILE *out) {
    fputs("Usage: corewire COMMAND [options]\n\n"
          "Simulates processor cores that are assembled from INI files.\n\nCommands:\n",
          out);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
    }
    fputs("\n`corewire COMMAND --help` lists a command's options. To start with:\n"
          "  corewire run jaguar loop.s\n",
          out);
}

static bool run_command(cli_context *cli, const char *name) {
    cw_nearest nearest = {.wrong = name};
    for (const cli_command *const *at = cli_commands; *at; at++) {
        const cli_command *command = *at;
        if (strcmp(command->name, name) == 0) {
            cli->name = cw_format(cli->arena, "%s %s", cli->name, name);
            cli->usage = command->usage;
            cli->summary = command->summary;
            cli->details = command->details;
            cli->argc--;
            cli->argv++;
            return command->run(cli);
        }
        cw_nearest_offer(&nearest, command->name);
    }
    if (name[0] == '-') {
        return cli_misuse(cli, "unknown option '%s'; a command comes first: see corewire --help",
                          name);
    }
    return cli_unknown(cli, "command", &nearest) ||
           cw_fail_more(&cli->error, " See `corewire --help`");
}

static bool dispatch(cli_context *cli) {
    if (cli->argc < 2) {
        print_help(stderr);
        return cli_fail_quietly(cli, 2);
    }
    const char *word = cli->argv[1];
    if (strcmp(word, "--version") == 0) {
        puts("corewire " PACKAGE_VERSION);
        return true;
    }
    if (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0 && strcmp(word, "help") != 0) {
        return run_command(cli, word);
    }
    if (cli->argc == 2) {
        print_help(stdout);
        return true;
    }
    word = cli->argv[2];
    cli->argv[2] = cw_strdup(cli->arena, "--help");
    return run_command(cli, word);
}

int main(int argc, char **argv) {
    cli_context cli;
    cli_begin(&cli, "corewire", argc, argv);
    cw_registry_add(cli.registry, &cw_type_sensitivity);
    return cli_end(&cli, dispatch(&cli));
}
