/* Steps that `amend` hooks have in common. */
#ifndef COREWIRE_AMENDMENT_H
#define COREWIRE_AMENDMENT_H

#include <corewire/core.h>

CW_BEGIN_DECLS

/* These two stop at the ends of the range. */
static inline uint16_t cw_less(uint16_t cycles, unsigned part) {
    return (uint16_t)(cycles - CW_MIN(cycles, part));
}
static inline uint16_t cw_more(uint16_t cycles, unsigned extra) {
    return (uint16_t)CW_MIN(cycles + extra, UINT16_MAX);
}

/* The instruction and each of its results take that much longer. */
static inline void cw_lengthen(cw_desc *desc, unsigned cycles) {
    desc->latency = cw_more(desc->latency, cycles);
    for (cw_write *write = desc->writes; write < desc->writes + desc->write_count; write++) {
        write->latency = cw_more(write->latency, cycles);
    }
}

/* Its load, and the results that wait for the data, take that much less. */
static inline void cw_shorten_load(cw_desc *desc, unsigned cycles) {
    desc->latency = cw_less(desc->latency, cycles);
    desc->load_latency = cw_less(desc->load_latency, cycles);
    for (cw_write *write = desc->writes; write < desc->writes + desc->write_count; write++) {
        write->latency = write->from_memory ? cw_less(write->latency, cycles)
                                            : CW_MIN(write->latency, desc->latency);
    }
}

/* From `init`: the number of the unit that `key` names. False after refusing the model. */
static inline bool cw_unit_named(cw_component *self, const char *key, const char *name, int *unit) {
    const cw_core *core = self->core;
    *unit = cw_unit_find(core->units, core->unit_count, name, cw_key_where(self, key), self->error);
    return *unit >= 0 || cw_abandon(self);
}

CW_END_DECLS
#endif
