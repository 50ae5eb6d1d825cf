/* llvm-mca's micro-op queue, for a core without a front end; one with a front end has uop_queue.c.
 * This one admits an instruction only if all its micro-ops fit, where that one grants room ahead
 * and may be overdrawn. It fills early in a cycle, so it adds no latency, and what dispatch frees
 * is filled in the next.
 *
 * The queued instructions wait in the next stage, whose room says when they have left. So that
 * stage must have a `queue` of at least `size`, and a `refill` of 1. */
#include <corewire/core.h>

typedef struct micro_op_queue {
    cw_component base;
    unsigned size, width;
    cw_out out, room;

    cw_timer timer;
    uint64_t head, sent, arrived, granted; /* instruction numbers */
    uint64_t capacity, downstream;         /* the next stage's room: at most, and now */
    unsigned used, *entries;               /* in all, and by each queued instruction */
    cw_cycle next_turn;
} micro_op_queue;

static unsigned entries_for(const micro_op_queue *self, uint64_t seq) {
    return CW_MAX(CW_MIN(cw_instr_at(self->base.core, seq)->desc->uops, self->size), 1);
}

static void wake(micro_op_queue *self) {
    cw_wake_at(&self->timer, CW_MAX(cw_soonest(self->base.kernel, CW_ISSUE), self->next_turn));
}

static void fill(void *state) {
    micro_op_queue *self = state;
    cw_core *core = self->base.core;
    self->next_turn = cw_now(&self->base) + 1;
    for (; self->head < self->sent - (self->capacity - self->downstream); self->head++) {
        self->used -= self->entries[self->head % self->size];
    }
    /* It must see an instruction to know whether that fits. */
    uint64_t wanted = self->sent + self->size - self->granted;
    if (wanted) {
        self->granted += wanted;
        cw_send(&self->room, cw_msg_of(core, wanted));
    }
    uint64_t first = self->sent;
    uint64_t most = self->width ? CW_MIN(self->width, self->downstream) : self->downstream;
    while (self->sent < self->arrived && self->sent - first < most &&
           self->used + entries_for(self, self->sent) <= self->size) {
        self->used += self->entries[self->sent % self->size] = entries_for(self, self->sent);
        self->sent++;
    }
    if (self->sent > first) {
        self->downstream -= self->sent - first;
        cw_send(&self->out, cw_run_of(core, first, self->sent - first));
        wake(self);
    }
}

static void on_arrival(void *state, cw_msg msg) {
    micro_op_queue *self = state;
    self->arrived += msg.value;
    wake(self);
}

static void on_downstream(void *state, cw_msg msg) {
    micro_op_queue *self = state;
    self->downstream += msg.value;
    self->capacity = CW_MAX(self->capacity, self->downstream);
    wake(self);
}

static void on_flushed(void *state, cw_msg msg) {
    micro_op_queue *self = state;
    self->head = self->sent = self->arrived = self->granted = ((const cw_flush *)msg.data)->first;
    self->capacity = self->downstream = self->used = 0;
    wake(self);
}

static bool init(void *state) {
    micro_op_queue *self = state;
    self->entries = CW_NEW(self->base.arena, unsigned, self->size);
    cw_hold(&self->base, self->size);
    cw_timer_init(&self->timer, &self->base, CW_ISSUE, fill);
    return true;
}

static const cw_param params[] = {
    CW_UINT(micro_op_queue, size, .init = 32, .min = 1, .max = 65536, .help = "micro-ops"),
    CW_UINT(micro_op_queue, width, .help = "instructions that enter in a cycle; 0 is unlimited"),
};
static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_arrival, .flags = CW_LATCHED, .help = "in program order"),
    CW_IN(downstream, cw_room_msg, on_downstream, .flags = CW_LATCHED, .help = "from dispatch"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED, .help = "empties it"),
    CW_OUT(micro_op_queue, out, cw_instr_msg, .help = "those that are in the queue"),
    CW_OUT(micro_op_queue, room, cw_room_msg, .help = "to the stage before"),
};

CW_TYPE(
    micro_op_queue, micro_op_queue, .kind = "stage",
    .help = "llvm-mca's limit on the micro-ops that wait for dispatch; a front end has uop_queue",
    CW_PARAMS(params), CW_PORTS(ports), .init = init);
