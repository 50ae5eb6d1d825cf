/* Finishing a static instruction's description. */
#include "framework/model/model.h"

cw_desc *cw_desc_new(cw_core *core, size_t reads, size_t writes, size_t uses) {
    size_t notes = core->rest->learners.count;
    /* One block, so that what the pipeline reads lies together. */
    cw_desc *desc = cw_alloc(core->arena, 1,
                             sizeof(cw_desc) + notes * sizeof(void *) + reads * sizeof(cw_read) +
                                 writes * sizeof(cw_write) + uses * sizeof(cw_use));
    desc->reads = (cw_read *)((void **)(desc + 1) + notes);
    desc->writes = (cw_write *)(desc->reads + reads);
    desc->uses = (cw_use *)(desc->writes + writes);
    desc->read_count = (uint8_t)reads;
    desc->write_count = (uint8_t)writes;
    desc->use_count = (uint8_t)uses;
    return desc;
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

bool cw_desc_finish(cw_core *core, cw_desc *desc, cw_error *error) {
    const struct cw_core_rest *rest = core->rest;
    if (!cw_timing_apply(core->config->tables, desc, core->arena, error)) {
        return false;
    }
    desc->id = (uint32_t)core->descs.count;
    *CW_PUSH(core->arena, core->descs) = desc;
    for (size_t i = 0; i < rest->amenders.count; i++) {
        rest->amenders.at[i]->type->amend(rest->amenders.at[i], desc);
    }
    if (!desc->latency && !desc->use_count && !(desc->flags & CW_DEFERRED)) {
        desc->flags |= CW_IMMEDIATE;
    }
    desc->rob_slots = desc->rob_slots ? desc->rob_slots : CW_MAX(desc->uops, 1);
    desc->scheduler_slots = CW_MAX(desc->scheduler_slots, 1);
    sort_uses(core, desc);
    derive_demands(core, desc);
    for (size_t i = 0; i < rest->learners.count; i++) {
        ((void **)(desc + 1))[i] = rest->learners.at[i]->type->learn(rest->learners.at[i], desc);
    }
    if (core->model->state == CW_FAILED && error != core->model->error) {
        *error = *core->model->error;
    }
    return core->model->state != CW_FAILED;
}
