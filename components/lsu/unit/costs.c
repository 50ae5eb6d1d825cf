/* What waits and replays cost, and which rule is to blame. */
#include "unit.h"

static void tell(lsu *self, unsigned rule, cw_ordered cost) {
    cost.rule = rule == LSU_ALIAS       ? "same address W>R"
                : rule == LSU_COHERENCE ? "same address R>R"
                                        : self->rules.each[rule].name;
    cw_send(&self->ordered, cw_msg_of(&cost, 0));
}

static void lose(lsu *self, unsigned rule, cw_ordered cost) {
    *(lsu_is_fence(self, rule) ? &self->fence_cycles : &self->rule_cycles) += cost.lost;
    if (cw_wired(&self->ordered)) {
        tell(self, rule, cost);
    }
}

void lsu_charge(lsu *self, lsu_op *op, cw_cycle idle) {
    uint64_t lost = CW_MIN(op->waited, idle);
    self->progress += lost;
    lose(self, op->rule, (cw_ordered){.waited = op->waited, .lost = lost});
    op->waited = 0;
}

/* A load that went early has delayed only retirement. That costs nothing until the window has
 * filled and dispatch has stopped. Even then it is in doubt until that window has retired, because
 * time in which retirement waits for something else would have been spent anyway. */
void lsu_charge_early(lsu *self, lsu_op *op, cw_cycle idle) {
    cw_cycle now = cw_now(&self->base);
    /* The store that released this load may have let dispatch go on a cycle ago. */
    bool was_full = self->full_until + 1 >= now;
    cw_cycle quiet = now - (was_full ? self->full_since : self->last_allocated);
    uint64_t delay = CW_MIN(CW_MIN(op->waited, idle), quiet);
    /* The sizes of other queues are not known here; the largest window so far stands for them. */
    bool full = was_full || self->load_pool.used == self->loads ||
                self->store_pool.used == self->stores ||
                8 * (self->allocated - op->seq) > 7 * self->window;
    if (delay && full) {
        self->horizon = self->doubted ? self->horizon : self->allocated;
        self->doubted |= CW_BIT(op->rule);
        self->in_doubt[op->rule] += delay;
    }
    lsu_charge(self, op, 0);
}

/* Whether the instruction was kept from retiring by a rule, or could not start sooner. */
static bool waited_for_order(const lsu *self, uint64_t seq, cw_cycle idle) {
    const lsu_op *load = &lsu_load_at(self, self->load_head)->entry.op;
    const lsu_store *store = lsu_store_at(self, self->store_commit);
    return (self->load_head < self->load_tail && load->seq == seq && load->waited >= idle) ||
           (self->store_commit < self->store_tail && store->entry.op.seq == seq && store->atomic) ||
           self->replayed == seq;
}

void lsu_settle_doubts(lsu *self, uint64_t first, cw_cycle idle) {
    bool lost = first >= self->horizon;
    if (!lost && (!idle || waited_for_order(self, first, idle))) {
        return;
    }
    CW_EACH_BIT (rule, self->doubted) {
        if (lost) {
            lose(self, (unsigned)rule, (cw_ordered){.lost = self->in_doubt[rule]});
        }
        self->in_doubt[rule] = 0;
    }
    self->doubted = 0;
}

/* A store's wait costs nothing until the queue is full. From then on, the rule is to blame for the
 * drain slots that went unused before this store's, unless it had asked for its line in time and
 * would still have been missing. */
void lsu_charge_store(lsu *self, lsu_store *store) {
    lsu_op *op = &store->entry.op;
    cw_cycle now = cw_now(&self->base);
    if (self->store_pool.used == self->stores) {
        cw_cycle took = now - (op->since + op->waited);
        cw_cycle gap = CW_MIN(now - self->last_freed, took);
        if (gap && !(self->prefetch_stores && store->missed)) {
            self->lost_slots += gap * self->drain_width - 1;
        }
    }
    cw_cycle lost = self->lost_slots / self->drain_width;
    self->lost_slots %= self->drain_width;
    lsu_charge(self, op, lost);
}

void lsu_charge_replay(lsu *self, cw_cycle idle) {
    uint64_t waited = cw_now(&self->base) - self->replayed_at;
    uint64_t lost = CW_MIN(waited, idle);
    self->replay_cycles += lost;
    self->replayed = CW_NEVER;
    tell(self, self->replayed_by, (cw_ordered){.waited = waited, .lost = lost, .replay = true});
}
