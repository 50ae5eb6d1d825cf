#include <corewire/hazard.h>

static void on_candidate(void *state, cw_msg msg) {
    cw_hazard *self = state;
    const cw_hazard_hooks *hooks = self->base.type->hooks;
    unsigned cycles =
        hooks->stall(self, cw_msg_instr(msg, 0), self->in_flight.at, self->in_flight.count);
    if (cycles) {
        cw_send(&self->stall, cw_msg_of(NULL, cycles));
    }
}

static void on_dispatched(void *state, cw_msg msg) {
    cw_hazard *self = state;
    CW_EACH_INSTR (instr, msg) {
        *CW_PUSH(self->base.arena, self->in_flight) = instr;
    }
}

static void drop(cw_hazard *self, uint64_t first, uint64_t last) {
    size_t kept = 0;
    for (size_t i = 0; i < self->in_flight.count; i++) {
        const cw_instr *instr = self->in_flight.at[i];
        self->in_flight.at[kept] = instr;
        kept += instr->seq < first || instr->seq > last;
    }
    self->in_flight.count = kept;
}

static void on_completed(void *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        drop(self, instr->seq, instr->seq);
    }
}

static void on_flushed(void *self, cw_msg msg) {
    drop(self, ((const cw_flush *)msg.data)->first, UINT64_MAX);
}

const cw_port cw_hazard_ports[5] = {
    CW_IN(candidate, cw_instr_msg, on_candidate, .help = "the next instruction"),
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "are in flight"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP, .help = "no longer are"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_TAP, .help = "nor are these"),
    CW_OUT(cw_hazard, stall, cw_count_msg, .help = "cycles to hold the candidate back"),
};
