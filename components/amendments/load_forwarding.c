/* Times the loads of plain assembly that read an earlier store. Without it they take as long as any
 * load, from when the store is done. */
#include <corewire/addresses.h>
#include <corewire/amendment.h>

#include <string.h>

enum { NEVER = 1024 };

typedef struct load_forwarding {
    cw_component base;
    unsigned latency, vector_latency, failed_latency, renamed_latency;
    cw_words not_renamed;
} load_forwarding;

static unsigned latency_of(const load_forwarding *self, const cw_desc *desc,
                           const cw_loop_access *access) {
    bool renamed = self->renamed_latency != NEVER && access->overlap == CW_SAME_PLACE &&
                   !cw_desc_matches(desc, &self->not_renamed);
    return access->overlap == CW_BEYOND_STORE ? self->failed_latency
           : access->vector                   ? self->vector_latency
           : renamed                          ? self->renamed_latency
                                              : self->latency;
}

/* Everything that waited for the data now comes that much sooner. */
static void shorten_load(const load_forwarding *self, cw_desc *desc, unsigned saved) {
    cw_shorten_load(desc, saved);
    for (cw_use *use = desc->uses; use < desc->uses + desc->use_count; use++) {
        use->start = (uint8_t)cw_less(use->start, saved);
    }
    for (cw_read *read = desc->reads; read < desc->reads + desc->read_count; read++) {
        if (!read->advance_count) {
            continue;
        }
        cw_advance *advances =
            cw_copy(self->base.arena, read->advances, read->advance_count * sizeof *advances);
        for (cw_advance *at = advances; at < advances + read->advance_count; at++) {
            at->cycles =
                (int16_t)(at->cycles > 0 ? cw_less((uint16_t)at->cycles, saved) : at->cycles);
        }
        read->advances = advances;
    }
}

/* LLVM has one load latency for a CPU. That of a particular load is all of its latency, or else the
 * time for which the operation's other sources may be late. */
static uint16_t own_load_latency(const cw_desc *desc) {
    int cycles = desc->kind && strcmp(desc->kind, "load") == 0 && desc->flags & CW_TIMED
                     ? desc->latency
                     : desc->load_latency;
    for (const cw_read *read = desc->reads; read < desc->reads + desc->read_count; read++) {
        cycles = read->advance_count ? CW_MAX(cycles, read->advances->cycles) : cycles;
    }
    return (uint16_t)CW_MIN(cycles, desc->latency);
}

static bool carries(const load_forwarding *self, cw_reg reg) {
    return strcmp(self->base.core->isa->registers[reg].name, CW_CARRIER) == 0;
}

static void amend(void *state, cw_desc *desc) {
    const load_forwarding *self = state;
    const cw_loop_access *access = cw_loop_access_of(self->base.core, desc);
    if (!access) {
        return;
    }
    if (access->overlap) {
        unsigned latency = latency_of(self, desc, access);
        desc->load_latency = own_load_latency(desc);
        shorten_load(self, desc, cw_less(desc->load_latency, latency));
        cw_advance *wait = CW_NEW(self->base.arena, cw_advance, 1);
        wait->cycles = (int16_t)(desc->load_latency - (int)latency);
        for (cw_read *read = desc->reads; read < desc->reads + desc->read_count; read++) {
            if (carries(self, read->reg)) {
                read->advances = wait;
                read->advance_count = wait->cycles != 0;
            }
        }
    }
    /* A plain store has its data as it issues. */
    for (size_t i = 0; !(desc->flags & CW_LOAD) && i < desc->write_count; i++) {
        desc->writes[i].latency = carries(self, desc->writes[i].reg) ? 0 : desc->writes[i].latency;
    }
}

static const cw_param params[] = {
    CW_UINT(load_forwarding, latency, .init = 5, .max = NEVER,
            .help = "cycles from a store's data to the load's, in integer registers"),
    CW_UINT(load_forwarding, vector_latency, .init = 7, .max = NEVER,
            .help = "the same where either moves a vector or floating-point register"),
    CW_UINT(load_forwarding, failed_latency, .init = 15, .max = NEVER,
            .help = "where the store has only some of the load's bytes"),
    CW_UINT(load_forwarding, renamed_latency, .init = NEVER, .max = NEVER,
            .help = "where both name one address in the same way; 1024 renames none"),
    CW_WORDS(load_forwarding, not_renamed, .help = "patterns for loads that never get that"),
};

CW_TYPE(load_forwarding, load_forwarding, .kind = "amendment", CW_PARAMS(params), .amend = amend,
        .help = "store-to-load forwarding in assembly, which has no addresses");
