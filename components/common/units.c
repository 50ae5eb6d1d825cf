#include <corewire/units.h>

void cw_units_init(cw_units *units, const cw_core *core) {
    units->core = core;
    units->next_release = CW_NEVER;
    for (size_t i = 0; i < core->unit_count; i++) {
        const cw_unit *unit = &core->units[i];
        units->rotors[i].all = units->rotors[i].turn =
            unit->group ? unit->members : unit->instances;
        if (!unit->group) {
            units->free |= unit->instances;
            units->available |= CW_BIT(i);
            CW_EACH_BIT (instance, unit->instances) {
                units->unit_of[instance] = (uint8_t)i;
            }
        }
    }
}

/* Only a group that something chooses from needs its rotor kept up. */
static void watch_group(cw_units *units, size_t group) {
    CW_EACH_BIT (member, units->core->units[group].members) {
        units->groups_of[member] |= CW_BIT(group);
    }
}

void cw_units_prepare(cw_units *units) {
    for (size_t i = 0; i < units->core->unit_count; i++) {
        if (units->core->units[i].group && !units->core->stream.closed) {
            watch_group(units, i);
        }
    }
}

/* ---- Whether an instruction fits ---- */

/* Tries overlapping uses on a copy of `free`, each from the highest instance, with no going back.
 * Returns the use that finds none, if any. */
static const cw_use *try_overlapping(const cw_core *core, const cw_unit_plan *plan, uint64_t free) {
    for (const cw_use *use = plan->uses; use < plan->uses + plan->use_count; use++) {
        uint64_t left = free & core->units[use->unit].instances;
        if (!use->reserves) {
            if (!left) {
                return use;
            }
            free &= ~CW_BIT(cw_highest_bit(left));
        }
    }
    return NULL;
}

/* The cycles of a use as bits from now. One that ends beyond them is held from the start. */
static uint64_t window_of(const cw_use *use) {
    return use->start + use->cycles >= 64 ? UINT64_MAX : (CW_BIT(use->cycles) - 1) << use->start;
}

static uint64_t occupancy(const cw_units *units, unsigned instance) {
    uint64_t left = units->lasting >> instance & 1 ? units->busy_until[instance] - units->now
                                                   : units->brief >> instance & 1;
    return units->future[instance] | (left >= 64 ? UINT64_MAX : CW_BIT(left) - 1);
}

/* Places uses against the masks of future occupancy. Returns the units of one that does not fit. */
static uint64_t place_in_time(const cw_units *units, const cw_unit_plan *plan, uint8_t *placed) {
    for (unsigned i = 0; i < plan->use_count; i++) {
        const cw_use *use = &plan->uses[i];
        const cw_unit *unit = &units->core->units[use->unit];
        uint64_t fitting = 0;
        CW_EACH_BIT (instance, unit->instances) {
            uint64_t taken = occupancy(units, (unsigned)instance);
            for (unsigned j = 0; j < i && !plan->crowded; j++) {
                taken |= placed[j] == instance && !plan->uses[j].reserves
                             ? window_of(&plan->uses[j])
                             : 0;
            }
            fitting |= taken & window_of(use) ? 0 : CW_BIT(instance);
        }
        if (!fitting && !use->reserves) {
            return unit->members;
        }
        placed[i] = (uint8_t)cw_highest_bit(fitting | 1);
    }
    return 0;
}

static bool in_time(const cw_units *units, const cw_unit_plan *plan) {
    return plan->timed || plan->instances & units->booked;
}

uint64_t cw_units_busy_carefully(const cw_units *units, const cw_unit_plan *plan, uint64_t busy) {
    const cw_unit *all = units->core->units;
    uint64_t reserved = units->reserved & plan->touched;
    for (unsigned i = 0; reserved && i < plan->use_count; i++) {
        busy |= reserved >> plan->uses[i].unit & 1 ? all[plan->uses[i].unit].members : 0;
    }
    if (busy || reserved) {
        return busy ? busy : reserved;
    }
    if (in_time(units, plan)) {
        uint8_t placed[CW_MAX_USES];
        return place_in_time(units, plan, placed);
    }
    const cw_use *failed =
        plan->overlaps && !plan->crowded ? try_overlapping(units->core, plan, units->free) : NULL;
    return failed ? all[failed->unit].members & units->available : 0;
}

static bool is_crowded(const cw_core *core, const cw_unit_plan *plan) {
    if (!plan->timed) {
        return try_overlapping(core, plan, UINT64_MAX);
    }
    cw_units idle = {.core = core};
    uint8_t placed[CW_MAX_USES];
    return place_in_time(&idle, plan, placed);
}

