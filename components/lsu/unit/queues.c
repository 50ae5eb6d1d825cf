/* The life of entries: allocated in program order, given their addresses at issue, and freed at
 * retirement (loads), once they have performed (stores), or by a flush. */
#include "unit.h"

static const cw_record no_record;

/* The record's address is kept from the start, but hidden from the others until issue. */
static void begin_entry(lsu_entry *entry, const cw_instr *instr, lsu_kind kind,
                        const cw_order_op *op, uint64_t address, uint8_t size) {
    entry->op.older = NULL;
    entry->op.access = (cw_order_access){.op = op, .address = address};
    entry->op.holds = entry->op.since = entry->op.waited = 0;
    entry->op.seq = instr->seq;
    entry->op.kind = (uint8_t)kind;
    entry->op.done = false;
    entry->instr = instr;
    entry->pc = instr->record ? instr->record->pc : instr->desc->id;
    entry->after = entry->token = 0;
    entry->size = size;
    entry->parts = 0;
}

static void allocate_loads(lsu *self, const cw_instr *instr, lsu_slot *slot, const lsu_note *note) {
    const cw_record *record = instr->record ? instr->record : &no_record;
    slot->load = self->load_tail;
    slot->loads = slot->loads_due = record->load_size[1] ? 2 : 1;
    for (unsigned i = 0; i < slot->loads; i++) {
        lsu_load *load = lsu_load_at(self, self->load_tail);
        begin_entry(&load->entry, instr, LSU_LOAD, note->load, record->load[i],
                    record->load_size[i]);
        load->entry.position = self->load_tail++;
        load->entry.others = self->store_tail;
        load->entry.last = i + 1 == slot->loads;
        load->state = LOAD_IDLE;
        load->store = 0;
        load->split = load->penalty = load->exposed = false;
        if (self->set_mask || self->speculation == LSU_NEVER) {
            lsu_predict_load(self, load);
        }
        if (note->load->leads || cw_order_walk_holds(&self->order.before, note->load)) {
            lsu_order_add(self, &load->entry.op);
        }
    }
    cw_pool_take(&self->load_pool, 1);
}

static void allocate_stores(lsu *self, const cw_instr *instr, lsu_slot *slot,
                            const lsu_note *note) {
    const cw_record *record = instr->record ? instr->record : &no_record;
    /* A trace has only the load of an atomic whose comparison failed. */
    bool failed = note->atomic && !record->store_size[0];
    const uint64_t *addresses = failed ? record->load : record->store;
    const uint8_t *sizes = failed ? record->load_size : record->store_size;
    slot->store = self->store_tail;
    slot->stores = sizes[1] && !note->atomic ? 2 : 1;
    for (unsigned i = 0; i < slot->stores; i++) {
        lsu_store *store = lsu_store_at(self, self->store_tail);
        begin_entry(&store->entry, instr, LSU_STORE, note->store, addresses[i], sizes[i]);
        store->entry.position = self->store_tail++;
        store->entry.others = self->load_tail;
        store->entry.last = i + 1 == slot->stores;
        store->waiters = NULL;
        store->write = NULL;
        store->data_at = CW_NEVER;
        store->set = 0;
        store->known = store->issued = store->committed = store->missed = store->merged = false;
        store->atomic = note->atomic;
        if (self->speculation == LSU_PERFECT && sizes[i]) {
            lsu_store_reveal(self, store);
        } else if (self->set_mask || self->speculation == LSU_NEVER) {
            lsu_predict_store(self, store);
        }
        lsu_order_add(self, &store->entry.op);
    }
    cw_pool_take(&self->store_pool, 1);
}

void lsu_on_allocate(void *state, cw_msg msg) {
    lsu *self = state;
    CW_EACH_INSTR (instr, msg) {
        const lsu_note *note = cw_note(&self->base, instr->desc);
        self->allocated = instr->seq + 1;
        if (!note) {
            continue;
        }
        lsu_slot *slot = &self->slots[instr->index];
        slot->loads = slot->stores = 0;
        if (note->load) {
            allocate_loads(self, instr, slot, note);
        }
        if (note->store) {
            allocate_stores(self, instr, slot, note);
        }
        if (CW_UNLIKELY(note->fence != NULL)) {
            lsu_order_mark(self, LSU_FENCE, note->fence, instr->seq);
        }
        if (CW_UNLIKELY(note->branch != NULL)) {
            slot->branch = lsu_order_mark(self, LSU_BRANCH, note->branch, instr->seq);
        }
    }
    self->last_allocated = cw_now(&self->base);
    if (self->gate != self->load_tail) {
        lsu_order_limit(self);
    }
}

