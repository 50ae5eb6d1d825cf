/* Turns a scheduling class into net uses. LLVM lists, with each resource that an instruction takes,
 * every group around it; those cycles have to come off the groups again. */
#include "target.h"

#include <stdlib.h>

typedef struct entry {
    uint16_t resource;
    bool group;
    uint64_t members; /* resources as bits: a group's members, or the resource itself */
    int cycles;
    int credit; /* cycles that it has only as the super resource of other entries */
} entry;

static entry make_entry(const cw_machine *machine, const cw_machine_use *use) {
    const cw_machine_resource *resource = &machine->resources[use->resource];
    entry made = {.resource = use->resource, .group = resource->members, .cycles = use->release};
    for (unsigned i = 0; i < (made.group ? resource->count : 1); i++) {
        made.members |= CW_BIT(((made.group ? resource->members[i] : use->resource) - 1) % 64);
    }
    return made;
}

static int narrowest_first(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    int wider =
        (int)cw_count_bits(a->members) + a->group - (int)cw_count_bits(b->members) - b->group;
    return wider ? wider : a->resource - b->resource;
}

static size_t list_entries(const cw_machine *machine, const cw_machine_class *table,
                           entry *entries) {
    size_t count = 0;
    for (size_t i = 0; i < table->use_count && count < CW_MAX_USES; i++) {
        if (table->uses[i].release) {
            entries[count++] = make_entry(machine, &table->uses[i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < count; k++) {
            if (machine->resources[entries[k].resource].super == entries[i].resource) {
                entries[i].credit += entries[k].cycles;
            }
        }
    }
    qsort(entries, count, sizeof *entries, narrowest_first);
    return count;
}

/* With no scheduler to wait in, it issues as it dispatches. */
static bool is_unbuffered(const cw_machine *machine, const entry *entries, size_t count) {
    bool locks = false;
    for (size_t i = 0; i < count; i++) {
        int size = machine->resources[entries[i].resource].buffer_size;
        if (size != 0 && size != 1) {
            return false;
        }
        locks |= size == 0;
    }
    return locks;
}

static void find_net_uses(llvm_target *target, timing_class *made) {
    entry entries[CW_MAX_USES];
    size_t count = list_entries(&target->machine, &made->raw.table, entries);
    made->flags |= is_unbuffered(&target->machine, entries, count) ? CW_IMMEDIATE : 0;
    made->uses = CW_NEW(target->arena, net_use, count);
    for (size_t i = 0; i < count; i++) {
        const entry *taken = &entries[i];
        if (taken->cycles <= 0) {
            continue;
        }
        made->uses[made->use_count++] = (net_use){taken->resource, (uint16_t)taken->cycles};
        for (size_t k = i + 1; k < count; k++) {
            if ((entries[k].members & taken->members) == taken->members) {
                entries[k].cycles -= taken->cycles - taken->credit;
            }
        }
    }
}

static timing_class *make_class(llvm_target *target, unsigned number) {
    timing_class *made = CW_NEW(target->arena, timing_class, 1);
    const cw_llvm_class *raw = &made->raw;
    target->api->timing(target->llvm, number, &made->raw);
    made->flags = CW_TIMED | (raw->begins_group ? CW_BEGIN_GROUP : 0U) |
                  (raw->ends_group ? CW_END_GROUP : 0U) |
                  (raw->retires_early ? CW_RETIRE_EARLY : 0U);
    cw_advance *advances = CW_NEW(target->arena, cw_advance, raw->advance_count);
    for (size_t i = 0; i < raw->advance_count; i++) {
        advances[i] =
            (cw_advance){(uint16_t)raw->advances[i].write_id, (int16_t)raw->advances[i].cycles};
    }
    made->advances = advances;
    find_net_uses(target, made);
    return made;
}

const timing_class *llvm_class(llvm_target *target, const cw_llvm_instr *instr, unsigned opcode) {
    unsigned number = target->api->resolve(target->llvm, instr, opcode);
    if (!number) {
        return NULL;
    }
    void **known = cw_map_put(target->arena, &target->classes, &number, sizeof number);
    if (!*known) {
        *known = make_class(target, number);
    }
    const timing_class *found = *known;
    return found->raw.table.uops || !found->use_count ? found : NULL;
}
