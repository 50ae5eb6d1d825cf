/* A reorder buffer that retires only in every `period`-th cycle, as a checkpointing core might.
 *
 *     cc -shared -fPIC $(pkg-config --cflags corewire) periodic_rob.c -o periodic_rob.so
 *     corewire run jaguar dot.s --set rob.plugin=./periodic_rob.so --set rob.type=periodic_rob
 */
#include <corewire/events.h>

typedef struct rob {
    cw_component base;
    unsigned size, period;
    cw_out retired, credits;

    cw_pool pool;
    cw_timer timer;
    uint64_t head, tail;
    uint64_t limit;      /* the first that the load/store unit may still have to replay */
    uint64_t *completed; /* by ring index: the tag of the instruction, once it has */
} rob;

/* Each instruction costs dispatch one credit. */
static void *learn(void *state, cw_desc *desc) {
    cw_pool_claim(&((rob *)state)->pool, desc, 1, 1);
    return NULL;
}

static void on_allocate(void *state, cw_msg msg) {
    rob *self = state;
    self->tail += msg.value;
    cw_pool_take(&self->pool, msg.value);
}

static void wake_next_period(rob *self) {
    cw_wake_at(&self->timer, (cw_now(&self->base) / self->period + 1) * self->period);
}

static void on_limit(void *state, cw_msg msg) {
    rob *self = state;
    self->limit = msg.value;
    wake_next_period(self);
}

static void on_complete(void *state, cw_msg msg) {
    rob *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->completed[instr->index] = instr->tag;
    }
    wake_next_period(self);
}

static void retire(void *state) {
    rob *self = state;
    uint64_t first = self->head;
    for (; self->head < CW_MIN(self->tail, self->limit); self->head++) {
        const cw_instr *instr = cw_instr_at(self->base.core, self->head);
        if (self->completed[instr->index] != instr->tag) {
            break;
        }
    }
    if (self->head > first) {
        cw_pool_release(&self->pool, self->head - first);
        cw_send(&self->retired, cw_run_of(self->base.core, first, self->head - first));
    }
}

static void on_flushed(void *state, cw_msg msg) {
    rob *self = state;
    const cw_flush *flush = msg.data;
    cw_pool_flush(&self->pool, flush, self->tail);
    self->tail = CW_MIN(self->tail, flush->first);
}

static bool init(void *state) {
    rob *self = state;
    self->pool = (cw_pool){.cause = CW_CAUSE_ROB, .size = self->size, .credits = &self->credits};
    self->limit = UINT64_MAX;
    cw_timer_init(&self->timer, &self->base, CW_RETIRE, retire);
    return cw_pool_add(&self->base, &self->pool);
}

static void start(void *state) {
    rob *self = state;
    self->completed = CW_NEW(self->base.arena, uint64_t, self->base.core->ring_size);
}

static const cw_param params[] = {
    CW_UINT(rob, size, .init = 128, .min = 1, .max = 65536, .help = "instructions"),
    CW_UINT(rob, period, .init = 8, .min = 1, .help = "cycles between retirements"),
};

static const cw_port ports[] = {
    CW_IN(allocate, cw_instr_msg, on_allocate, .flags = CW_LATCHED, .help = "in program order"),
    CW_IN(complete, cw_instr_msg, on_complete, .flags = CW_LATCHED, .help = "in any order"),
    CW_IN(limit, cw_count_msg, on_limit, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "the first instruction that may not retire yet"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .help = "drops the squashed"),
    CW_OUT(rob, retired, cw_instr_msg, .help = "in program order"),
    CW_OUT(rob, credits, cw_credit_msg, .help = "free entries"),
};

/* Some wires of the shipped cores find it by its kind. */
CW_TYPE(periodic_rob, rob, .kind = "reorder_buffer", .help = "retires in every period-th cycle",
        CW_PARAMS(params), CW_PORTS(ports), .init = init, .learn = learn, .start = start);

CW_PLUGIN(&cw_type_periodic_rob);
