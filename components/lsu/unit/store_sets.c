/* Store sets. A load and a store that have collided are put in one set, by their pcs, and from then
 * on the load waits for the addresses of the older stores of that set. Each store names the one
 * before it in its set, so a load names only the youngest. */
#include "unit.h"

#include <string.h>

static uint32_t *set_of(const lsu *self, const lsu_entry *entry) {
    return &self->set_of[(entry->pc * UINT64_C(0x9e3779b97f4a7c15) >> 40) & self->set_mask];
}

void lsu_predict_load(lsu *self, lsu_load *load) {
    if (self->speculation == LSU_NEVER) {
        load->entry.after = self->store_tail - 1;
    } else if (CW_LIKELY(load->entry.position < self->forget_at)) {
        load->entry.after = self->last_of[*set_of(self, &load->entry)];
    } else {
        self->forget_at = load->entry.position + self->forget;
        memset(self->set_of, 0, (self->set_mask + 1) * sizeof *self->set_of);
    }
}

void lsu_predict_store(lsu *self, lsu_store *store) {
    if (self->speculation == LSU_NEVER) {
        store->entry.after = store->entry.position - 1;
        return;
    }
    store->set = *set_of(self, &store->entry);
    if (store->set) {
        store->entry.after = self->last_of[store->set];
        self->last_of[store->set] = store->entry.position;
    }
}

void lsu_unpredict_store(lsu *self, const lsu_store *store) {
    if (store->set) {
        self->last_of[store->set] = store->entry.after;
    }
}

lsu_store *lsu_predicted_store(lsu *self, lsu_load *load) {
    uint64_t first = load->entry.after;
    uint64_t at = first;
    while (at >= self->store_commit && lsu_store_at(self, at)->issued) {
        at = lsu_store_at(self, at)->entry.after;
    }
    if (at != first) { /* so that the next load need not walk the same stores */
        lsu_store_at(self, first)->entry.after = at;
    }
    load->entry.after = at >= self->store_commit ? at : 0;
    return load->entry.after ? lsu_store_at(self, at) : NULL;
}

void lsu_train(lsu *self, const lsu_load *load, const lsu_store *store) {
    if (self->speculation != LSU_STORE_SETS) {
        return;
    }
    if (!self->predicts) {
        self->predicts = true;
        self->set_mask = cw_round_up(self->store_sets) - 1;
        self->set_of = CW_NEW(self->base.arena, uint32_t, self->set_mask + 1);
        self->last_of = CW_NEW(self->base.arena, uint64_t, self->set_mask + 2);
        self->forget_at = self->load_tail + self->forget;
    }
    uint32_t *of_load = set_of(self, &load->entry);
    uint32_t *of_store = set_of(self, &store->entry);
    /* Where both have a set the lower wins, so that sets merge instead of stealing members. */
    uint32_t set = *of_load && *of_store ? CW_MIN(*of_load, *of_store) : *of_load | *of_store;
    *of_load = *of_store = set ? set : (uint32_t)(of_load - self->set_of) + 1;
}
