/* Sends instructions into the out-of-order back end, in program order, as long as the cycle has
 * width left and every queue that an instruction needs has credits. */
#include <corewire/intake.h>

#include <inttypes.h>

typedef struct dispatch {
    cw_intake intake;
    unsigned width;
    cw_out dispatched;

    int32_t credits[CW_MAX_POOLS];
    uint8_t causes[CW_MAX_POOLS];
    unsigned carry; /* micro-ops of a wide instruction that later cycles must still take */
    cw_cycle held_until;
    uint64_t uops;
} dispatch;

/* What a static instruction costs. */
typedef struct cost {
    unsigned uops;
    unsigned least; /* the width that must be left */
    unsigned most;  /* the width that it uses up */
    bool alone;     /* the next one must see its effects, so it ends a message */
    bool priced;
    unsigned claim_count;
    cw_claim *claims; /* only those of limited pools */
} cost;

/* Other components claim after this one has learnt, so the price is worked out on first use. */
static void *learn(void *state, cw_desc *desc) {
    (void)desc;
    return CW_NEW(((cw_component *)state)->arena, cost, 1);
}

static void price(const dispatch *self, const cw_desc *desc, cost *priced) {
    const cw_core *core = self->intake.base.core;
    *priced =
        (cost){.uops = desc->uops,
               .least = desc->flags & CW_BEGIN_GROUP ? self->width
                                                     : CW_MAX(CW_MIN(desc->uops, self->width), 1),
               .most = desc->flags & CW_END_GROUP ? self->width : desc->uops,
               .alone = desc->flags & CW_MOVE || cw_wired(&self->intake.candidate),
               .priced = true,
               .claims = CW_NEW(core->arena, cw_claim, desc->claim_count)};
    for (size_t i = 0; i < desc->claim_count; i++) {
        if (core->pools.at[desc->claims[i].pool]->size) {
            priced->claims[priced->claim_count++] = desc->claims[i];
        }
    }
}

static void stall_for_credits(dispatch *self, const cw_instr *instr, const cost *wanted) {
    uint64_t pools = 0;
    unsigned causes = 0;
    for (const cw_claim *claim = wanted->claims; claim < wanted->claims + wanted->claim_count;
         claim++) {
        if (self->credits[claim->pool] < claim->need) {
            pools |= CW_BIT(claim->pool);
            causes |= 1U << self->causes[claim->pool];
        }
    }
    /* Of the queues behind the reorder buffer and the registers, only the first is blamed. */
    unsigned queues = causes & ~(1U << CW_CAUSE_ROB | 1U << CW_CAUSE_REGISTERS);
    self->intake.stall.pools = pools;
    cw_intake_begin_stall(&self->intake, instr, causes ^ (queues & (queues - 1)));
}

static bool held_by_hazard(dispatch *self, const cw_instr *instr) {
    cw_cycle now = cw_now(&self->intake.base);
    if (now >= self->held_until) {
        self->held_until = now + cw_intake_ask_hazards(&self->intake, instr);
    }
    if (now < self->held_until) {
        cw_intake_begin_stall(&self->intake, instr, 1U << CW_CAUSE_HAZARD);
    }
    return now < self->held_until;
}

static bool spend(dispatch *self, const cw_instr *instr, const cost *wanted) {
    const cw_claim *end = wanted->claims + wanted->claim_count;
    for (const cw_claim *claim = wanted->claims; claim != end; claim++) {
        if (self->credits[claim->pool] < claim->need) {
            stall_for_credits(self, instr, wanted);
            return false;
        }
    }
    if (wanted->alone && held_by_hazard(self, instr)) {
        return false;
    }
    for (const cw_claim *claim = wanted->claims; claim != end; claim++) {
        self->credits[claim->pool] -= claim->take;
    }
    return true;
}

static void send_up_to(dispatch *self, uint64_t end) {
    uint64_t first = self->intake.head;
    if (end > first) {
        self->intake.head = end;
        cw_send(&self->dispatched, cw_run_of(self->intake.base.core, first, end - first));
    }
}

