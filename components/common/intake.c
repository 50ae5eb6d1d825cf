#include <corewire/intake.h>

static void empty(cw_intake *self, uint64_t next) {
    self->head = self->tail = next;
    self->refill_at = next + self->refill - self->queue;
}

void cw_intake_init(cw_intake *self, cw_phase phase, void (*fire)(void *self),
                    void (*squash)(void *self, cw_flush *flush)) {
    cw_timer_init(&self->timer, &self->base, phase, fire);
    cw_hold(&self->base, self->queue);
    self->refill = CW_MIN(self->refill, self->queue);
    empty(self, 0);
    self->flush_from = UINT64_MAX;
    self->squash = squash;
}

void cw_intake_start(void *state) {
    cw_intake *self = state;
    const cw_core *core = self->base.core;
    for (size_t i = 0; i < core->pools.count; i++) {
        self->causes[i] = (uint16_t)(1U << core->pools.at[i]->cause);
    }
    cw_intake_refill(self);
}

void cw_intake_on_arrival(void *state, cw_msg msg) {
    cw_intake *self = state;
    if (self->head == self->tail) {
        cw_intake_wake(self);
    }
    self->tail += msg.value;
}

void cw_intake_on_hold(void *state, cw_msg msg) {
    cw_intake *self = state;
    self->hold = CW_MAX(self->hold, msg.value);
}

void cw_intake_on_credits(void *state, cw_msg msg) {
    cw_intake *self = state;
    unsigned pool = ((const cw_pool *)msg.data)->index;
    self->credits[pool] += (int32_t)msg.value;
    if (self->stall.pools >> pool & 1) {
        cw_intake_wake(self);
    }
}

void cw_intake_stall_for_credits(cw_intake *self, const cw_instr *instr, const cw_claim *claims,
                                 const cw_claim *end) {
    unsigned causes = 0;
    for (const cw_claim *claim = claims; claim != end; claim++) {
        if (self->credits[claim->pool] < claim->need) {
            self->stall.pools |= CW_BIT(claim->pool);
            causes |= self->causes[claim->pool];
        }
    }
    /* Of the queues behind the reorder buffer and the registers, only the first is blamed. */
    unsigned queues = causes & ~(1U << CW_CAUSE_ROB | 1U << CW_CAUSE_REGISTERS);
    cw_intake_begin_stall(self, instr, causes ^ (queues & (queues - 1)));
}

void cw_intake_explain(void *state, FILE *out) {
    const cw_intake *self = state;
    CW_EACH_BIT (index, self->stall.pools) {
        const cw_pool *pool = self->base.core->pools.at[index];
        cw_instr_print(self->stall.instr, out);
        fprintf(out, " waits for credits from %s, having %d of %u\n", pool->owner->name,
                (int)self->credits[index], pool->size);
    }
}

void cw_intake_settle(void *state, cw_cycle cycle) {
    cw_intake *self = state;
    if (self->stall.causes) {
        cw_intake_count_stall(self, cycle);
        self->stall.since = CW_MAX(self->stall.since, cycle);
    }
}

static void flush_now(void *state, cw_msg msg) {
    (void)msg;
    cw_intake *self = state;
    /* What has retired is beyond recall. */
    cw_flush flush = {CW_MAX(self->flush_from, self->base.core->retired), self->head};
    self->flush_from = UINT64_MAX;
    cw_intake_end_stall(self);
    self->squash(self, &flush);
    flush.first = CW_MIN(flush.first, flush.dispatched);
    empty(self, flush.first);
    self->flushes++;
    cw_send(&self->flushed, cw_msg_of(&flush, 0));
    cw_intake_wake(self);
}

/* The flush waits for the present event to end, as its sender may be in the middle of its work. */
void cw_intake_on_flush(void *state, cw_msg msg) {
    cw_intake *self = state;
    cw_kernel *kernel = self->base.kernel;
    const cw_instr *instr = msg.data;
    if (self->flush_from == UINT64_MAX) {
        cw_at(kernel, kernel->now, kernel->phase, flush_now, self, msg);
    }
    self->flush_from = CW_MIN(self->flush_from, instr->seq + msg.value);
}
