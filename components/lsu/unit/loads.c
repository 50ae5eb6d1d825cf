/* A load takes its value from the youngest older store that is known to overlap it and has not
 * performed, or else from memory. Whatever it must wait for tries it again, so nothing polls. */
#include "unit.h"

/* Its stores have their data once all its loads have, and the rest of its latency has passed. */
static void feed_stores(lsu *self, const cw_instr *instr, const lsu_slot *slot) {
    for (unsigned i = 0; i < slot->stores; i++) {
        lsu_store *store = lsu_store_at(self, slot->store + i);
        store->data_at = cw_now(&self->base) + instr->desc->latency;
        lsu_store_wake(self, store);
    }
}

static void report(lsu *self, const lsu_load *load, const cw_component *server, unsigned depth) {
    const lsu_entry *entry = &load->entry;
    cw_served served = {.instr = entry->instr,
                        .server = server,
                        .depth = depth,
                        .cycles = (unsigned)(cw_now(&self->base) - load->issued)};
    cw_performed performed = {.instr = entry->instr,
                              .seq = entry->op.seq,
                              .address = lsu_address(entry),
                              .read = load->read,
                              .forwarded = load->store != 0};
    cw_send(&self->served, cw_msg_of(&served, 0));
    cw_send(&self->performed, cw_msg_of(&performed, 0));
}

static inline void resume(const lsu *self, const cw_instr *instr) {
    cw_send(&self->resume, cw_just(self->base.core, instr));
}

__attribute__((noinline)) static void finish_any(lsu *self, lsu_load *load,
                                                 const cw_component *server, unsigned depth) {
    lsu_entry *entry = &load->entry;
    if (self->last_exposed > entry->position) {
        lsu_check_exposed(self, load);
    }
    if (self->reports) {
        report(self, load, server, depth);
    }
    if (entry->op.holds) {
        entry->op.since = cw_now(&self->base);
    } else if (entry->op.older) {
        lsu_order_update(self, &entry->op);
    }
    lsu_slot *slot = lsu_slot_of(self, entry->instr);
    if (!--slot->loads_due) {
        feed_stores(self, entry->instr, slot);
        resume(self, entry->instr);
    }
}

static inline void finish(lsu *self, lsu_load *load, const cw_component *server, unsigned depth) {
    lsu_entry *entry = &load->entry;
    entry->op.done = true;
    self->load_accesses++;
    if (CW_LIKELY(load->alone && !entry->op.older && !self->reports &&
                  self->last_exposed <= entry->position)) {
        resume(self, entry->instr);
    } else {
        finish_any(self, load, server, depth);
    }
}

void lsu_load_answered(lsu *self, const cw_access *response) {
    lsu_load *load = lsu_load_at(self, response->token);
    if (load->entry.token == response->token && !--load->entry.parts) {
        load->read = cw_datum_find(response->data, lsu_address(&load->entry));
        finish(self, load, response->server, response->depth);
    }
}

static void on_served_here(void *state, cw_msg msg) {
    lsu *self = state;
    lsu_load *load = msg.data;
    if (load->entry.token == msg.value) {
        self->forwards += load->store != 0;
        finish(self, load, &self->base, 0);
    }
}

static void park(lsu_load *load, lsu_store *store) {
    load->state = LOAD_PARKED;
    load->store = store->entry.position;
    load->entry.token = 0;
    load->entry.next = store->waiters;
    store->waiters = &load->entry;
}

static inline lsu_store *youngest_overlap(lsu *self, const lsu_entry *load) {
    uint64_t at = lsu_filter(self, load, LSU_OF_LOADS, LSU_OF_STORES);
    for (at = CW_MIN(at, load->others - 1); at >= self->store_head; at--) {
        lsu_store *store = lsu_store_at(self, at);
        if (store->known && !store->entry.op.done && lsu_overlap(&store->entry, load)) {
            return store;
        }
    }
    return NULL;
}

__attribute__((noinline)) static void forward(lsu *self, lsu_load *load, lsu_store *store) {
    const lsu_entry *from = &store->entry;
    uint64_t offset = lsu_address(&load->entry) - lsu_address(from);
    bool covers = offset < from->size && offset + load->entry.size <= from->size;
    if (!covers || store->data_at == CW_NEVER ||
        cw_order_withholds(&self->rules.all, &from->op.access, &load->entry.op.access, true)) {
        if (!covers && !load->split) {
            self->partial_overlaps++;
            load->split = true;
            load->penalty = self->overlap_penalty != 0;
        }
        park(load, store);
        return;
    }
    cw_cycle now = cw_now(&self->base);
    load->state = LOAD_SENT;
    load->store = from->position;
    load->read = store->write;
    lsu_later(self, &load->entry, CW_MAX(store->data_at, now) - now + self->forward_latency,
              on_served_here);
}

static void on_delayed(void *state, cw_msg msg) {
    lsu_load *load = msg.data;
    if (load->entry.token == msg.value) {
        lsu_load_try(state, load);
    }
}

static void wait_here(lsu *self, lsu_load *load) {
    if (load->penalty) {
        load->penalty = false;
        load->state = LOAD_IDLE;
        lsu_later(self, &load->entry, self->overlap_penalty, on_delayed);
    } else { /* without an address, it takes what the timing tables allow for a hit */
        load->read = NULL;
        lsu_later(self, &load->entry, CW_MAX(load->entry.instr->desc->load_latency, 1U),
                  on_served_here);
    }
}

/* Goes to the stores or to memory, now that nothing says that it must wait. */
__attribute__((always_inline)) static inline void send(lsu *self, lsu_load *load) {
    lsu_entry *entry = &load->entry;
    lsu_store *store = CW_LIKELY(entry->size) ? youngest_overlap(self, entry) : NULL;
    if (store) {
        forward(self, load, store);
        return;
    }
    load->store = 0;
    load->state = LOAD_SENT;
    if (CW_LIKELY(entry->size && !load->penalty)) {
        lsu_request(self, entry, CW_ACCESS_READ, NULL);
    } else {
        wait_here(self, load);
    }
}

void lsu_load_try(lsu *self, lsu_load *load) {
    lsu_entry *entry = &load->entry;
    if (self->enforce == LSU_STALL && entry->op.holds) {
        load->state = LOAD_HELD;
        entry->op.since = cw_now(&self->base);
        return;
    }
    lsu_store *store = entry->after ? lsu_predicted_store(self, load) : NULL;
    if (store) {
        self->store_set_waits += load->state != LOAD_PARKED;
        park(load, store);
    } else {
        send(self, load);
    }
}

__attribute__((noinline)) static void issue_any(lsu *self, lsu_load *load) {
    lsu_give_address(self, &load->entry);
    cw_cycle delay = lsu_jitter(self);
    if (delay) {
        lsu_later(self, &load->entry, delay, on_delayed);
    } else {
        lsu_load_try(self, load);
    }
}

void lsu_load_issue(lsu *self, lsu_load *load) {
    lsu_entry *entry = &load->entry;
    load->issued = cw_now(&self->base);
    if (CW_UNLIKELY(entry->op.older || entry->after >= self->store_commit || self->jitter)) {
        issue_any(self, load);
        return;
    }
    lsu_give_address(self, entry);
    send(self, load);
}
