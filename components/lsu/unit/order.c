/* Who is held back by which rule. Operations that have not performed are listed in program order,
 * and each keeps the cw_order_walk that reaches it. When one performs, the walk is taken again from
 * there until it no longer differs, which is usually at the next of its kind.
 *
 * A load that has gone early stays listed for as long as it is held: to the others it performs only
 * then, and until then it may not retire. */
#include "unit.h"

static bool pending(const lsu_op *op) { return !op->done || op->holds; }

/* For an ordering that looks at addresses, which the walk cannot. */
__attribute__((noinline)) static uint64_t confirm(const lsu *self, const lsu_op *op) {
    uint64_t holds = 0;
    uint64_t between = 0;
    for (const lsu_op *older = op->older; older != &self->order; older = older->older) {
        if (pending(older)) {
            holds |= cw_order_holds(&self->rules.all, &older->access, &op->access, between);
        }
        between |= older->access.op->enables;
    }
    return holds;
}

static inline uint64_t holds_of(const lsu *self, const lsu_op *op) {
    uint64_t holds = op->kind == LSU_BRANCH ? 0 : cw_order_walk_holds(&op->before, op->access.op);
    return CW_UNLIKELY(self->rules.all.hooks.refine != NULL) && holds ? confirm(self, op) : holds;
}

static inline cw_order_walk step(const lsu *self, cw_order_walk walk, const lsu_op *op) {
    cw_order_walk_fence(&walk, op->access.op);
    if (pending(op)) {
        cw_order_walk_pending(&walk, &self->rules.all, &op->access);
    }
    return walk;
}

/* A fence matters for as long as something before it is of a kind that it orders. */
static bool matters(const lsu_op *op) {
    return pending(op) || (op->before.led & op->access.op->enables);
}

static void unlist(lsu *self, lsu_op *op) {
    op->older->younger = op->younger;
    op->younger->older = op->older;
    op->older = NULL;
    if (op->kind >= LSU_FENCE) {
        op->younger = self->spare_ops;
        self->spare_ops = op;
    }
}

void lsu_order_add(lsu *self, lsu_op *op) {
    op->older = self->order.older;
    op->younger = &self->order;
    op->older->younger = self->order.older = op;
    op->before = self->order.before;
    op->since = 0;
    op->holds = holds_of(self, op);
    self->order.before = step(self, op->before, op);
}

lsu_op *lsu_order_mark(lsu *self, lsu_kind kind, const cw_order_op *description, uint64_t seq) {
    lsu_op *op = self->spare_ops ? self->spare_ops : CW_NEW(self->base.arena, lsu_op, 1);
    self->spare_ops = op->younger;
    *op = (lsu_op){.access = {.op = description, .addressed = true},
                   .seq = seq,
                   .kind = (uint8_t)kind,
                   .done = kind == LSU_FENCE};
    lsu_order_add(self, op);
    if (!matters(op)) {
        unlist(self, op);
    }
    return op;
}

static void release(lsu *self, lsu_op *op) {
    op->rule = (uint8_t)lsu_blame(self, op->holds);
    op->holds = 0;
    op->waited = op->since ? (uint32_t)(cw_now(&self->base) - op->since) : 0;
    if (op->kind == LSU_STORE && ((lsu_store *)op)->committed && !((lsu_store *)op)->merged) {
        lsu_store_try(self, (lsu_store *)op);
    } else if (op->kind == LSU_LOAD && ((lsu_load *)op)->state == LOAD_HELD) {
        lsu_load_try(self, (lsu_load *)op);
    }
}

void lsu_order_update(lsu *self, lsu_op *op) {
    cw_order_walk walk = op->before;
    bool pairwise = self->rules.all.hooks.refine != NULL;
    do {
        lsu_op *younger = op->younger;
        op->before = walk;
        if (op->holds) {
            uint64_t holds = holds_of(self, op);
            if (holds) {
                op->holds = holds;
            } else {
                release(self, op);
            }
        }
        if (matters(op)) {
            walk = step(self, walk, op);
        } else {
            unlist(self, op);
        }
        op = younger;
    } while (op != &self->order &&
             (pairwise || walk.led != op->before.led || walk.armed != op->before.armed));
    if (op == &self->order) {
        op->before = walk;
    }
    if (self->gate != self->load_tail) {
        lsu_order_limit(self);
    }
}

void lsu_order_squash(lsu *self, uint64_t first) {
    for (lsu_op *op = self->order.older, *older; op != &self->order && op->seq >= first;
         op = older) {
        older = op->older;
        self->order.before = op->before;
        unlist(self, op);
    }
}

void lsu_order_limit(lsu *self) {
    while (self->gate < self->load_tail && !lsu_load_at(self, self->gate)->entry.op.holds) {
        self->gate++;
    }
    uint64_t limit = self->doomed;
    if (self->gate < self->load_tail && self->enforce == LSU_SPECULATE) {
        limit = CW_MIN(limit, lsu_load_at(self, self->gate)->entry.op.seq);
    }
    if (limit != self->limit_sent) {
        self->limit_sent = limit;
        cw_send(&self->limit, cw_msg_of(NULL, limit));
    }
}