static void add_tests(const cw_core *core, cw_unit_plan *plan) {
    cw_unit_test *test = CW_NEW(core->arena, cw_unit_test, plan->use_count);
    plan->tests = test;
    for (const cw_use *use = plan->uses; use < plan->uses + plan->use_count; use++) {
        const cw_unit *unit = &core->units[use->unit];
        unsigned demand = plan->crowded ? 1 : use->demand;
        if (use->reserves || use->start) {
            continue;
        }
        if (unit->group || demand > 1) {
            *test++ = (cw_unit_test){unit->group ? unit->members : unit->instances, unit->members,
                                     demand, unit->group};
        } else {
            plan->plain |= unit->members;
        }
    }
    plan->tests_end = test;
}

const cw_unit_plan *cw_units_plan(cw_units *units, const cw_desc *desc) {
    const cw_core *core = units->core;
    void **known = cw_map_put(core->arena, &units->plans, desc->use_count ? (void *)desc->uses : "",
                              desc->use_count * sizeof(cw_use));
    if (*known) {
        return *known;
    }
    cw_unit_plan *plan = *known = CW_NEW(core->arena, cw_unit_plan, 1);
    *plan = (cw_unit_plan){.uses = desc->uses,
                           .use_count = desc->use_count,
                           .number = (unsigned)units->plans.count - 1,
                           .overlaps = desc->flags & CW_OVERLAPS};
    for (const cw_use *use = plan->uses; use < plan->uses + plan->use_count; use++) {
        const cw_unit *unit = &core->units[use->unit];
        plan->instances |= unit->instances;
        plan->timed |= use->start;
        CW_EACH_BIT (member, unit->members) {
            plan->timed |= core->units[member].collision_count > 0;
        }
        for (size_t i = 0; i < core->unit_count; i++) {
            plan->touched |=
                core->units[i].group && !(unit->members & ~core->units[i].members) ? CW_BIT(i) : 0;
        }
        if (unit->group) {
            watch_group(units, use->unit);
        }
    }
    plan->crowded = is_crowded(core, plan);
    plan->careful = plan->overlaps || plan->crowded || plan->timed;
    add_tests(core, plan);
    return plan;
}

/* ---- Taking and releasing ---- */

static inline void refill(cw_rotor *rotor) {
    rotor->turn = rotor->all & ~rotor->skip;
    rotor->skip = 0;
}

static inline unsigned choose(cw_rotor *rotor, uint64_t available) {
    if (!(available & rotor->turn)) {
        refill(rotor);
        rotor->turn = available & rotor->turn ? rotor->turn : rotor->all;
    }
    unsigned chosen = cw_highest_bit(available & rotor->turn);
    rotor->turn &= (UINT64_C(2) << chosen) - 1;
    return chosen;
}

static inline void tell(cw_rotor *rotor, uint64_t taken) {
    if (taken > rotor->turn) {
        rotor->skip |= taken;
    } else if (!(rotor->turn &= ~taken)) {
        refill(rotor);
    }
}

static void hold_until(cw_units *units, unsigned instance, cw_cycle until) {
    units->lasting |= CW_BIT(instance);
    units->busy_until[instance] = until;
    units->next_release = CW_MIN(units->next_release, until);
}

/* Returns whether that was the unit's last free instance. */
static inline bool occupy(cw_units *units, unsigned plain, unsigned instance, unsigned cycles) {
    units->free &= ~CW_BIT(instance);
    if (cycles == 1) {
        units->brief |= CW_BIT(instance);
        units->brief_units |= CW_BIT(plain);
    } else {
        hold_until(units, instance, units->now + cycles);
    }
    bool full = !(units->free & units->rotors[plain].all);
    units->available &= ~((uint64_t)full << plain);
    return full;
}

static void reserve(cw_units *units, const cw_use *use) {
    units->reserved |= CW_BIT(use->unit);
    units->reserved_until[use->unit] = units->now + use->cycles;
    units->next_release = CW_MIN(units->next_release, units->now + use->cycles);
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
    hold_until(units, first, free_from(units, first) + cycles);
    units->brief &= ~CW_BIT(first);
    if (!(units->brief & units->rotors[units->unit_of[first]].all)) {
        units->brief_units &= ~CW_BIT(units->unit_of[first]);
    }
    return first;
}

static inline void take_use(cw_units *units, const cw_use *use, cw_grants *grants) {
    const cw_unit *unit = &units->core->units[use->unit];
    if (CW_UNLIKELY(use->reserves)) {
        reserve(units, use);
        return;
    }
    cw_grant *grant = &grants->at[grants->count++];
    grant->cycles = use->cycles;
    if (CW_UNLIKELY(!(unit->members & units->available))) {
        grant->instance = (uint8_t)queue_on(units, unit->instances, use->cycles);
        return;
    }
    unsigned plain = unit->group ? choose(&units->rotors[use->unit], units->available) : use->unit;
    cw_rotor *rotor = &units->rotors[plain];
    unsigned instance = cw_lowest_bit(rotor->all);
    if (rotor->all & (rotor->all - 1)) {
        instance = choose(rotor, units->free);
        tell(rotor, CW_BIT(instance));
    }
    grant->instance = (uint8_t)instance;
    if (occupy(units, plain, instance, use->cycles)) {
        CW_EACH_BIT (group, units->groups_of[plain]) {
            tell(&units->rotors[group], CW_BIT(plain));
        }
    }
}

