/* An instruction that loads and operates takes its other units only when the data has come. */
#include <corewire/core.h>

typedef struct operate_after_load {
    cw_component base;
    cw_words memory_units;

    uint64_t early; /* those units, as bits */
} operate_after_load;

static void amend(void *state, cw_desc *desc) {
    const operate_after_load *self = state;
    for (size_t i = 0; desc->flags & CW_LOAD && i < desc->use_count; i++) {
        cw_use *use = &desc->uses[i];
        if (!use->start && self->base.core->units[use->unit].members & ~self->early) {
            use->start = (uint8_t)CW_MIN(desc->load_latency, 63);
        }
    }
}

static bool init(void *state) {
    operate_after_load *self = state;
    return cw_units_named(&self->base, "memory_units", &self->memory_units, &self->early);
}

static const cw_param params[] = {
    CW_WORDS(operate_after_load, memory_units, .required = true,
             .help = "the units that the load itself takes"),
};

CW_TYPE(operate_after_load, operate_after_load, .kind = "amendment", CW_PARAMS(params),
        .init = init, .amend = amend,
        .help = "a load-and-operate instruction takes its arithmetic unit after the load");
