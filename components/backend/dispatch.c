/* Sends instructions into the out-of-order back end, in program order, as long as the cycle has
 * width left and every queue that an instruction needs has credits. */
#include <corewire/intake.h>

typedef struct dispatch {
    cw_intake intake;
    unsigned width;
    cw_out dispatched;

    unsigned carry;  /* micro-ops of a wide instruction that later cycles must still take */
    unsigned wasted; /* of this cycle's width, after an instruction that ends its group */
    cw_cycle held_until;
    uint64_t uops;
} dispatch;

/* The note of an instruction is its micro-ops, if that is all there is to say of it. */
#define UNUSUAL UINTPTR_MAX

static void *learn(void *state, cw_desc *desc) {
    (void)state;
    bool usual = desc->uops && !(desc->flags & (CW_BEGIN_GROUP | CW_END_GROUP | CW_MOVE));
    return (void *)(usual ? desc->uops : UNUSUAL);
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

static inline void send_up_to(dispatch *self, uint64_t end) {
    uint64_t first = self->intake.head;
    if (end > first) {
        self->intake.head = end;
        cw_send(&self->dispatched, cw_run_of(self->intake.base.core, first, end - first));
    }
}

/* Hazards are asked only about an instruction that has its credits. */
static bool spend(dispatch *self, const cw_instr *instr) {
    if (cw_wired(&self->intake.candidate)) {
        const cw_claim *claims = instr->desc->claims;
        if (!cw_intake_affords(&self->intake, instr, claims,
                               claims + instr->desc->limited_claims)) {
            return false;
        }
        send_up_to(self, instr->seq); /* they must see all that is in flight */
        if (held_by_hazard(self, instr)) {
            return false;
        }
    }
    return cw_intake_pay(&self->intake, instr);
}

/* Takes an instruction's share of the width that is `left`, and returns the rest, or -1. */
__attribute__((noinline)) static int admit_any(dispatch *self, const cw_instr *instr,
                                               unsigned left) {
    const cw_desc *desc = instr->desc;
    unsigned least = desc->flags & CW_BEGIN_GROUP ? self->width : CW_MIN(desc->uops, self->width);
    if (left < least || !spend(self, instr)) {
        return -1;
    }
    self->carry = desc->uops - CW_MIN(desc->uops, left);
    left -= CW_MIN(desc->uops, left);
    if (desc->flags & CW_MOVE) {
        send_up_to(self, instr->seq + 1); /* if it is eliminated, its credits come back at once */
    }
    self->wasted = desc->flags & CW_END_GROUP ? left : 0;
    return (int)(left - self->wasted);
}

/* Moves `next` on, and returns the width that is left. */
static inline unsigned admit(dispatch *self, uint64_t *next, unsigned left) {
    cw_intake *intake = &self->intake;
    uintptr_t hazards = cw_wired(&intake->candidate) ? UNUSUAL : 0;
    for (; left; ++*next) {
        if (CW_UNLIKELY(*next == intake->tail)) {
            send_up_to(self, *next);
            cw_intake_refill(intake);
            if (*next == intake->tail) {
                break;
            }
        }
        const cw_instr *instr = cw_instr_at(intake->base.core, *next);
        uintptr_t uops = (uintptr_t)cw_note(&intake->base, instr->desc) | hazards;
        if (CW_LIKELY(uops <= left)) {
            if (!cw_intake_pay(intake, instr)) {
                break;
            }
            left -= (unsigned)uops;
            continue;
        }
        int rest = uops <= self->width ? -1 : admit_any(self, instr, left);
        if (rest < 0) {
            break;
        }
        left = (unsigned)rest;
    }
    return left;
}

static void dispatch_cycle(void *state) {
    dispatch *self = state;
    cw_intake *intake = &self->intake;
    cw_intake_begin_turn(intake);
    unsigned left = self->width;
    if (CW_UNLIKELY(self->carry)) {
        left -= CW_MIN(self->carry, left);
        self->carry -= self->width - left;
    }
    self->wasted = 0;
    uint64_t next = intake->head;
    left = admit(self, &next, left);
    send_up_to(self, next);
    cw_intake_refill(intake);
    unsigned slots = self->width - left - self->wasted;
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
