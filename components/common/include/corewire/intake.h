/* The entrance of a back end, which dispatch and in-order issue have in common: the queue of
 * instructions that wait there, the credits that they need, the account of why they wait, and the
 * flush that empties it. */
#ifndef COREWIRE_INTAKE_H
#define COREWIRE_INTAKE_H

#include <corewire/events.h>

CW_BEGIN_DECLS

/* The start of such a stage's state. */
typedef struct cw_intake {
    cw_component base;
    unsigned queue, refill;
    cw_out room, stalled, slots, candidate, flushed;

    cw_timer timer;
    cw_cycle next_turn;  /* a cycle has only one */
    uint64_t head, tail; /* the queue, as instruction numbers */
    uint64_t refill_at;  /* the head at which `refill` places are free that have not been granted */
    cw_stall stall;      /* the present one, if it has causes */
    uint64_t hold;       /* what the custom hazards have just asked for */
    uint64_t flush_from; /* a flush that is on its way, or UINT64_MAX */
    /* The stage's own part of a flush; it may raise `dispatched` above `head`. */
    void (*squash)(void *self, cw_flush *flush);
    uint64_t stalls[CW_CAUSES], flushes;
    int32_t credits[CW_MAX_POOLS];
    uint16_t causes[CW_MAX_POOLS]; /* each pool's, as a bit */
} cw_intake;

void cw_intake_init(cw_intake *self, cw_phase phase, void (*fire)(void *self),
                    void (*squash)(void *self, cw_flush *flush));
void cw_intake_start(void *self);
void cw_intake_on_arrival(void *self, cw_msg msg);
void cw_intake_on_flush(void *self, cw_msg msg);
void cw_intake_on_hold(void *self, cw_msg msg);
void cw_intake_on_credits(void *self, cw_msg msg);
void cw_intake_explain(void *self, FILE *out);
void cw_intake_settle(void *self, cw_cycle cycle);

/* Asks for more instructions, once `refill` places are free. */
static inline void cw_intake_refill(cw_intake *self) {
    if ((int64_t)(self->head - self->refill_at) >= 0) {
        uint64_t free = self->head - self->refill_at + self->refill;
        self->refill_at += free;
        cw_send(&self->room, cw_msg_of(self->base.core, free));
    }
}

static inline void cw_intake_begin_stall(cw_intake *self, const cw_instr *instr, unsigned causes) {
    self->stall.instr = instr;
    self->stall.causes = causes;
    self->stall.since = cw_now(&self->base);
    self->stall.cycles = 0;
    cw_send(&self->stalled, cw_msg_of(&self->stall, 0));
}

/* Counts the present stall, which must have causes, up to `cycle`. */
static inline void cw_intake_count_stall(cw_intake *self, cw_cycle cycle) {
    cw_stall *stall = &self->stall;
    if (cycle > stall->since) {
        uint64_t cycles = stall->cycles = cycle - stall->since;
        CW_EACH_BIT (cause, stall->causes) {
            self->stalls[cause] += cycles;
        }
        cw_send(&self->stalled, cw_msg_of(stall, 0));
    }
}

static inline void cw_intake_end_stall(cw_intake *self) {
    if (self->stall.causes) {
        cw_intake_count_stall(self, cw_now(&self->base));
        self->stall.causes = 0;
        self->stall.pools = 0;
    }
}

static inline void cw_intake_wake(cw_intake *self) {
    cw_cycle soonest = cw_soonest(self->base.kernel, self->timer.phase);
    cw_wake_at(&self->timer, CW_MAX(soonest, self->next_turn));
}

/* Between these two, nothing wakes the stage: it says itself when it wants its next turn. */
static inline void cw_intake_begin_turn(cw_intake *self) {
    cw_intake_end_stall(self);
    self->next_turn = cw_now(&self->base) + 1;
    self->timer.due = 0;
}

static inline void cw_intake_end_turn(cw_intake *self, cw_cycle again) {
    self->timer.due = CW_NEVER;
    cw_wake_at(&self->timer, again);
}

void cw_intake_stall_for_credits(cw_intake *self, const cw_instr *instr, const cw_claim *claims,
                                 const cw_claim *end);