/* In a run with values, asks what the instruction's registers make of it. */
static void evaluate(lsu *self, const cw_instr *instr, const lsu_slot *slot) {
    cw_evaluation asked = {.instr = instr};
    asked.write = slot->stores ? CW_NEW(self->base.arena, cw_datum, 1) : NULL;
    cw_send(&self->evaluate, cw_msg_of(&asked, 0));
    if (slot->loads) {
        lsu_entry *entry = &lsu_load_at(self, slot->load)->entry;
        entry->op.access.address = asked.address;
        entry->size = (uint8_t)asked.size;
    }
    if (asked.write) {
        lsu_store *store = lsu_store_at(self, slot->store);
        store->entry.op.access.address = asked.write->address = asked.address;
        store->entry.size = (uint8_t)asked.size;
        store->write = asked.write;
    }
}

static void give_address(lsu *self, lsu_entry *entry) {
    cw_order_access *access = &entry->op.access;
    uint64_t leads = access->op->leads;
    access->op = entry->size ? lsu_rules_at(self, access->op, access->address) : &access->op[1];
    access->addressed = true;
    if (entry->op.older &&
        (cw_order_leads(&self->rules.all, access) != leads || self->rules.all.hooks.refine)) {
        lsu_order_update(self, &entry->op);
    }
}

static void issue_store(lsu *self, lsu_store *store, bool has_data) {
    give_address(self, &store->entry);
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

void lsu_on_accessed(void *state, cw_msg msg) {
    lsu *self = state;
    CW_EACH_INSTR (instr, msg) {
        const lsu_slot *slot = &self->slots[instr->index];
        if (CW_UNLIKELY(cw_wired(&self->evaluate)) && (slot->loads || slot->stores)) {
            evaluate(self, instr, slot);
        }
        for (unsigned i = 0; i < slot->loads; i++) {
            lsu_load *load = lsu_load_at(self, slot->load + i);
            give_address(self, &load->entry);
            lsu_load_issue(self, load);
        }
        for (unsigned i = 0; i < slot->stores; i++) {
            issue_store(self, lsu_store_at(self, slot->store + i), !slot->loads);
        }
    }
}

static void on_resolved(void *state, cw_msg msg) {
    lsu *self = state;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) {
        lsu_op *branch = self->slots[instr->index].branch;
        branch->done = true;
        lsu_order_update(self, branch);
    }
}

void lsu_on_complete(void *state, cw_msg msg) {
    lsu *self = state;
    CW_EACH_INSTR (instr, msg) {
        const lsu_note *note = instr->desc->branch ? cw_note(&self->base, instr->desc) : NULL;
        if (note && note->branch) {
            cw_kernel *kernel = self->base.kernel;
            cw_at(kernel, kernel->now, kernel->phase, on_resolved, self,
                  cw_msg_of(instr, instr->tag));
        }
    }
}

void lsu_free_stores(lsu *self) {
    uint64_t credits = 0;
    for (; self->store_head < self->store_commit; self->store_head++) {
        lsu_entry *entry = &lsu_store_at(self, self->store_head)->entry;
        if (!entry->op.done) {
            break;
        }
        if (entry->op.waited &&
            (self->store_pool.used == self->stores || cw_wired(&self->ordered))) {
            lsu_charge_store(self, (lsu_store *)entry);
        }
        self->last_freed = cw_now(&self->base);
        credits += entry->last;
    }
    if (credits) {
        if (CW_UNLIKELY(self->store_pool.used == self->stores)) {
            self->full_since = self->last_allocated;
            self->full_until = cw_now(&self->base);
        }
        cw_pool_release(&self->store_pool, credits);
    }
}

