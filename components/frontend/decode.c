/* The decoders: a pipeline of `stages` stages, `width` instructions wide. */
#include <corewire/core.h>

typedef struct batch {
    uint64_t end; /* the instruction after its last */
    cw_cycle done;
} batch;

typedef struct decode {
    cw_component base;
    unsigned width, stages;
    cw_out out, room;
    cw_timer timer;
    uint64_t sent, received;
    uint64_t space; /* in the next stage */
    uint64_t owed;  /* room that the stage before has yet to hear of */
    cw_cycle next_turn;
    batch *batches;
    uint64_t first_batch, end_batch, batch_mask;
} decode;

static size_t capacity(const decode *d) { return (size_t)d->width * d->stages; }
static batch *batch_at(const decode *d, uint64_t n) { return &d->batches[n & d->batch_mask]; }

/* The timer stays set for as long as there are both room and instructions. */
static inline void wake_for_oldest(decode *d) {
    if (d->space && d->first_batch < d->end_batch) {
        cw_cycle soonest = CW_MAX(d->next_turn, cw_soonest(d->base.kernel, d->timer.phase));
        cw_wake_at(&d->timer, CW_MAX(batch_at(d, d->first_batch)->done, soonest));
    }
}

static void tick(void *self) {
    decode *d = self;
    cw_cycle now = cw_now(self);
    uint64_t first = d->sent;
    uint64_t limit = first + (now < d->next_turn ? 0 : CW_MIN(d->width, d->space));
    while (d->sent < limit && d->first_batch < d->end_batch &&
           batch_at(d, d->first_batch)->done <= now) {
        uint64_t end = batch_at(d, d->first_batch)->end;
        d->sent = CW_MIN(end, limit);
        d->first_batch += d->sent == end;
    }
    uint64_t count = d->sent - first;
    if (count) {
        d->space -= count;
        d->next_turn = now + 1;
        cw_send(&d->out, cw_run_of(d->base.core, first, count));
    }
    if (count + d->owed) {
        cw_send(&d->room, cw_msg_of(d->base.core, count + d->owed));
        d->owed = 0;
    }
    wake_for_oldest(d);
}

static void on_in(void *self, cw_msg msg) {
    decode *d = self;
    d->received += msg.value;
    *batch_at(d, d->end_batch++) = (batch){d->received, cw_now(self) + d->stages};
    if (d->end_batch - d->first_batch == 1) {
        wake_for_oldest(d);
    }
}

static void on_space(void *self, cw_msg msg) {
    decode *d = self;
    d->space += msg.value;
    if (d->space == msg.value) {
        wake_for_oldest(d);
    }
}

static void on_flushed(void *self, cw_msg msg) {
    decode *d = self;
    d->sent = d->received = ((const cw_flush *)msg.data)->first;
    d->first_batch = d->end_batch;
    d->space = 0;
    d->owed = capacity(d);
    cw_wake(&d->timer);
}

static bool init(void *self) {
    decode *d = self;
    d->batch_mask = cw_round_up(capacity(d)) - 1;
    d->batches = CW_NEW(d->base.arena, batch, d->batch_mask + 1);
    cw_hold(self, capacity(d));
    return true;
}

static void start(void *self) {
    decode *d = self;
    /* Early in the cycle, so that its output can dispatch and fetch can refill it in this one. */
    cw_timer_init(&d->timer, self, CW_RELEASE, tick);
    d->owed = capacity(d);
    cw_wake(&d->timer);
}

static void explain(void *self, FILE *out) {
    const decode *d = self;
    if (d->sent < d->received) {
        cw_instr_print(cw_instr_at(d->base.core, d->sent), out);
        fputs(" waits for room in the next stage\n", out);
    }
}

static const cw_param params[] = {
    CW_UINT(decode, width, .init = 4, .min = 1, .max = 256, .help = "instructions a cycle"),
    CW_UINT(decode, stages, .init = 2, .min = 1, .max = 256, .help = "cycles that they take"),
};
static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_in, .flags = CW_LATCHED, .help = "fetched instructions"),
    CW_OUT(decode, room, cw_room_msg, .help = "for the stage before"),
    CW_OUT(decode, out, cw_instr_msg, .help = "decoded instructions"),
    CW_IN(room, cw_room_msg, on_space, .flags = CW_LATCHED, .help = "in the next stage"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED | CW_OPTIONAL | CW_AT_ONCE,
          .help = "instructions are squashed"),
};

CW_TYPE(decode, decode, .kind = "stage", CW_PARAMS(params), CW_PORTS(ports), .init = init,
        .start = start, .explain = explain, .help = "the stages that decode instructions");
