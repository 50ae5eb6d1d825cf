/* The micro-op queue, which lets the decoders run ahead of the back end. When it is empty,
 * instructions pass straight through. */
#include <corewire/core.h>

typedef struct uop_queue {
    cw_component base;
    unsigned size;
    cw_out out, room;
    cw_timer timer;
    uint64_t sent, received;
    uint64_t space; /* instructions, in the next stage */
    /* Entries neither held nor promised. Room is promised at one entry an instruction, so one with
     * more micro-ops can overdraw them, and then no more room is given until they are back. */
    int64_t free;
} uop_queue;

/* What instructions take beyond the one entry each that room is promised for. */
static int64_t excess_of(const uop_queue *q, uint64_t first, uint64_t end) {
    int64_t excess = 0;
    for (uint64_t seq = first; seq < end; seq++) {
        excess += CW_MAX(cw_instr_at(q->base.core, seq)->desc->uops, 1) - 1;
    }
    return excess;
}

/* Sends on what there is room for. Those from `fresh` on have only just come, and are weighed only
 * if they stay. */
static inline void pass_on(uop_queue *q, uint64_t fresh) {
    uint64_t first = q->sent;
    uint64_t count = CW_MIN(q->received - first, q->space);
    q->sent += count;
    q->space -= count;
    q->free += (int64_t)count + excess_of(q, first, CW_MIN(q->sent, fresh)) -
               excess_of(q, CW_MAX(q->sent, fresh), q->received);
    if (count) {
        cw_send(&q->out, cw_run_of(q->base.core, first, count));
    }
    if (q->free > 0) {
        cw_msg room = cw_msg_of(q->base.core, (uint64_t)q->free);
        q->free = 0;
        cw_send(&q->room, room);
    }
}

static void drain(void *self) { pass_on(self, ((uop_queue *)self)->received); }

static void on_in(void *self, cw_msg msg) {
    uop_queue *q = self;
    q->received += msg.value;
    pass_on(q, q->received - msg.value);
}

static void on_space(void *self, cw_msg msg) {
    uop_queue *q = self;
    q->space += msg.value;
    if (q->sent < q->received) {
        cw_wake(&q->timer);
    }
}

static void on_flushed(void *self, cw_msg msg) {
    uop_queue *q = self;
    q->sent = q->received = ((const cw_flush *)msg.data)->first;
    q->space = 0;
    q->free = q->size;
    cw_wake(&q->timer);
}

static bool init(void *self) {
    cw_hold(self, ((uop_queue *)self)->size);
    return true;
}

static void start(void *self) {
    uop_queue *q = self;
    cw_timer_init(&q->timer, self, CW_FETCH, drain);
    q->free = q->size;
    cw_wake(&q->timer);
}

static void explain(void *self, FILE *out) {
    const uop_queue *q = self;
    if (q->sent < q->received) {
        cw_instr_print(cw_instr_at(q->base.core, q->sent), out);
        fputs(" waits for room in the back end\n", out);
    }
}

static const cw_param params[] = {
    CW_UINT(uop_queue, size, .init = 32, .min = 1, .max = 1 << 16, .help = "micro-ops"),
};
static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_in, .help = "decoded instructions"),
    CW_OUT(uop_queue, room, cw_room_msg, .help = "for the stage before"),
    CW_OUT(uop_queue, out, cw_instr_msg, .help = "for the back end"),
    CW_IN(room, cw_room_msg, on_space, .flags = CW_LATCHED, .help = "in the back end"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED | CW_OPTIONAL | CW_AT_ONCE,
          .help = "instructions are squashed"),
};

CW_TYPE(uop_queue, uop_queue, .kind = "stage", CW_PARAMS(params), CW_PORTS(ports), .init = init,
        .start = start, .explain = explain,
        .help = "the queue between the decoders and the back end");