static uint64_t choices(const cw_units *units, const cw_use *use) {
    return units->core->units[use->unit].members & units->available;
}

/* Groups with no choice left go first, so that a freer one does not take their last member. */
static void take_overlapping(cw_units *units, const cw_unit_plan *plan, cw_grants *grants) {
    const cw_use *waiting[CW_MAX_USES];
    unsigned count = 0;
    for (const cw_use *use = plan->uses; use < plan->uses + plan->use_count; use++) {
        if (use->reserves || !cw_at_least(choices(units, use), 2)) {
            take_use(units, use, grants);
        } else {
            waiting[count++] = use;
        }
    }
    while (count) {
        unsigned keys[CW_MAX_USES];
        for (unsigned i = 0; i < count && count > 1; i++) {
            const cw_use *use = waiting[i];
            unsigned key = cw_count_bits(choices(units, use)) << 8 | use->unit;
            unsigned at = i;
            for (; at && key < keys[at - 1]; at--) {
                keys[at] = keys[at - 1];
                waiting[at] = waiting[at - 1];
            }
            keys[at] = key;
            waiting[at] = use;
        }
        unsigned left = 0;
        for (unsigned i = 0; i < count; i++) {
            if (i == 0 || !cw_at_least(choices(units, waiting[i]), 2)) {
                take_use(units, waiting[i], grants);
            } else {
                waiting[left++] = waiting[i];
            }
        }
        count = left;
    }
}

static void take_in_time(cw_units *units, const cw_unit_plan *plan, cw_grants *grants) {
    uint8_t placed[CW_MAX_USES] = {0};
    place_in_time(units, plan, placed);
    for (unsigned i = 0; i < plan->use_count; i++) {
        const cw_use *use = &plan->uses[i];
        unsigned instance = placed[i];
        const cw_unit *unit = &units->core->units[units->unit_of[instance]];
        if (use->reserves) {
            reserve(units, use);
            continue;
        }
        grants->at[grants->count++] = (cw_grant){use->cycles, placed[i]};
        if (use->start && window_of(use) != UINT64_MAX) {
            units->future[instance] |= window_of(use);
        } else if (units->free >> instance & 1) {
            occupy(units, units->unit_of[instance], instance, (unsigned)use->start + use->cycles);
        } else {
            queue_on(units, CW_BIT(instance), use->cycles);
        }
        if (unit->collision_count) {
            units->future[instance] |=
                unit->collisions[units->starts[instance]++ % unit->collision_count] << use->start;
        }
        units->booked |= units->future[instance] ? CW_BIT(instance) : 0;
    }
}

void cw_units_take(cw_units *units, const cw_unit_plan *plan, cw_grants *grants) {
    grants->count = 0;
    if (CW_UNLIKELY(in_time(units, plan))) {
        take_in_time(units, plan, grants);
    } else if (plan->overlaps) {
        take_overlapping(units, plan, grants);
    } else {
        for (const cw_use *use = plan->uses; use < plan->uses + plan->use_count; use++) {
            take_use(units, use, grants);
        }
    }
}

void cw_units_follow(cw_units *units, const cw_unit_plan *plan, const cw_grants *grants) {
    if (in_time(units, plan)) {
        cw_grants same = {0};
        take_in_time(units, plan, &same);
        return;
    }
    for (const cw_grant *grant = grants->at; grant < grants->at + grants->count; grant++) {
        if (units->free >> grant->instance & 1) {
            occupy(units, units->unit_of[grant->instance], grant->instance, grant->cycles);
        } else {
            queue_on(units, CW_BIT(grant->instance), grant->cycles);
        }
    }
    for (unsigned i = 0; grants->count < plan->use_count && i < plan->use_count; i++) {
        if (plan->uses[i].reserves) {
            reserve(units, &plan->uses[i]);
        }
    }
}

void cw_units_release(cw_units *units, cw_cycle now) {
    cw_cycle next = CW_NEVER;
    CW_EACH_BIT (instance, units->lasting) {
        if (units->busy_until[instance] <= now) {
            units->lasting &= ~CW_BIT(instance);
            units->free |= CW_BIT(instance);
            units->available |= CW_BIT(units->unit_of[instance]);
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
    units->next_release = next;
    CW_EACH_BIT (instance, units->booked) {
        uint64_t *future = &units->future[instance];
        *future = now - units->now < 64 ? *future >> (now - units->now) : 0;
        units->booked &= *future ? UINT64_MAX : ~CW_BIT(instance);
    }
}

void cw_units_print(const cw_core *core, uint64_t units, FILE *out) {
    const char *separator = "";
    CW_EACH_BIT (unit, units) {
        fprintf(out, "%s%s", separator, core->units[unit].name);
        separator = ", ";
    }
}