static void retire_loads(lsu *self, uint64_t first, cw_cycle idle) {
    uint64_t credits = 0;
    for (; self->load_head < self->load_tail; self->load_head++) {
        lsu_entry *entry = &lsu_load_at(self, self->load_head)->entry;
        if (entry->op.seq >= self->retired) {
            break;
        }
        if (CW_UNLIKELY(entry->op.waited)) {
            cw_cycle own = entry->op.seq == first && entry->last ? idle : 0;
            if (self->enforce == LSU_STALL) {
                lsu_charge(self, &entry->op, own);
            } else if (own || cw_wired(&self->ordered)) {
                lsu_charge_early(self, &entry->op, own);
            }
        }
        credits += entry->last;
    }
    if (credits) {
        cw_pool_release(&self->load_pool, credits);
    }
}

static void retire_stores(lsu *self, cw_cycle idle) {
    while (self->store_commit < self->store_tail) {
        lsu_store *store = lsu_store_at(self, self->store_commit);
        uint64_t seq = store->entry.op.seq;
        if (seq >= self->retired) {
            if (CW_UNLIKELY(store->atomic) && seq == self->retired && store->issued) {
                lsu_store_commit(self, store);
            }
            return;
        }
        self->store_commit++;
        if (CW_LIKELY(!store->atomic)) {
            lsu_store_commit(self, store);
            continue;
        }
        if (store->entry.op.waited) {
            lsu_charge(self, &store->entry.op, idle);
        }
        lsu_free_stores(self);
    }
}

void lsu_on_retired(void *state, cw_msg msg) {
    lsu *self = state;
    uint64_t first = self->retired;
    cw_cycle now = cw_now(&self->base);
    cw_cycle idle = now - CW_MIN(now, self->progress + 1);
    self->window = CW_MAX(self->window, self->allocated - first);
    self->retired += msg.value;
    if (CW_UNLIKELY(self->doubted)) {
        lsu_settle_doubts(self, first, idle);
    }
    if (CW_UNLIKELY(self->replayed < self->retired)) {
        lsu_charge_replay(self, self->replayed == first ? idle : 0);
        idle = 0;
    }
    retire_loads(self, first, idle);
    retire_stores(self, idle);
    self->progress = now;
}

static void unpark(lsu *self, lsu_load *load) {
    lsu_entry **link = &lsu_store_at(self, load->store)->waiters;
    while (*link != &load->entry) {
        link = &(*link)->next;
    }
    *link = load->entry.next;
}

static void squash_entries(lsu *self, uint64_t first) {
    uint64_t credits = 0;
    for (; self->load_tail > self->load_head; self->load_tail--) {
        lsu_load *load = lsu_load_at(self, self->load_tail - 1);
        if (load->entry.op.seq < first) {
            break;
        }
        if (load->state == LOAD_PARKED) {
            unpark(self, load);
        }
        load->entry.token = 0;
        credits += load->entry.last;
    }
    cw_pool_release(&self->load_pool, credits);
    for (credits = 0; self->store_tail > self->store_commit; self->store_tail--) {
        const lsu_store *store = lsu_store_at(self, self->store_tail - 1);
        if (store->entry.op.seq < first) {
            break;
        }
        lsu_unpredict_store(self, store);
        credits += store->entry.last;
    }
    cw_pool_release(&self->store_pool, credits);
}

void lsu_on_flushed(void *state, cw_msg msg) {
    lsu *self = state;
    const cw_flush *flush = msg.data;
    lsu_order_squash(self, flush->first);
    squash_entries(self, flush->first);
    for (uint64_t seq = CW_MAX(flush->first, self->allocated); seq < flush->dispatched; seq++) {
        const cw_desc *desc = cw_instr_at(self->base.core, seq)->desc;
        cw_pool_refund(&self->load_pool, cw_pool_share(&self->load_pool, desc));
        cw_pool_refund(&self->store_pool, cw_pool_share(&self->store_pool, desc));
    }
    self->allocated = CW_MIN(self->allocated, flush->first);
    self->doomed = self->doomed >= flush->first ? CW_NEVER : self->doomed;
    self->gate = CW_MIN(self->gate, self->load_tail);
    lsu_order_limit(self);
}
