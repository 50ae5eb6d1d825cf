/* The groups of options that several commands share. */
#ifndef CLI_COMMON_GROUPS_H
#define CLI_COMMON_GROUPS_H

#include "cli/common/options.h"

/* Of each of --skip, --warmup and --max, so that their sum fits in 64 bits. */
#define CLI_MOST_INSTRUCTIONS UINT64_C(1000000000000000000)

/* --set, --view, --triple and --mattr. */
cli_group cli_core_group(cw_overrides *overrides);
/* --triple and --mattr alone. */
cli_group cli_target_group(cw_overrides *overrides);
/* --iterations, --skip, --warmup, --max, --function, --qemu, --qemu-cpu and `-- PROGRAM ARG...`. */
cli_group cli_input_group(cw_request *request);

/* Points `request` at operand number `at` or at the program after "--". Both at once is a
 * mistake, and so is neither if one is `required`. */
bool cli_choose_input(cli_context *cli, cw_request *request, size_t at, bool required);

/* Two options that name outputs, of which either may be NULL, must not name one file. */
bool cli_outputs_differ(cli_context *cli, const char *first, const char *second);

/* Whether some core has a source of instructions, and no input of its own. */
bool cli_needs_input(const cw_design *design);

/* A copy with one more view, unless it has that one, or with one more "SECTION.KEY=VALUE". */
cw_overrides cli_with_view(cw_arena *arena, cw_overrides overrides, const char *view);
cw_overrides cli_with_set(cw_arena *arena, cw_overrides overrides, const char *set);

#endif
