#ifndef CLI_MCA_OVERRIDES_H
#define CLI_MCA_OVERRIDES_H

#include "cli/mca/flags.h"

#include <corewire/machine.h>

/* The views and keys that the flags stand for. */
cw_overrides mca_overrides(cw_arena *arena, const mca_flags *flags, const cw_machine *machine,
                           const char *mattr);

#endif
