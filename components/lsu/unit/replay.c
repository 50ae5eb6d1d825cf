/* The three ways in which a load turns out to have gone too early. */
#include "unit.h"

static void replay(lsu *self, const lsu_load *load, unsigned rule) {
    uint64_t seq = load->entry.op.seq;
    if (seq >= self->doomed) {
        return;
    }
    if (self->replayed != CW_NEVER) {
        lsu_charge_replay(self, 0);
    }
    self->alias_replays += rule == LSU_ALIAS;
    self->coherence_replays += rule == LSU_COHERENCE;
    self->fence_replays += lsu_is_fence(self, rule);
    self->rule_replays += rule < CW_MAX_RULES && !lsu_is_fence(self, rule);
    self->doomed = self->replayed = seq;
    self->replayed_at = cw_now(&self->base);
    self->replayed_by = rule;
    lsu_order_limit(self);
    cw_send(&self->flush, cw_msg_of(load->entry.instr, 0));
}

/* A store's address has become known: a younger load that overlaps it has the wrong value, unless
 * that came from a store between them. One whose readers have not woken need only try again. */
void lsu_check_aliases(lsu *self, const lsu_store *store, uint64_t youngest) {
    for (uint64_t at = store->entry.others; at <= youngest && at < self->load_tail; at++) {
        lsu_load *load = lsu_load_at(self, at);
        if (load->state != LOAD_SENT || load->store > store->entry.position ||
            !lsu_overlap(&load->entry, &store->entry)) {
            continue;
        }
        if (load->entry.op.done) {
            lsu_train(self, load, store);
            replay(self, load, LSU_ALIAS);
            return;
        }
        load->exposed = false;
        lsu_load_try(self, load);
    }
}

/* A load has its value: a younger one of the same bytes must not be left with an older value. */
void lsu_check_exposed(lsu *self, const lsu_load *load) {
    uint64_t end = CW_MIN(self->last_exposed + 1, self->load_tail);
    for (uint64_t at = load->entry.position + 1; at < end; at++) {
        const lsu_load *younger = lsu_load_at(self, at);
        if (younger->exposed && younger->store < load->entry.others &&
            lsu_overlap(&younger->entry, &load->entry)) {
            replay(self, younger, LSU_COHERENCE);
            return;
        }
    }
}

static bool fed_by_buffer(const lsu *self, const lsu_load *load) {
    return load->store >= self->store_head && !lsu_store_at(self, load->store)->entry.op.done;
}

/* Another core is about to write a line. A load of it that has gone ahead of a rule can no longer
 * pretend to have waited, and neither can one that may have used such a load's value. */
void lsu_snooped(lsu *self, const cw_access *snoop) {
    uint64_t ahead_of = 0;
    for (uint64_t at = self->load_head; self->replay && at < self->load_tail; at++) {
        lsu_load *load = lsu_load_at(self, at);
        if (!lsu_load_bound(load)) {
            continue;
        }
        ahead_of = load->entry.op.holds ? load->entry.op.holds : ahead_of;
        if (!lsu_touches(&load->entry, snoop->address, snoop->size) || fed_by_buffer(self, load)) {
            continue;
        }
        if (ahead_of) {
            replay(self, load, lsu_blame(self, ahead_of));
            return;
        }
        load->exposed = true;
        self->last_exposed = CW_MAX(self->last_exposed, at);
    }
}
