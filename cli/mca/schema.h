/* The views' JSON, arranged as llvm-mca's -json has it. */
#ifndef CLI_MCA_SCHEMA_H
#define CLI_MCA_SCHEMA_H

#include "cli/mca/flags.h"

#include <corewire/json.h>
#include <corewire/machine.h>

/* The document is written as it grows: first the regions, from number 0, and then its end. */
void mca_json_write_region(cw_model *model, size_t region, FILE *out);
void mca_json_write_end(const mca_flags *flags, const cw_machine *machine, cw_model *last,
                        bool partial, FILE *out);

#endif
