/* The life of entries: allocated in program order, given their addresses at issue, and freed at
 * retirement (loads), once they have performed (stores), or by a flush. */
#include "unit.h"

/* The record's address is kept from the start, but hidden from the others until issue. */
static inline void begin_entry(lsu_entry *entry, const cw_instr *instr, const cw_record *record,
                               lsu_kind kind, const cw_order_op *op) {
    entry->op.older = NULL;
    entry->op.access.op = op;
    entry->op.access.addressed = false;
    entry->op.holds = 0;
    entry->op.seq = instr->seq;
    entry->op.waited = entry->op.rule = 0;
    entry->op.kind = (uint8_t)kind;
    entry->op.done = false;
    entry->instr = instr;
    entry->pc = record->pc;
    entry->after = 0;
}

__attribute__((always_inline)) static inline void add_load(lsu *self, const cw_instr *instr,
                                                           const cw_record *record,
                                                           const cw_order_op *op, unsigned place,
                                                           lsu_slot of) {
    uint64_t position = self->load_tail++;
    lsu_load *load = lsu_load_at(self, position);
    begin_entry(&load->entry, instr, record, LSU_LOAD, op);
    load->entry.op.access.address = record->load[place];
    load->entry.size = record->load_size[place];
    load->entry.position = position;
    load->entry.others = self->store_tail;
    load->entry.last = place + 1 == of.loads;
    load->alone = of.loads + of.stores == 1;
    load->store = 0;
    load->state = LOAD_IDLE;
    load->split = load->penalty = load->exposed = false;
    if (op->leads || cw_order_walk_holds(&self->order.before, op)) {
        lsu_order_add(self, &load->entry.op);
    } else {
        self->gate += self->gate == position;
    }
    if (self->predicts) {
        lsu_predict_load(self, load);
    }
}

__attribute__((always_inline)) static inline void add_store(lsu *self, const cw_instr *instr,
                                                            const cw_record *record,
                                                            const lsu_note *note, unsigned place,
                                                            lsu_slot of) {
    uint64_t position = self->store_tail++;
    lsu_store *store = lsu_store_at(self, position);
    begin_entry(&store->entry, instr, record, LSU_STORE, note->store);
    store->entry.op.access.address = record->store[place];
    store->entry.size = record->store_size[place];
    store->entry.position = position;
    store->entry.others = self->load_tail;
    store->entry.parts = 0;
    store->entry.last = place + 1 == of.stores;
    store->waiters = NULL;
    store->write = NULL;
    store->data_at = CW_NEVER;
    store->set = 0;
    store->known = store->issued = store->committed = store->missed = store->merged = false;
    store->atomic = note->atomic;
    if (self->predicts) {
        lsu_predict_store(self, store);
    } else if (self->speculation == LSU_PERFECT && store->entry.size) {
        lsu_store_reveal(self, store);
    }
    lsu_order_add(self, &store->entry.op);
}

/* The accesses that `instr` makes, as far as the input knows them. */
static cw_record accesses_of(const cw_instr *instr, const lsu_note *note) {
    cw_record record = instr->record ? *instr->record : (cw_record){.pc = instr->desc->id};
    /* A trace has only the load of an atomic whose comparison failed. */
    if (note->atomic && !record.store_size[0]) {
        record.store[0] = record.load[0];
        record.store_size[0] = record.load_size[0];
    }
    return record;
}

__attribute__((noinline)) static void allocate_any(lsu *self, const cw_instr *instr,
                                                   const lsu_note *note, lsu_slot *slot) {
    cw_record record = accesses_of(instr, note);
    slot->loads = slot->loads_due = !note->load ? 0 : record.load_size[1] ? 2 : 1;
    slot->stores = !note->store ? 0 : record.store_size[1] && !note->atomic ? 2 : 1;
    slot->load = (uint32_t)self->load_tail;
    for (unsigned i = 0; i < slot->loads; i++) {
        add_load(self, instr, &record, note->load, i, *slot);
    }
    slot->store = (uint32_t)self->store_tail;
    for (unsigned i = 0; i < slot->stores; i++) {
        add_store(self, instr, &record, note, i, *slot);
    }
    cw_pool_take(&self->load_pool, slot->loads != 0);
    cw_pool_take(&self->store_pool, slot->stores != 0);
    if (note->fence) {
        lsu_order_mark(self, LSU_FENCE, note->fence, instr->seq);
    }
    if (note->branch) {
        self->branches[instr->index] = lsu_order_mark(self, LSU_BRANCH, note->branch, instr->seq);
    }
}

