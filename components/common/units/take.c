/* Which instances an instruction takes, and when they are free again. */
#include "placing.h"

static inline void refill(cw_rotor *rotor) {
    rotor->turn = rotor->all & ~rotor->skip;
    rotor->skip = 0;
}

static inline unsigned choose_unit(cw_rotor *rotor, uint64_t choices) {
    if (CW_UNLIKELY(!(choices & rotor->turn))) {
        refill(rotor);
        rotor->turn = choices & rotor->turn ? rotor->turn : rotor->all;
    }
    unsigned chosen = cw_highest_bit(choices & rotor->turn);
    rotor->turn &= CW_BIT(chosen) * 2 - 1;
    return chosen;
}

static inline unsigned choose_instance(cw_plain_unit *unit, uint64_t free) {
    if (!unit->rotating) {
        return cw_lowest_bit(unit->instances & free);
    }
    uint64_t turn = unit->turn & free ? unit->turn : unit->instances;
    unsigned chosen = cw_highest_bit(turn & free);
    unit->turn = turn & (CW_BIT(chosen) - 1);
    return chosen;
}

static inline void tell(cw_rotor *rotor, uint64_t taken) {
    if (taken > rotor->turn) {
        rotor->skip |= taken;
    } else if (!(rotor->turn &= ~taken)) {
        refill(rotor);
    }
}

static inline void hold_until(cw_units *units, unsigned plain, unsigned instance, cw_cycle until) {
    units->lasting |= CW_BIT(instance);
    units->free_next &= ~CW_BIT(instance);
    units->available_next &=
        units->free_next & units->plain[plain]->instances ? UINT64_MAX : ~CW_BIT(plain);
    units->busy_until[instance] = until;
    units->next_release = CW_MIN(units->next_release, until);
}

/* Takes a free instance, given also as a bit. Returns whether that was the unit's last. */
static inline bool occupy(cw_units *units, unsigned plain, unsigned instance, uint64_t bit,
                          unsigned cycles) {
    const cw_plain_unit *unit = units->plain[plain];
    bool full = bit == unit->instances || !((units->free ^ bit) & unit->instances);
    units->free ^= bit;
    if (full) {
        units->available ^= CW_BIT(plain);
    }
    if (CW_UNLIKELY(cycles != 1)) {
        hold_until(units, plain, instance, units->now + cycles);
    }
    return full;
}

static void reserve(cw_units *units, const cw_unit_plan *plan) {
    for (const cw_use *use = plan->uses; use < plan->uses + plan->use_count; use++) {
        if (use->reserves) {
            units->reserved |= CW_BIT(use->unit);
            units->restricted = true;
            units->reserved_until[use->unit] = units->now + use->cycles;
            units->next_release = CW_MIN(units->next_release, units->now + use->cycles);
        }
    }
}

static cw_cycle free_from(const cw_units *units, unsigned instance) {
    return units->lasting >> instance & 1 ? units->busy_until[instance] : units->now + 1;
}

/* With no instance free, a use follows on the one that is done first. */
static unsigned queue_on(cw_units *units, uint64_t instances, unsigned cycles) {
    unsigned first = cw_lowest_bit(instances);
    CW_EACH_BIT (instance, instances) {
        first = free_from(units, (unsigned)instance) <= free_from(units, first) ? (unsigned)instance
                                                                                : first;
    }
    hold_until(units, units->unit_of[first], first, free_from(units, first) + cycles);
    return first;
}

static void occupy_or_queue(cw_units *units, unsigned instance, unsigned start, unsigned cycles) {
    if (units->free >> instance & 1) {
        occupy(units, units->unit_of[instance], instance, CW_BIT(instance), start + cycles);
    } else {
        queue_on(units, CW_BIT(instance), cycles);
    }
}

/* `choices` are the step's members that are available, of which there must be one. */
__attribute__((always_inline)) static inline void take_among(cw_units *units,
                                                             const cw_unit_step *step,
                                                             uint64_t choices, cw_grant *grant,
                                                             unsigned cycles, bool single) {
    unsigned chosen = choose_unit(step->rotor, choices);
    cw_plain_unit *unit = units->plain[chosen];
    unsigned instance = unit->first;
    grant->cycles = (uint16_t)cycles;
    if (!single && unit->several) {
        instance = choose_instance(unit, units->free);
        grant->instance = (uint8_t)instance;
        if (!occupy(units, chosen, instance, CW_BIT(instance), cycles)) {
            return;
        }
    } else {
        grant->instance = (uint8_t)instance;
        occupy(units, chosen, instance, unit->instances, cycles);
    }
    for (cw_rotor **group = unit->around; *group; group++) {
        tell(*group, CW_BIT(chosen));
    }
}

static void take_step(cw_units *units, const cw_unit_step *step, cw_grant *grant) {
    uint64_t choices = step->members & units->available;
    if (choices) {
        take_among(units, step, choices, grant, step->cycles, false);
    } else {
        uint64_t instances = units->core->units[step->use->unit].instances;
        *grant =
            (cw_grant){(uint16_t)step->cycles, (uint8_t)queue_on(units, instances, step->cycles)};
    }
}

/* Stable, by the members that each still has to choose from, and then by unit. */
static void sort_by_choices(const cw_units *units, const cw_unit_step **steps, unsigned count) {
    unsigned keys[CW_MAX_USES];
    for (unsigned i = 0; i < count; i++) {
        const cw_unit_step *step = steps[i];
        unsigned key = cw_count_bits(step->members & units->available) << 8 | step->use->unit;
        unsigned at = i;
        for (; at && key < keys[at - 1]; at--) {
            keys[at] = keys[at - 1];
            steps[at] = steps[at - 1];
        }
        keys[at] = key;
        steps[at] = step;
    }
}

