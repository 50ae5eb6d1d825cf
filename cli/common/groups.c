#include "cli/common/groups.h"

#include <string.h>

enum { TARGET_OPTIONS = 2 }; /* the last ones */

static const cli_option core_options[] = {
    CLI_OPTION("set", EACH, cw_overrides, sets, .value = "SECTION.KEY=VALUE",
               .help = "override a key of the core; may be repeated"),
    CLI_OPTION("view", LIST, cw_overrides, views, .value = "NAME,...",
               .help = "add these views; see `corewire list view`"),
    CLI_OPTION("triple", TEXT, cw_overrides, triple, .value = "TRIPLE",
               .help = "the instruction set, such as aarch64"),
    CLI_OPTION("mattr", TEXT, cw_overrides, mattr, .value = "+A,-B",
               .help = "turn LLVM's target features on or off"),
};

static const cli_option input_options[] = {
    CLI_OPTION("iterations", COUNT, cw_request, iterations, .value = "N", .min = 1,
               .help = "passes over assembly or a listing"),
    CLI_OPTION("skip", COUNT, cw_request, skip, .value = "N", .max = CLI_MOST_INSTRUCTIONS,
               .help = "pass over the first N instructions"),
    CLI_OPTION("warmup", COUNT, cw_request, warmup, .value = "N", .max = CLI_MOST_INSTRUCTIONS,
               .help = "then simulate N without counting them"),
    CLI_OPTION("max", COUNT, cw_request, max, .value = "N", .min = 1, .max = CLI_MOST_INSTRUCTIONS,
               .help = "then stop after N"),
    CLI_OPTION("function", TEXT, cw_request, function, .value = "NAME",
               .help = "simulate only this function of a program"),
    CLI_OPTION("qemu", TEXT, cw_request, qemu, .value = "PATH",
               .help = "the qemu-user that runs a program"),
    CLI_OPTION("qemu-cpu", TEXT, cw_request, qemu_cpu, .value = "NAME",
               .help = "the CPU that it presents to the program"),
};

cli_group cli_core_group(cw_overrides *overrides) {
    return CLI_GROUP("Core", core_options, overrides);
}

cli_group cli_target_group(cw_overrides *overrides) {
    return (cli_group){"Target", core_options + CW_COUNT(core_options) - TARGET_OPTIONS,
                       TARGET_OPTIONS, overrides};
}

cli_group cli_input_group(cw_request *request) {
    cli_group group = CLI_GROUP("Input", input_options, request);
    group.program = true;
    return group;
}

bool cli_choose_input(cli_context *cli, cw_request *request, size_t at, bool required) {
    request->path = at < cli->operands.count ? cli->operands.at[at] : NULL;
    request->program = cli->program;
    if (request->path && request->program) {
        return cli_misuse(cli, "both the input '%s' and the program '%s' are given; drop one",
                          request->path, request->program[0]);
    }
    return request->path || request->program || !required ||
           cli_misuse(cli, "no input; name a file, - for standard input, or -- PROGRAM [ARG]...");
}

bool cli_outputs_differ(cli_context *cli, const char *first, const char *second) {
    return !first || !second || strcmp(first, second) != 0 || strcmp(first, "/dev/null") == 0 ||
           cli_misuse(cli, "two outputs would both go to '%s'; give each a file", first);
}

bool cli_needs_input(const cw_design *design) {
    for (const cw_part *part = design->parts.at; part < design->parts.at + design->parts.count;
         part++) {
        if (cw_is_kind(part->type, "source") && !design->cores.at[part->core].input) {
            return true;
        }
    }
    return false;
}

static cw_words extended(cw_arena *arena, cw_words words, const char *word) {
    cw_words copy = {0};
    for (size_t i = 0; i <= words.count; i++) {
        *CW_PUSH(arena, copy) = i < words.count ? words.at[i] : word;
    }
    return copy;
}

cw_overrides cli_with_view(cw_arena *arena, cw_overrides overrides, const char *view) {
    for (size_t i = 0; i < overrides.views.count; i++) {
        if (strcasecmp(overrides.views.at[i], view) == 0) {
            return overrides;
        }
    }
    overrides.views = extended(arena, overrides.views, view);
    return overrides;
}

cw_overrides cli_with_set(cw_arena *arena, cw_overrides overrides, const char *set) {
    overrides.sets = extended(arena, overrides.sets, set);
    return overrides;
}
