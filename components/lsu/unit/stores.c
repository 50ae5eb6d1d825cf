/* The store buffer. A store may drain once it has retired, no rule holds it, and every older store
 * that it overlaps has performed. An atomic goes the same way as soon as it is the oldest
 * instruction, and completes afterwards. */
#include "unit.h"

void lsu_store_reveal(lsu *self, lsu_store *store) {
    store->known = true;
    if (store->entry.size) {
        uint64_t youngest = lsu_filter(self, &store->entry, LSU_OF_STORES, LSU_OF_LOADS);
        if (CW_UNLIKELY(youngest >= store->entry.others)) {
            lsu_check_aliases(self, store, youngest);
        }
    }
}

void lsu_store_issue(lsu *self, lsu_store *store, bool has_data) {
    lsu_give_address(self, &store->entry);
    store->issued = true;
    store->data_at = has_data && !store->atomic ? cw_now(&self->base) : CW_NEVER;
    if (!store->known) {
        lsu_store_reveal(self, store);
    }
    if (store->waiters) {
        lsu_store_wake(self, store);
    }
    if (CW_UNLIKELY(store->atomic)) {
        store->issued_at = cw_now(&self->base);
        if (store->entry.op.seq == self->retired) {
            lsu_store_commit(self, store);
        }
    }
}

void lsu_store_wake(lsu *self, lsu_store *store) {
    lsu_entry *oldest = NULL; /* the list has the latest first */
    for (lsu_entry *entry; (entry = store->waiters); oldest = entry) {
        store->waiters = entry->next;
        entry->next = oldest;
    }
    for (lsu_entry *entry; (entry = oldest);) {
        oldest = entry->next;
        if (entry->op.kind == LSU_LOAD) {
            lsu_load_try(self, (lsu_load *)entry);
        } else {
            lsu_store_try(self, (lsu_store *)entry);
        }
    }
}

static void on_atomic_done(void *state, cw_msg msg) {
    lsu *self = state;
    cw_send(&self->resume, cw_just(self->base.core, msg.data));
}

__attribute__((noinline)) static void report(lsu *self, const lsu_store *store) {
    cw_performed performed = {.instr = store->atomic ? store->entry.instr : NULL,
                              .seq = store->entry.op.seq,
                              .address = lsu_address(&store->entry),
                              .read = store->atomic && store->write ? store->write->old : NULL,
                              .write = store->write};
    cw_send(&self->performed, cw_msg_of(&performed, 0));
}

static void finish(lsu *self, lsu_store *store) {
    store->entry.op.done = true;
    self->store_accesses++;
    if (CW_UNLIKELY(cw_wired(&self->performed))) {
        report(self, store);
    }
    if (CW_UNLIKELY(store->atomic)) {
        self->atomics++;
        cw_at(self->base.kernel, cw_now(&self->base) + self->atomic_latency, CW_RELEASE,
              on_atomic_done, self, cw_msg_of(store->entry.instr, 0));
    }
    /* It leaves the queue first, so that the store that it releases is the oldest. */
    lsu_free_stores(self);
    lsu_order_update(self, &store->entry.op);
    if (store->waiters) {
        lsu_store_wake(self, store);
    }
}

static void report_served(const lsu *self, const lsu_store *atomic, const cw_access *response) {
    cw_served served = {.instr = atomic->entry.instr,
                        .server = response->server,
                        .depth = response->depth,
                        .cycles = (unsigned)(cw_now(&self->base) - atomic->issued_at)};
    cw_send(&self->served, cw_msg_of(&served, 0));
}

/* They are counted first, since finishing them lets the next store gather others. */
__attribute__((noinline)) static void finish_merged(lsu *self, uint64_t first) {
    uint64_t end = first + 1;
    while (end < self->store_commit && lsu_store_at(self, end)->merged) {
        end++;
    }
    for (uint64_t at = first; at < end; at++) {
        finish(self, lsu_store_at(self, at));
    }
}

void lsu_store_answered(lsu *self, const cw_access *response) {
    lsu_store *store = lsu_store_at(self, response->token);
    store->missed |= response->depth != 0;
    if (CW_UNLIKELY(--store->entry.parts)) {
        return;
    }
    if (CW_UNLIKELY(store->atomic)) {
        report_served(self, store, response);
    }
    if (self->merge_stores > 1 && store->entry.position == self->store_head) {
        finish_merged(self, self->store_head);
    } else {
        finish(self, store);
    }
}