/* Whether there are credits for all these claims. If not, a stall has begun. */
static inline bool cw_intake_affords(cw_intake *self, const cw_instr *instr, const cw_claim *claims,
                                     const cw_claim *end) {
    for (const cw_claim *claim = claims; claim != end; claim++) {
        if (self->credits[claim->pool] < claim->need) {
            cw_intake_stall_for_credits(self, instr, claim, end);
            return false;
        }
    }
    return true;
}

static inline void cw_intake_spend(cw_intake *self, const cw_claim *claims, const cw_claim *end) {
    for (const cw_claim *claim = claims; claim != end; claim++) {
        self->credits[claim->pool] -= claim->take;
    }
}

/* Both of those in one pass. */
static inline bool cw_intake_pay(cw_intake *self, const cw_instr *instr) {
    const cw_claim *claim = instr->desc->claims;
    for (unsigned left = instr->desc->limited_claims; left; left--, claim++) {
        int32_t *credits = &self->credits[claim->pool];
        if (CW_UNLIKELY(*credits < claim->need)) {
            cw_intake_stall_for_credits(self, instr, claim, claim + left);
            for (const cw_claim *paid = instr->desc->claims; paid != claim; paid++) {
                self->credits[paid->pool] += paid->take;
            }
            return false;
        }
        *credits -= claim->take;
    }
    return true;
}

/* The cycles for which custom hazards hold `instr` back. */
static inline uint64_t cw_intake_ask_hazards(cw_intake *self, const cw_instr *instr) {
    self->hold = 0;
    cw_send(&self->candidate, cw_just(self->base.core, instr));
    return self->hold;
}

#define CW_INTAKE_PARAMS                                                                           \
    CW_UINT(cw_intake, queue, .init = 64, .min = 1, .max = 65536,                                  \
            .help = "instructions that can wait before this stage"),                               \
        CW_UINT(cw_intake, refill, .init = 1, .min = 1, .max = 65536,                              \
                .help = "free places in the queue before it asks for more")

#define CW_INTAKE_PORTS                                                                            \
    CW_IN(in, cw_instr_msg, cw_intake_on_arrival, .flags = CW_LATCHED,                             \
          .help = "in program order"),                                                             \
        CW_IN(flush, cw_flush_msg, cw_intake_on_flush,                                             \
              .flags = CW_LATCHED | CW_MANY | CW_OPTIONAL, .help = "requests to squash"),          \
        CW_IN(hold, cw_count_msg, cw_intake_on_hold,                                               \
              .flags = CW_LATCHED | CW_MANY | CW_OPTIONAL | CW_AT_ONCE,                            \
              .help = "cycles for which a custom hazard holds the candidate back"),                \
        CW_IN(credits, cw_credit_msg, cw_intake_on_credits,                                        \
              .flags = CW_LATCHED | CW_MANY | CW_OPTIONAL,                                         \
              .help = "from schedulers, register files and queues"),                               \
        CW_OUT(cw_intake, room, cw_room_msg, .help = "free places in the queue"),                  \
        CW_OUT(cw_intake, candidate, cw_instr_msg, .flags = CW_OPTIONAL | CW_AT_ONCE,              \
               .help = "the next instruction, for custom hazards"),                                \
        CW_OUT(cw_intake, flushed, cw_flushed_msg, .flags = CW_AT_ONCE,                            \
               .help = "to all who hold instructions"),                                            \
        CW_OUT(cw_intake, stalled, cw_stall_msg, .flags = CW_OPTIONAL,                             \
               .help = "why the next one waits"),                                                  \
        CW_OUT(cw_intake, slots, cw_count_msg, .flags = CW_OPTIONAL,                               \
               .help = "micro-ops sent on in this cycle")

#define CW_STALL_COUNTER(key, cause, help) CW_STAT(key, COUNT, cw_intake, stalls[cause], help)
#define CW_INTAKE_COUNTERS                                                                         \
    CW_STALL_COUNTER("load_queue_stalls", CW_CAUSE_LOAD_QUEUE, "cycles with the load queue full"), \
        CW_STALL_COUNTER("store_queue_stalls", CW_CAUSE_STORE_QUEUE,                               \
                         "cycles with the store queue full"),                                      \
        CW_STALL_COUNTER("hazard_stalls", CW_CAUSE_HAZARD, "cycles lost to custom hazards"),       \
        CW_COUNTER(cw_intake, flushes, "times that instructions were squashed")

CW_END_DECLS
#endif