static void dispatch_cycle(void *state) {
    dispatch *self = state;
    cw_intake *intake = &self->intake;
    cw_intake_begin_turn(intake);
    unsigned slots = CW_MIN(self->carry, self->width);
    unsigned left = self->width - slots;
    uint64_t next = intake->head;
    self->carry -= slots;
    while (left) {
        if (next == intake->tail) {
            send_up_to(self, next);
            cw_intake_refill(intake);
            if (next == intake->tail) {
                break;
            }
        }
        const cw_instr *instr = cw_instr_at(intake->base.core, next);
        cost *wanted = cw_note(&intake->base, instr->desc);
        if (CW_UNLIKELY(!wanted->priced)) {
            price(self, instr->desc, wanted);
        }
        if (left < wanted->least || !spend(self, instr, wanted)) {
            break;
        }
        unsigned now = CW_MIN(wanted->uops, left);
        slots += now;
        self->carry = wanted->uops - now;
        left -= CW_MIN(wanted->most, left);
        next++;
        if (wanted->alone) {
            send_up_to(self, next);
        }
    }
    send_up_to(self, next);
    cw_intake_refill(intake);
    self->uops += slots;
    if (slots) {
        cw_send(&intake->slots, cw_msg_of(NULL, slots));
    }
    bool more = !intake->stall.causes && (self->carry || next < intake->tail);
    bool held = intake->stall.causes == 1U << CW_CAUSE_HAZARD;
    cw_intake_end_turn(intake, more ? intake->next_turn : held ? self->held_until : CW_NEVER);
}

static void on_credits(void *state, cw_msg msg) {
    dispatch *self = state;
    unsigned pool = ((const cw_pool *)msg.data)->index;
    self->credits[pool] += (int32_t)msg.value;
    if (self->intake.stall.pools >> pool & 1) {
        cw_intake_wake(&self->intake);
    }
}

static void squash(void *state, cw_flush *flush) {
    (void)flush;
    dispatch *self = state;
    self->carry = 0;
    self->held_until = 0;
}

static bool init(void *state) {
    cw_intake_init(state, CW_DISPATCH, dispatch_cycle, squash);
    return true;
}

static void prepare(void *state) {
    dispatch *self = state;
    const cw_core *core = self->intake.base.core;
    for (size_t i = 0; i < core->pools.count; i++) {
        self->causes[i] = (uint8_t)core->pools.at[i]->cause;
    }
}

static void explain(void *state, FILE *out) {
    const dispatch *self = state;
    CW_EACH_BIT (index, self->intake.stall.pools) {
        const cw_pool *pool = self->intake.base.core->pools.at[index];
        cw_instr_print(self->intake.stall.instr, out);
        fprintf(out, " waits for credits from %s, having %" PRId32 " of %u\n", pool->owner->name,
                self->credits[index], pool->size);
    }
}

static const cw_param params[] = {
    CW_UINT(dispatch, width, .init = 4, .min = 1, .max = 65535, .help = "micro-ops a cycle"),
    CW_INTAKE_PARAMS,
};

static const cw_port ports[] = {
    CW_INTAKE_PORTS,
    CW_IN(rob_credits, cw_credit_msg, on_credits, .flags = CW_LATCHED,
          .help = "from the reorder buffer"),
    CW_IN(credits, cw_credit_msg, on_credits, .flags = CW_LATCHED | CW_MANY | CW_OPTIONAL,
          .help = "from schedulers, register files and queues"),
    CW_OUT(dispatch, dispatched, cw_instr_msg, .help = "in program order"),
};

static const cw_counter counters[] = {
    CW_COUNTER(dispatch, uops, "micro-ops dispatched"),
    CW_STALL_COUNTER("rob_stalls", CW_CAUSE_ROB, "cycles with the reorder buffer full"),
    CW_STALL_COUNTER("register_stalls", CW_CAUSE_REGISTERS, "cycles with a register file full"),
    CW_STALL_COUNTER("lock_stalls", CW_CAUSE_LOCK, "cycles with an unbuffered unit in use"),
    CW_STALL_COUNTER("scheduler_stalls", CW_CAUSE_SCHEDULER, "cycles with a scheduler full"),
    CW_STALL_COUNTER("load_queue_stalls", CW_CAUSE_LOAD_QUEUE, "cycles with the load queue full"),
    CW_STALL_COUNTER("store_queue_stalls", CW_CAUSE_STORE_QUEUE,
                     "cycles with the store queue full"),
    CW_INTAKE_COUNTERS,
};

CW_TYPE(dispatch, dispatch, .kind = "dispatch",
        .help = "admits instructions to an out-of-order back end while width and credits last",
        CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters), .init = init, .learn = learn,
        .prepare = prepare, .start = cw_intake_start, .settle = cw_intake_settle,
        .explain = explain);