/* Nearly every instruction that matters here is one load or one store. */
static inline void allocate(lsu *self, const cw_instr *instr, const lsu_note *note) {
    const cw_record *record = instr->record;
    lsu_slot *slot = lsu_slot_of(self, instr);
    if (note->only_loads && CW_LIKELY(record && !record->load_size[1])) {
        cw_pool_take(&self->load_pool, 1);
        *slot = (lsu_slot){.load = (uint32_t)self->load_tail, .loads = 1, .loads_due = 1};
        add_load(self, instr, record, note->load, 0, *slot);
    } else if (CW_LIKELY(note->only_stores && record && !record->store_size[1])) {
        cw_pool_take(&self->store_pool, 1);
        *slot = (lsu_slot){.store = (uint32_t)self->store_tail, .stores = 1};
        add_store(self, instr, record, note, 0, *slot);
    } else {
        allocate_any(self, instr, note, slot);
    }
}

void lsu_on_allocate(void *state, cw_msg msg) {
    lsu *self = state;
    self->allocated = cw_msg_instr(msg, msg.value - 1)->seq + 1;
    self->last_allocated = cw_now(&self->base);
    CW_EACH_INSTR (instr, msg) {
        const lsu_note *note = cw_note(&self->base, instr->desc);
        if (note) {
            allocate(self, instr, note);
        }
    }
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

__attribute__((noinline)) static void issue_any(lsu *self, const cw_instr *instr,
                                                const lsu_slot *slot) {
    if (cw_wired(&self->evaluate) && (slot->loads || slot->stores)) {
        evaluate(self, instr, slot);
    }
    for (unsigned i = 0; i < slot->loads; i++) {
        lsu_load_issue(self, lsu_load_at(self, slot->load + i));
    }
    for (unsigned i = 0; i < slot->stores; i++) {
        lsu_store_issue(self, lsu_store_at(self, slot->store + i), !slot->loads);
    }
}

void lsu_on_accessed(void *state, cw_msg msg) {
    lsu *self = state;
    CW_EACH_INSTR (instr, msg) {
        const lsu_slot *slot = lsu_slot_of(self, instr);
        if (CW_UNLIKELY(slot->loads + slot->stores != 1 || cw_wired(&self->evaluate))) {
            issue_any(self, instr, slot);
        } else if (slot->loads) {
            lsu_load_issue(self, lsu_load_at(self, slot->load));
        } else {
            lsu_store_issue(self, lsu_store_at(self, slot->store), true);
        }
    }
}

static void on_resolved(void *state, cw_msg msg) {
    lsu *self = state;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) {
        lsu_op *branch = self->branches[instr->index];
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
    const bool full = self->store_pool.used == self->stores;
    const cw_cycle now = cw_now(&self->base);
    uint64_t credits = 0;
    for (; self->store_head < self->store_commit; self->store_head++) {
        lsu_store *store = lsu_store_at(self, self->store_head);
        if (!store->entry.op.done) {
            break;
        }
        if (CW_UNLIKELY(full || cw_wired(&self->ordered)) && store->entry.op.waited) {
            lsu_charge_store(self, store);
        }
        self->last_freed = now;
        credits += store->entry.last;
    }
    if (credits) {
        if (CW_UNLIKELY(full)) {
            self->full_since = self->last_allocated;
            self->full_until = now;
        }
        cw_pool_release(&self->store_pool, credits);
    }
}

__attribute__((noinline)) static void charge_load(lsu *self, lsu_entry *entry, cw_cycle idle) {
    cw_cycle own = entry->last ? idle : 0;
    if (self->enforce == LSU_STALL) {
        lsu_charge(self, &entry->op, own);
    } else if (own || cw_wired(&self->ordered)) {
        lsu_charge_early(self, &entry->op, own);
    }
}

static void retire_loads(lsu *self, uint64_t first, cw_cycle idle) {
    const uint64_t retired = self->retired, tail = self->load_tail;
    uint64_t credits = 0, head = self->load_head;
    for (; head < tail; head++) {
        lsu_entry *entry = &lsu_load_at(self, head)->entry;
        if (entry->op.seq >= retired) {
            break;
        }
        if (CW_UNLIKELY(entry->op.waited)) {
            charge_load(self, entry, entry->op.seq == first ? idle : 0);
        }
        credits += entry->last;
    }
    self->load_head = head;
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
