/* Finishing a static instruction's description. */
#include "model.h"

#include <fnmatch.h>
#include <string.h>

cw_desc *cw_desc_new(cw_core *core, size_t reads, size_t writes, size_t uses) {
    size_t notes = core->rest->learners.count;
    /* One block, so that what the pipeline reads lies together. */
    void **block = cw_alloc(core->arena, 1,
                            notes * sizeof(void *) + sizeof(cw_desc) + reads * sizeof(cw_read) +
                                writes * sizeof(cw_write) + uses * sizeof(cw_use));
    cw_desc *desc = (cw_desc *)(block + notes);
    desc->reads = (cw_read *)(desc + 1);
    desc->writes = (cw_write *)(desc->reads + reads);
    desc->uses = (cw_use *)(desc->writes + writes);
    desc->read_count = (uint8_t)reads;
    desc->write_count = (uint8_t)writes;
    desc->use_count = (uint8_t)uses;
    return desc;
}

void *cw_intern(cw_core *core, const void *bytes, size_t size) {
    void **known = cw_map_put(core->arena, &core->rest->interned, bytes, size);
    if (!*known) {
        *known = cw_copy(core->rest->shared, bytes, size);
    }
    return *known;
}

static unsigned sort_key(const cw_core *core, const cw_use *use) {
    const cw_unit *unit = &core->units[use->unit];
    return (unit->group ? unit->count : 0) << 16 | (unsigned)use->unit << 8 | use->start;
}

static void sort_uses(const cw_core *core, cw_desc *desc) {
    for (size_t i = 1; i < desc->use_count; i++) {
        cw_use use = desc->uses[i];
        size_t at = i;
        for (; at && sort_key(core, &use) < sort_key(core, &desc->uses[at - 1]); at--) {
            desc->uses[at] = desc->uses[at - 1];
        }
        desc->uses[at] = use;
    }
}

static void derive_demands(const cw_core *core, cw_desc *desc) {
    uint64_t in_groups = 0;
    for (cw_use *use = desc->uses; use < desc->uses + desc->use_count; use++) {
        const cw_unit *unit = &core->units[use->unit];
        use->demand = 1;
        for (const cw_use *earlier = desc->uses; earlier < use; earlier++) {
            if (earlier->start == use->start &&
                !(core->units[earlier->unit].members & ~unit->members)) {
                use->demand++;
            }
        }
        use->reserves = unit->group && use->demand > unit->count;
        if (unit->group) {
            desc->flags |= in_groups & unit->members ? CW_OVERLAPS : 0;
            in_groups |= unit->members;
        }
    }
}

bool cw_desc_publish(cw_core *core, cw_desc *desc) {
    const cw_components *learners = &core->rest->learners;
    if (!desc->latency && !desc->use_count && !(desc->flags & CW_DEFERRED)) {
        desc->flags |= CW_IMMEDIATE;
    }
    sort_uses(core, desc);
    derive_demands(core, desc);
    cw_claim claims[CW_MAX_POOLS];
    desc->claims = claims; /* until all have claimed */
    desc->id = (uint32_t)core->descs.count;
    *CW_PUSH(core->arena, core->descs) = desc;
    for (size_t i = 0; i < learners->count; i++) {
        cw_note_set(learners->at[i], desc, learners->at[i]->type->learn(learners->at[i], desc));
    }
    desc->claims = cw_intern(core, desc->claims, desc->claim_count * sizeof(cw_claim));
    return core->model->state != CW_FAILED;
}

bool cw_desc_finish(cw_core *core, cw_desc *desc, cw_error *error) {
    const cw_components *amenders = &core->rest->amenders;
    if (!cw_timing_apply(core->config->tables, desc, core->arena, error)) {
        return false;
    }
    for (size_t i = 0; i < amenders->count; i++) {
        amenders->at[i]->type->amend(amenders->at[i], desc);
    }
    desc->rob_slots = desc->rob_slots ? desc->rob_slots : CW_MAX(desc->uops, 1);
    desc->scheduler_slots = CW_MAX(desc->scheduler_slots, 1);
    if (cw_desc_publish(core, desc)) {
        return true;
    }
    *error = *core->model->error;
    return false;
}

cw_desc *cw_desc_vary(cw_core *core, const cw_desc *desc) {
    cw_desc *copy = cw_desc_new(core, 0, 0, 0);
    *copy = *desc;
    copy->varies = desc;
    copy->flags &= ~(uint32_t)CW_OVERLAPS;
    copy->reads = cw_copy(core->arena, desc->reads, desc->read_count * sizeof(cw_read));
    copy->writes = cw_copy(core->arena, desc->writes, desc->write_count * sizeof(cw_write));
    copy->uses = cw_copy(core->arena, desc->uses, desc->use_count * sizeof(cw_use));
    copy->pools = copy->claim_count = copy->limited_claims = 0;
    return copy;
}

static void *append(cw_core *core, void *array_pointer, uint8_t *count, size_t most, size_t size) {
    size_t room = *count;
    size_t wide_count = *count;
    *count = (uint8_t)(room + (room < most));
    return room < most ? cw_push(core->arena, array_pointer, &wide_count, &room, size) : NULL;
}

cw_read *cw_desc_add_read(cw_core *core, cw_desc *desc) {
    return append(core, &desc->reads, &desc->read_count, CW_MAX_OPERANDS, sizeof(cw_read));
}

cw_write *cw_desc_add_write(cw_core *core, cw_desc *desc) {
    return append(core, &desc->writes, &desc->write_count, CW_MAX_OPERANDS - 1, sizeof(cw_write));
}

cw_use *cw_desc_add_use(cw_core *core, cw_desc *desc) {
    return append(core, &desc->uses, &desc->use_count, CW_MAX_USES, sizeof(cw_use));
}

bool cw_desc_matches(const cw_desc *desc, const cw_words *patterns) {
    for (size_t i = 0; i < patterns->count; i++) {
        if ((desc->opcode && fnmatch(patterns->at[i], desc->opcode, FNM_CASEFOLD) == 0) ||
            (desc->mnemonic && fnmatch(patterns->at[i], desc->mnemonic, FNM_CASEFOLD) == 0)) {
            return true;
        }
    }
    return false;
}