/* Groups with no choice left go first, so that a freer one does not take their last member. When
 * all that wait have a choice, the one with the least goes. */
static void take_overlapping(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    const cw_unit_step *waiting[CW_MAX_USES];
    unsigned count = 0;
    for (const cw_unit_step *step = plan->steps; step != plan->steps_end; step++) {
        waiting[count++] = step;
    }
    for (bool forced = false; count; forced = true) {
        unsigned left = 0;
        if (forced && count > 1) {
            sort_by_choices(units, waiting, count);
        }
        for (unsigned i = 0; i < count; i++) {
            if ((forced && !i) || !cw_at_least(waiting[i]->members & units->available, 2)) {
                take_step(units, waiting[i], grant++);
            } else {
                waiting[left++] = waiting[i];
            }
        }
        count = left;
    }
}

static void take_in_time(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    uint8_t placed[CW_MAX_USES] = {0};
    units_place_in_time(units, plan, placed);
    for (unsigned i = 0; i < plan->use_count; i++) {
        const cw_use *use = &plan->uses[i];
        unsigned instance = placed[i];
        const cw_unit *unit = &units->core->units[units->unit_of[instance]];
        if (use->reserves) {
            continue;
        }
        *grant++ = (cw_grant){use->cycles, placed[i]};
        if (use->start && window_of(use) != UINT64_MAX) {
            units->future[instance] |= window_of(use);
        } else {
            occupy_or_queue(units, instance, use->start, use->cycles);
        }
        if (unit->collision_count) {
            units->future[instance] |=
                unit->collisions[units->starts[instance]++ % unit->collision_count] << use->start;
        }
        units->booked |= units->future[instance] ? CW_BIT(instance) : 0;
    }
    units->restricted |= units->booked != 0;
    units->next_release = units->booked ? units->now + 1 : units->next_release;
}

void cw_units_take_carefully(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    if (plan->reserves) {
        reserve(units, plan);
    }
    if (in_time(units, plan)) {
        take_in_time(units, plan, grant);
    } else if (plan->overlaps) {
        take_overlapping(units, plan, grant);
    } else {
        for (const cw_unit_step *step = plan->steps; step != plan->steps_end; step++) {
            take_step(units, step, grant++);
        }
    }
}

/* A plan that is not careful finds every step a choice. */
__attribute__((always_inline)) static inline void
take_steps(cw_units *units, const cw_unit_plan *plan, cw_grant *grant, bool brief, bool single) {
    for (const cw_unit_step *step = plan->steps, *end = plan->steps_end; step != end; step++) {
        take_among(units, step, step->members & units->available, grant++, brief ? 1 : step->cycles,
                   single);
    }
}

void units_take_briefly(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    take_steps(units, plan, grant, true, false);
}

void units_take_lasting(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    take_steps(units, plan, grant, false, false);
}

void units_take_singles(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    take_steps(units, plan, grant, true, true);
}

__attribute__((noinline)) static void follow_carefully(cw_units *units, const cw_unit_plan *plan,
                                                       const cw_grants *grants,
                                                       const cw_grant *grant) {
    if (plan->reserves) {
        reserve(units, plan);
    }
    if (in_time(units, plan)) {
        cw_grant same[CW_MAX_USES];
        take_in_time(units, plan, same);
        return;
    }
    for (; grant < grants->at + grants->count; grant++) {
        occupy_or_queue(units, grant->instance, 0, grant->cycles);
    }
}

void cw_units_follow(cw_units *units, const cw_unit_plan *plan, const cw_grants *grants) {
    const cw_grant *grant = grants->at;
    if (CW_UNLIKELY(plan->careful || units->booked)) {
        follow_carefully(units, plan, grants, grant);
        return;
    }
    for (const cw_grant *end = grant + grants->count; grant != end; grant++) {
        uint64_t bit = CW_BIT(grant->instance);
        if (CW_UNLIKELY(grant->cycles != 1 || !(units->free & bit))) {
            follow_carefully(units, plan, grants, grant);
            return;
        }
        occupy(units, units->unit_of[grant->instance], grant->instance, bit, 1);
    }
}

void cw_units_release(cw_units *units, cw_cycle now) {
    cw_cycle next = CW_NEVER;
    CW_EACH_BIT (instance, units->lasting) {
        if (units->busy_until[instance] <= now) {
            units->lasting &= ~CW_BIT(instance);
            units->free_next |= CW_BIT(instance);
            units->available_next |= CW_BIT(units->unit_of[instance]);
        } else {
            next = CW_MIN(next, units->busy_until[instance]);
        }
    }
    CW_EACH_BIT (group, units->reserved) {
        if (units->reserved_until[group] <= now) {
            units->reserved &= ~CW_BIT(group);
        } else {
            next = CW_MIN(next, units->reserved_until[group]);
        }
    }
    CW_EACH_BIT (instance, units->booked) {
        uint64_t *future = &units->future[instance];
        *future = now - units->now < 64 ? *future >> (now - units->now) : 0;
        units->booked &= *future ? UINT64_MAX : ~CW_BIT(instance);
    }
    units->restricted = units->reserved | units->booked;
    units->next_release = units->booked ? now + 1 : next;
}
