/* A load shares a dispatch slot and a reorder buffer entry with the operation on its data, and a
 * store's address shares them with its data. In the schedulers they stay apart. */
#include <corewire/core.h>

typedef struct micro_fusion {
    cw_component base;
    cw_words except;
} micro_fusion;

static void amend(void *state, cw_desc *desc) {
    const micro_fusion *self = state;
    unsigned pairs = (desc->flags & CW_LOAD ? 1U : 0U) + (desc->flags & CW_STORE ? 1U : 0U);
    if (desc->uops > 1 && !cw_desc_matches(desc, &self->except)) {
        pairs = CW_MIN(pairs, desc->uops / 2U);
        desc->uops = (uint16_t)(desc->uops - pairs);
        desc->scheduler_slots = (uint16_t)(CW_MAX(desc->scheduler_slots, 1) + pairs);
    }
}

static const cw_param params[] = {
    CW_WORDS(micro_fusion, except, .help = "patterns for instructions that do not fuse"),
};

CW_TYPE(micro_fusion, micro_fusion, .kind = "amendment", CW_PARAMS(params), .amend = amend,
        .help = "a memory access shares a slot with the micro-op that goes with it");
