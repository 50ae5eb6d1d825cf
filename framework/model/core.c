/* A core's ring of instructions in flight, its pools, and the count of its progress. */
#include "model.h"

/* Retired instructions stay readable for late readers of their results, and for as long as a
 * message about them can be on a wire, for which the window is larger than what stages hold. */
enum { KEPT_RETIRED = 56, MOST_A_CYCLE = 16, LARGEST_RING = 1 << 22 };

void cw_hold(cw_component *self, size_t instructions) { self->core->window += instructions; }

void cw_annex_add(cw_component *self, size_t size) {
    size_t *annexes = &self->core->rest->annexes;
    self->annex = sizeof(cw_instr) + *annexes;
    *annexes += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

void cw_core_make_ring(cw_core *core) {
    size_t on_wires = CW_MIN(core->rest->wire_cycles * MOST_A_CYCLE, LARGEST_RING / 8);
    core->window = CW_MIN(CW_MAX(core->window, 1) + on_wires, LARGEST_RING / 2);
    size_t size = cw_round_up(core->window + KEPT_RETIRED);
    size_t stride = sizeof(cw_instr) + core->rest->annexes;
    char *instrs = cw_alloc(core->arena, size, stride);
    core->ring = CW_NEW(core->arena, cw_instr *, 2 * size);
    core->ring_size = size;
    core->ring_mask = size - 1;
    for (size_t i = 0; i < size; i++) {
        cw_instr *instr = (cw_instr *)(instrs + i * stride);
        instr->index = (uint32_t)i;
        core->ring[i] = core->ring[size + i] = instr->itself = instr;
    }
}

void cw_core_squash(cw_core *core, uint64_t first, uint64_t end) {
    for (uint64_t seq = first; seq < end; seq++) {
        cw_instr_at(core, seq)->tag = 0;
    }
    core->flushes++;
}

bool cw_units_named(cw_component *self, const char *key, const cw_words *names, uint64_t *units) {
    const cw_core *core = self->core;
    for (size_t i = 0; i < names->count; i++) {
        int unit = cw_unit_find(core->units, core->unit_count, names->at[i],
                                cw_key_where(self, key), self->error);
        if (unit < 0) {
            return cw_abandon(self);
        }
        *units |= core->units[unit].members;
    }
    return true;
}

bool cw_pool_add(cw_component *self, cw_pool *pool) {
    cw_core *core = self->core;
    if (core->pools.count == CW_MAX_POOLS) {
        return cw_refuse(self, NULL,
                         "a core can have at most %d queues, schedulers and register "
                         "files; remove some",
                         CW_MAX_POOLS);
    }
    pool->owner = self;
    pool->kernel = self->kernel;
    pool->index = (unsigned)core->pools.count;
    *CW_PUSH(self->arena, core->pools) = pool;
    cw_hold(self, pool->cause == CW_CAUSE_ROB ? pool->size : 0);
    return true;
}

void cw_pool_claim(const cw_pool *pool, cw_desc *desc, unsigned need, unsigned take) {
    size_t at = pool->size ? desc->limited_claims++ : desc->claim_count;
    for (size_t i = desc->claim_count++; i > at; i--) {
        desc->claims[i] = desc->claims[i - 1];
    }
    desc->claims[at] = (cw_claim){pool->index, (int32_t)CW_MIN(need, pool->size), (int32_t)take};
    desc->pools |= CW_BIT(pool->index);
}

void cw_pool_flush(cw_pool *pool, const cw_flush *flush, uint64_t arrived) {
    uint64_t entries[2] = {0, 0};
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        entries[seq < arrived] += cw_pool_share(pool, cw_instr_at(pool->owner->core, seq)->desc);
    }
    cw_pool_refund(pool, entries[0]);
    cw_pool_release(pool, entries[1]);
}

void cw_core_drive(cw_component *self, bool input) {
    struct cw_core_rest *rest = self->core->rest;
    if (rest->driver) {
        cw_refuse(self, NULL,
                  "'%s' already feeds this core; remove it with 'type = none', or put "
                  "each in a sub-model",
                  rest->driver->name);
        return;
    }
    rest->driver = self;
    rest->wants_input = input;
    self->model->drivers++;
    self->model->running++;
}

void cw_core_set_isa(cw_core *core, const cw_isa *isa) { core->isa = isa; }

static size_t read_some(cw_core *core, cw_record *records, size_t room) {
    cw_model *model = core->model;
    if (model->state == CW_FAILED) {
        return 0;
    }
    model->error->status = 0;
    size_t count = core->stream.read(core->stream.self, records, room, model->error);
    if (model->error->status) {
        cw_model_fail(model);
        return 0;
    }
    return count;
}

size_t cw_core_read(cw_core *core, cw_record *records, size_t room) {
    const cw_request *request = &core->input->request;
    while (core->stream.skipped < request->skip) {
        size_t count = read_some(core, records, CW_MIN(room, request->skip - core->stream.skipped));
        if (!count) {
            return 0;
        }
        core->stream.skipped += count;
    }
    if (request->max) {
        room = CW_MIN(room, request->warmup + request->max - core->rest->read);
    }
    size_t count = room ? read_some(core, records, room) : 0;
    core->rest->read += count;
    return count;
}

void cw_core_done(cw_core *core) {
    core->model->running -= !core->rest->done;
    core->rest->done = true;
    cw_kernel_pause(core->model->kernel, 0);
}
