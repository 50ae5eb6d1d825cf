/* The views' JSON, arranged as llvm-mca's -json has it. */
#ifndef CLI_MCA_SCHEMA_H
#define CLI_MCA_SCHEMA_H

#include "cli/mca/flags.h"

#include <corewire/json.h>
#include <corewire/machine.h>

/* The whole document, with no regions yet. */
json_t *mca_json_begin(const mca_flags *flags, const cw_machine *machine);
void mca_json_add_region(json_t *document, cw_model *model);
void mca_json_write(const json_t *document, FILE *out);

#endif
