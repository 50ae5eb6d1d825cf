/* A listing's op=NAME is free, so a slip in it or in an [op] pattern cannot be proved. */
#ifndef CLI_COMMON_OP_NAMES_H
#define CLI_COMMON_OP_NAMES_H

#include <corewire/model.h>

/* Says on standard error where a name and a pattern miss each other by one letter. */
void cli_note_op_names(const cw_model *model, cw_arena *arena);

#endif
