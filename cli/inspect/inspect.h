/* Types and designs as JSON, from which the commands that only look at them print their text. */
#ifndef CLI_INSPECT_INSPECT_H
#define CLI_INSPECT_INSPECT_H

#include "cli/common/context.h"

#include <corewire/json.h>

/* "name", "kind", "help", and the arrays "parameters", "ports" and "counters". */
json_t *inspect_type(const cw_type *type, cw_arena *arena);
/* "name", "files", "components" with the value of every parameter, and "wires". */
json_t *inspect_design(const cw_design *design, cw_arena *arena);

bool inspect_load_plugins(cli_context *cli, cw_words plugins);
/* The registry's types by kind, then by name. */
const cw_type **inspect_sorted_types(cli_context *cli, size_t *count);
const char *inspect_kind(const cw_type *type);

/* The type of a section of the fullest shipped core, or NULL. */
const cw_type *inspect_usual_type(cli_context *cli, const char *section);

/* The text of a member, or "". */
const char *inspect_text(const json_t *object, const char *key);

#endif