static void on_unaddressed_done(void *state, cw_msg msg) { finish(state, msg.data); }

static bool within_line_of(const lsu *self, const lsu_store *store, const lsu_store *leader) {
    uint64_t offset =
        lsu_address(&store->entry) - (lsu_address(&leader->entry) & ~(self->line - UINT64_C(1)));
    return !store->atomic && store->entry.size && offset < self->line &&
           offset + store->entry.size <= self->line;
}

/* The oldest store takes along those after it in its line that wait only for one another. They
 * perform in one step, so no core can see them out of order. Returns the last one's write. */
__attribute__((noinline)) static cw_datum *merge(lsu *self, lsu_store *leader) {
    lsu_store *last = leader;
    uint64_t end = CW_MIN(self->store_commit, self->store_head + self->merge_stores);
    bool leads = leader->entry.position == self->store_head && within_line_of(self, leader, leader);
    for (uint64_t at = self->store_head + 1; leads && at < end; at++) {
        lsu_store *next = lsu_store_at(self, at);
        if (!next->entry.op.holds || !within_line_of(self, next, leader)) {
            break;
        }
        if (next->write) {
            next->write->older = last->write;
        }
        next->merged = true;
        self->merged_stores++;
        last = next;
    }
    return last->write;
}

/* Sends a store, if this cycle's drain width allows. */
static bool send(lsu *self, lsu_store *store) {
    cw_cycle now = cw_now(&self->base);
    self->drained = self->drain_cycle == now ? self->drained : 0;
    self->drain_cycle = now;
    if (self->drained == self->drain_width) {
        cw_wake_at(&self->drain_timer, now + 1);
        return false;
    }
    self->drained++;
    if (CW_LIKELY(store->entry.size)) {
        cw_datum *write = self->merge_stores > 1 ? merge(self, store) : store->write;
        lsu_request(self, &store->entry, CW_ACCESS_WRITE, write);
    } else {
        lsu_later(self, &store->entry, 1, on_unaddressed_done);
    }
    return true;
}

void lsu_drain(void *state) {
    lsu *self = state;
    while (self->drain_first && send(self, (lsu_store *)self->drain_first)) {
        self->drain_first = self->drain_first->next;
    }
}

static void on_ready(void *state, cw_msg msg) {
    lsu *self = state;
    lsu_entry *entry = msg.data;
    if (self->drain_first || !send(self, msg.data)) {
        entry->next = NULL;
        *(self->drain_first ? &self->drain_last->next : &self->drain_first) = entry;
        self->drain_last = entry;
    }
}

void lsu_store_try(lsu *self, lsu_store *store) {
    lsu_entry *entry = &store->entry;
    for (; store->rival >= self->store_head; store->rival--) {
        lsu_store *older = lsu_store_at(self, store->rival);
        if (!older->entry.op.done && lsu_overlap(&older->entry, entry)) {
            entry->next = older->waiters;
            older->waiters = entry;
            return;
        }
    }
    cw_cycle delay = lsu_jitter(self);
    if (CW_UNLIKELY(delay)) {
        lsu_later(self, entry, delay, on_ready);
    } else {
        on_ready(self, cw_msg_of(entry, 0));
    }
}

void lsu_store_commit(lsu *self, lsu_store *store) {
    lsu_entry *entry = &store->entry;
    uint64_t line = lsu_address(entry) | (self->line - 1);
    bool new_line = entry->size && line != self->owned_line;
    self->owned_line = line;
    store->committed = true;
    store->rival = entry->size ? lsu_filter(self, entry, LSU_OF_COMMITTED, LSU_OF_COMMITTED) : 0;
    store->rival = CW_MIN(store->rival, entry->position - 1); /* a long one can meet itself */
    if (!entry->op.holds) {
        lsu_store_try(self, store);
        return;
    }
    entry->op.since = cw_now(&self->base);
    /* So the misses of stores that must perform in order still overlap. */
    if (self->prefetch_stores && new_line) {
        cw_access own = {.address = lsu_address(entry),
                         .pc = entry->pc,
                         .from = &self->base,
                         .size = 1,
                         .op = CW_ACCESS_OWN,
                         .prefetch = true};
        cw_send_access(&self->request, &own);
    }
}
