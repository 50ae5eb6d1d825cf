/* Makes the x86 fences barriers for the load/store unit; LLVM's tables have no flag for that. */
#include <corewire/machine.h>

#include <string.h>

static void amend(void *state, cw_desc *desc) {
    const cw_component *self = state;
    const cw_machine_instr *origin =
        desc->fence ? cw_machine_instr_of(self->core->input, desc) : NULL;
    if (!desc->fence || (origin && !origin->target_extras)) {
        return;
    }
    bool both = strcmp(desc->fence, "mfence") == 0;
    desc->flags |= both || strcmp(desc->fence, "lfence") == 0 ? CW_LOAD_BARRIER : 0;
    desc->flags |= both || strcmp(desc->fence, "sfence") == 0 ? CW_STORE_BARRIER : 0;
}

CW_TYPE(x86_fences, cw_component, .kind = "amendment", .amend = amend,
        .help = "lfence is a load barrier, sfence a store barrier, and mfence both");
