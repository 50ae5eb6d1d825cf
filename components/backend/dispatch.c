/* Sends instructions into the out-of-order back end, in program order, as long as the cycle has
 * width left and every queue that an instruction needs has credits. */
#include <corewire/intake.h>

typedef struct dispatch {
    cw_intake intake;
    unsigned width;
    cw_out dispatched;

    unsigned carry; /* micro-ops of a wide instruction that later cycles must still take */
    cw_cycle held_until;
    uint64_t uops;
} dispatch;

/* What a static instruction costs. */
typedef struct cost {
    unsigned uops;
    unsigned least; /* the width that must be left */
    unsigned most;  /* the width that it uses up */
    unsigned move;  /* if it is eliminated, the next one must see the credits come back */
} cost;

static void *learn(void *state, cw_desc *desc) {
    const dispatch *self = state;
    cost made = {.uops = desc->uops,
                 .least = desc->flags & CW_BEGIN_GROUP ? self->width
                                                       : CW_MAX(CW_MIN(desc->uops, self->width), 1),
                 .most = desc->flags & CW_END_GROUP ? self->width : desc->uops,
                 .move = desc->flags & CW_MOVE};
    return cw_intern(self->intake.base.core, &made, sizeof made);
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

static void send_up_to(dispatch *self, uint64_t end) {
    uint64_t first = self->intake.head;
    if (end > first) {
        self->intake.head = end;
        cw_send(&self->dispatched, cw_run_of(self->intake.base.core, first, end - first));
    }
}

static bool spend(dispatch *self, const cw_instr *instr) {
    const cw_claim *claims = instr->desc->claims;
    const cw_claim *end = claims + instr->desc->limited_claims;
    if (!cw_intake_affords(&self->intake, instr, claims, end)) {
        return false;
    }
    if (CW_UNLIKELY(cw_wired(&self->intake.candidate))) {
        send_up_to(self, instr->seq); /* hazards must see all that is in flight */
        if (held_by_hazard(self, instr)) {
            return false;
        }
    }
    cw_intake_spend(&self->intake, claims, end);
    return true;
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
        const cost *wanted = cw_note(&intake->base, instr->desc);
        if (left < wanted->least || !spend(self, instr)) {
            break;
        }
        unsigned now = CW_MIN(wanted->uops, left);
        slots += now;
        self->carry = wanted->uops - now;
        left -= CW_MIN(wanted->most, left);
        next++;
        if (wanted->move) {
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

static const cw_param params[] = {
    CW_UINT(dispatch, width, .init = 4, .min = 1, .max = 65535, .help = "micro-ops a cycle"),
    CW_INTAKE_PARAMS,
};

static const cw_port ports[] = {
    CW_INTAKE_PORTS,
    CW_IN(rob_credits, cw_credit_msg, cw_intake_on_credits, .flags = CW_LATCHED,
          .help = "from the reorder buffer"),
    CW_OUT(dispatch, dispatched, cw_instr_msg, .help = "in program order"),
};

static const cw_counter counters[] = {
    CW_COUNTER(dispatch, uops, "micro-ops dispatched"),
    CW_STALL_COUNTER("rob_stalls", CW_CAUSE_ROB, "cycles with the reorder buffer full"),
    CW_STALL_COUNTER("register_stalls", CW_CAUSE_REGISTERS, "cycles with a register file full"),
    CW_STALL_COUNTER("lock_stalls", CW_CAUSE_LOCK, "cycles with an unbuffered unit in use"),
    CW_STALL_COUNTER("scheduler_stalls", CW_CAUSE_SCHEDULER, "cycles with a scheduler full"),
    CW_INTAKE_COUNTERS,
};

CW_TYPE(dispatch, dispatch, .kind = "dispatch",
        .help = "admits instructions to an out-of-order back end while width and credits last",
        CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters), .init = init, .learn = learn,
        .start = cw_intake_start, .settle = cw_intake_settle, .explain = cw_intake_explain);
