/* An instruction that loads and operates takes its other units only when the data has come. */
#include <corewire/amendment.h>

typedef struct operate_after_load {
    cw_component base;
    cw_words memory_units;
    unsigned issues;

    uint64_t early; /* those units, as bits */
} operate_after_load;

enum { AS_LOAD, AS_OPERATION };

/* No instruction issues before its producers have, so one that issues as its load starts makes a
 * chain through its other sources take the load's time. This one issues as its operation starts,
 * and needs its address that much earlier. */
static void issue_late(const operate_after_load *self, cw_desc *desc) {
    uint16_t load = desc->load_latency;
    for (cw_read *read = desc->reads; read < desc->reads + desc->read_count; read++) {
        cw_advance *advances = CW_NEW(self->base.arena, cw_advance, read->advance_count + 1U);
        for (size_t i = 0; i <= read->advance_count; i++) { /* the last is for any other write */
            advances[i] = i < read->advance_count ? read->advances[i] : (cw_advance){0};
            advances[i].cycles = (int16_t)(advances[i].cycles - load);
        }
        read->advances = advances;
        read->advance_count++;
    }
    cw_shorten_load(desc, load);
}

static void amend(void *state, cw_desc *desc) {
    const operate_after_load *self = state;
    if (self->issues == AS_OPERATION && desc->flags & CW_LOAD && !(desc->flags & CW_DEFERRED) &&
        desc->latency > desc->load_latency) {
        issue_late(self, desc);
        return;
    }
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
    CW_CHOICE(operate_after_load, issues, .choices = "as_load|as_operation",
              .help = "as_operation: it issues once its load would be done, so chains through its "
                      "other sources never wait for that"),
};

CW_TYPE(operate_after_load, operate_after_load, .kind = "amendment", CW_PARAMS(params),
        .init = init, .amend = amend,
        .help = "a load-and-operate instruction takes its arithmetic unit after the load");
