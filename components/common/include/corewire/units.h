/* Functional units: which are free, whether an instruction fits, and which instances it takes.
 * Both pipelines use this, and a view can keep a copy of its own. */
#ifndef COREWIRE_UNITS_H
#define COREWIRE_UNITS_H

#include <corewire/events.h>

CW_BEGIN_DECLS

/* Shares work among a group's members, from the highest down. A plain unit is a group of one. */
typedef struct cw_rotor {
    uint64_t all, turn, skip;
} cw_rotor;

typedef struct cw_plain_unit {
    uint64_t instances;
    uint64_t turn;     /* the instances yet to be taken in this round, if they take turns */
    cw_rotor **around; /* of the groups that must hear when it is full, up to NULL */
    unsigned first;    /* its lowest instance */
    bool several, rotating;
} cw_plain_unit;

/* A use that asks for more than one free plain unit does. */
typedef struct cw_unit_test {
    uint64_t among;   /* members of a group, or else instances */
    uint64_t members; /* what is to blame */
    unsigned demand;
    bool group;
} cw_unit_test;

/* A use, with what taking it needs at hand. */
typedef struct cw_unit_step {
    uint64_t members;
    cw_rotor *rotor;
    const cw_use *use;
    unsigned cycles;
} cw_unit_step;

enum { CW_UNIT_NEEDS = 3 };

struct cw_units;
struct cw_unit_plan;
typedef void cw_unit_taker(struct cw_units *units, const struct cw_unit_plan *plan,
                           cw_grant *grant);

/* What a list of uses asks for. Equal lists share one plan, and plans are numbered from 0. */
typedef struct cw_unit_plan {
    /* If `simple`, it fits when a unit is available among each of these, and the last repeats. */
    uint64_t needs[CW_UNIT_NEEDS];
    uint64_t plain;     /* units that must have a free instance */
    uint64_t touched;   /* groups that must not be reserved */
    uint64_t instances; /* all that it might take */
    const cw_unit_test *tests, *tests_end;
    const cw_unit_step *steps, *steps_end; /* all uses but reservations */
    const cw_use *uses;
    unsigned step_count, use_count, number;
    bool overlaps, reserves;
    bool crowded; /* it would not fit an idle core, so its uses may follow one another on a unit */
    bool timed;   /* it has a late use, or a unit with a reservation table */
    bool careful; /* any of the four */
    bool simple;
    cw_unit_taker *take; /* the quickest that will do while nothing is booked */
} cw_unit_plan;

typedef struct cw_units {
    uint64_t free;                      /* instances */
    uint64_t available;                 /* plain units with a free instance */
    uint64_t reserved;                  /* groups */
    uint64_t booked;                    /* instances with anything in `future` */
    uint64_t lasting;                   /* instances that were taken for longer than a cycle */
    uint64_t free_next, available_next; /* without those: what any later cycle has at least */
    cw_cycle now, next_release;         /* the latter of `lasting`, `reserved` and `booked` */
    const cw_core *core;
    cw_map plans;
    bool restricted; /* anything is reserved or booked */
    bool any_timed;
    uint64_t watched; /* the groups that anything chooses from */
    cw_plain_unit *plain[CW_MAX_UNITS];
    cw_rotor rotors[CW_MAX_UNITS];
    uint8_t unit_of[CW_MAX_INSTANCES];
    cw_cycle busy_until[CW_MAX_INSTANCES], reserved_until[CW_MAX_UNITS];
    uint64_t future[CW_MAX_INSTANCES]; /* bit i: not to be taken in cycle now + i */
    uint64_t starts[CW_MAX_INSTANCES]; /* on a unit with a reservation table */
} cw_units;

/* From `init`, `learn` and `start` respectively. */
void cw_units_init(cw_units *units, const cw_core *core);
const cw_unit_plan *cw_units_plan(cw_units *units, const cw_desc *desc);
/* `watched`: someone sees which of a unit's equal instances is taken, so they must take turns. */
void cw_units_prepare(cw_units *units, bool watched);

cw_unit_taker cw_units_take_carefully;
void cw_units_release(cw_units *units, cw_cycle now);
uint64_t cw_units_busy_carefully(const cw_units *units, const cw_unit_plan *plan, uint64_t busy);

/* Moves on to `now`, freeing what has expired. */
static inline void cw_units_advance(cw_units *units, cw_cycle now) {
    if (now == units->now) {
        return;
    }
    if (now >= units->next_release) {
        cw_units_release(units, now);
    }
    units->free = units->free_next;
    units->available = units->available_next;
    units->now = now;
}

/* The next cycle in which more may be free, or CW_NEVER. */
static inline cw_cycle cw_units_next_change(const cw_units *units) {
    return units->free != units->free_next ? units->now + 1 : units->next_release;
}

static inline bool cw_at_least(uint64_t mask, unsigned bits) {
    for (; bits > 1; bits--) {
        mask &= mask - 1;
    }
    return mask;
}

/* cw_units_busy, for any plan. */
static inline uint64_t cw_units_test(const cw_units *units, const cw_unit_plan *plan) {
    uint64_t busy = plan->plain & ~units->available;
    for (const cw_unit_test *test = plan->tests; test != plan->tests_end; test++) {
        if (!cw_at_least(test->among & (test->group ? units->available : units->free),
                         test->demand)) {
            busy |= test->members;
        }
    }
    if (CW_UNLIKELY(units->reserved | units->booked) || (plan->careful && !busy)) {
        return cw_units_busy_carefully(units, plan, busy);
    }
    return busy;
}

/* The units and groups, as bits, that keep an instruction from issuing now; 0 if it may. */
static inline uint64_t cw_units_busy(const cw_units *units, const cw_unit_plan *plan) {
    uint64_t available = units->available;
    const uint64_t *needs = plan->needs;
    if (CW_UNLIKELY(plan->simple <= units->restricted)) {
        return cw_units_test(units, plan);
    }
    return (needs[0] & available ? 0 : needs[0]) | (needs[1] & available ? 0 : needs[1]) |
           (needs[2] & available ? 0 : needs[2]);
}

/* Whether cw_units_busy would find none. */
static inline bool cw_units_fit(const cw_units *units, const cw_unit_plan *plan) {
    uint64_t available = units->available;
    if (CW_UNLIKELY(plan->simple <= units->restricted)) {
        return !cw_units_test(units, plan);
    }
    return plan->needs[0] & available && plan->needs[1] & available && plan->needs[2] & available;
}

/* Takes the units of a plan that is not busy, and lists them in `grants`. */
static inline void cw_units_take(cw_units *units, const cw_unit_plan *plan, cw_grants *grants) {
    grants->count = plan->step_count;
    if (CW_UNLIKELY(units->booked)) {
        cw_units_take_carefully(units, plan, grants->at);
    } else {
        plan->take(units, plan, grants->at);
    }
}

/* For a copy: takes what the real units granted to an instruction with this plan. */
void cw_units_follow(cw_units *units, const cw_unit_plan *plan, const cw_grants *grants);

/* Takes the units, and tells whoever listens on `granted`. */
__attribute__((always_inline)) static inline void cw_units_grant(cw_units *units,
                                                                 const cw_unit_plan *plan,
                                                                 const cw_instr *instr,
                                                                 const cw_out *granted) {
    cw_grants grants;
    grants.instr = instr;
    cw_units_take(units, plan, &grants);
    cw_send(granted, cw_msg_of(&grants, 0));
}

/* "JALU0, JALU1", for `explain`. */
void cw_units_print(const cw_core *core, uint64_t units, FILE *out);

CW_END_DECLS
#endif
