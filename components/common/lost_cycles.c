/* Sorts the cycles in which an in-order core issues nothing by their cause. */
#include <corewire/classic.h>
#include <corewire/model.h>

#include <string.h>

void cw_loss_start(void *state) {
    cw_loss_view *self = state;
    self->fetch_delays = CW_NEW(self->base.arena, uint64_t, self->base.core->ring_size);
    size_t count = 0;
    cw_component *const *all = cw_model_components(self->base.model, &count);
    for (size_t i = 0; i < count; i++) {
        const char *kind = all[i]->type->kind;
        if (all[i]->core == self->base.core && kind && strcmp(kind, "scheduler") == 0) {
            cw_refuse(&self->base, NULL,
                      "the view %s is for cores that issue in order; try --view timeline",
                      self->base.name);
            return;
        }
    }
}

/* A wide core's stall may begin in a cycle that was not lost. */
void cw_loss_on_stalled(void *state, cw_msg msg) {
    cw_loss_view *self = state;
    const cw_stall *stall = msg.data;
    cw_cycle end = stall->since + stall->cycles;
    uint64_t cycles = end - CW_MIN(end, CW_MAX(stall->since, self->idle_since));
    *(stall->causes & CW_BIT(CW_CAUSE_OPERAND) ? &self->waited.raw : &self->waited.structural) +=
        cycles;
}

void cw_loss_on_delayed(void *state, cw_msg msg) {
    cw_loss_view *self = state;
    const cw_delay *delay = msg.data;
    if (delay->cause == CW_DELAY_CACHE || delay->cause == CW_DELAY_FLUSH) {
        self->fetch_delays[delay->seq & self->base.core->ring_mask] += delay->cycles;
    }
}

cw_lost cw_lost_before(cw_loss_view *self, const cw_instr *instr) {
    cw_cycle now = cw_now(&self->base);
    uint64_t idle = self->idle_since && now > self->idle_since ? now - self->idle_since : 0;
    cw_lost lost = {.raw = CW_MIN(self->waited.raw, idle)};
    lost.structural = CW_MIN(self->waited.structural, idle - lost.raw);
    idle -= lost.raw + lost.structural;
    lost.fetch = CW_MIN(self->fetch_delays[instr->index], idle);
    lost.control = idle - lost.fetch;
    self->fetch_delays[instr->index] = 0;
    self->waited = (cw_lost){0};
    self->idle_since = now + 1;
    return lost;
}
