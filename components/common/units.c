#include <corewire/units.h>

void cw_units_init(cw_units *units, const cw_core *core) {
    units->core = core;
    units->next_release = CW_NEVER;
    for (size_t i = 0; i < core->unit_count; i++) {
        const cw_unit *unit = &core->units[i];
        units->rotors[i].all = units->rotors[i].turn = unit->members;
        if (!unit->group) {
            units->plain[i] = CW_NEW(core->arena, cw_plain_unit, 1);
            *units->plain[i] =
                (cw_plain_unit){.bit = CW_BIT(i),
                                .and_below = (UINT64_C(2) << i) - 1,
                                .instances = unit->instances,
                                .around = CW_NEW(core->arena, cw_rotor *, core->unit_count),
                                .first = cw_lowest_bit(unit->instances),
                                .several = unit->count > 1};
            units->free = units->free_next |= unit->instances;
            units->available = units->available_next |= CW_BIT(i);
            CW_EACH_BIT (instance, unit->instances) {
                units->unit_of[instance] = (uint8_t)i;
            }
        }
    }
}

/* Only a group that something chooses from needs its rotor kept up. */
static void watch_group(cw_units *units, size_t group) {
    CW_EACH_BIT (member, units->watched >> group & 1 ? 0 : units->core->units[group].members) {
        cw_rotor **last = units->plain[member]->around;
        while (*last) {
            last++;
        }
        *last = &units->rotors[group];
    }
    units->watched |= CW_BIT(group);
}

void cw_units_prepare(cw_units *units, bool watched) {
    /* Once a use may be late, instances are no longer alike, and a view must not change the run. */
    watched &= units->core->stream.closed && !units->any_timed;
    for (size_t i = 0; i < units->core->unit_count; i++) {
        if (units->plain[i]) {
            units->plain[i]->rotating = watched;
        } else if (!units->core->stream.closed) {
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
                                                   : ~units->free >> instance & 1;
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
    cw_units idle = {.free = UINT64_MAX, .core = core};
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

static cw_unit_taker take_lasting, take_briefly, take_singles;

static void find_shortcuts(const cw_core *core, cw_unit_plan *plan) {
    plan->simple = !plan->careful && plan->use_count && plan->use_count <= CW_UNIT_NEEDS;
    bool brief = true;
    bool single = true;
    for (size_t i = 0; i < plan->use_count; i++) {
        const cw_use *use = &plan->uses[i];
        const cw_unit *unit = &core->units[use->unit];
        for (size_t need = i; need < CW_UNIT_NEEDS; need++) {
            plan->needs[need] = unit->members;
        }
        plan->simple &= use->demand == 1;
        brief &= use->cycles == 1;
        single &= cw_count_bits(unit->instances) == cw_count_bits(unit->members);
    }
    plan->take = plan->careful ? cw_units_take_carefully
                 : !brief      ? take_lasting
                 : single      ? take_singles
                               : take_briefly;
}

static void add_steps(cw_units *units, cw_unit_plan *plan) {
    cw_unit_step *step = CW_NEW(units->core->arena, cw_unit_step, plan->use_count);
    plan->steps = step;
    for (const cw_use *use = plan->uses; use < plan->uses + plan->use_count; use++) {
        const cw_unit *unit = &units->core->units[use->unit];
        plan->reserves |= use->reserves;
        if (!use->reserves) {
            *step++ = (cw_unit_step){unit->members, &units->rotors[use->unit], use, use->cycles};
        }
    }
    plan->steps_end = step;
    plan->step_count = (unsigned)(step - plan->steps);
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
    units->any_timed |= plan->timed;
    plan->crowded = is_crowded(core, plan);
    add_tests(core, plan);
    add_steps(units, plan);
    plan->careful = plan->overlaps || plan->reserves || plan->crowded || plan->timed;
    find_shortcuts(core, plan);
    return plan;
}

/* ---- Taking and releasing ---- */

static inline void refill(cw_rotor *rotor) {
    rotor->turn = rotor->all & ~rotor->skip;
    rotor->skip = 0;
}

static inline cw_plain_unit *choose_unit(cw_units *units, cw_rotor *rotor, uint64_t choices) {
    if (CW_UNLIKELY(!(choices & rotor->turn))) {
        refill(rotor);
        rotor->turn = choices & rotor->turn ? rotor->turn : rotor->all;
    }
    cw_plain_unit *chosen = units->plain[cw_highest_bit(choices & rotor->turn)];
    rotor->turn &= chosen->and_below;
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

static inline void hold_until(cw_units *units, const cw_plain_unit *unit, unsigned instance,
                              cw_cycle until) {
    units->lasting |= CW_BIT(instance);
    units->free_next &= ~CW_BIT(instance);
    units->available_next &= units->free_next & unit->instances ? UINT64_MAX : ~unit->bit;
    units->busy_until[instance] = until;
    units->next_release = CW_MIN(units->next_release, until);
}

/* Takes a free instance, given also as a bit. Returns whether that was the unit's last. */
static inline bool occupy(cw_units *units, const cw_plain_unit *unit, unsigned instance,
                          uint64_t bit, unsigned cycles) {
    bool full = bit == unit->instances || !((units->free ^ bit) & unit->instances);
    units->free ^= bit;
    if (full) {
        units->available ^= unit->bit;
    }
    if (CW_UNLIKELY(cycles != 1)) {
        hold_until(units, unit, instance, units->now + cycles);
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
    hold_until(units, units->plain[units->unit_of[first]], first, free_from(units, first) + cycles);
    return first;
}

static void occupy_or_queue(cw_units *units, unsigned instance, unsigned start, unsigned cycles) {
    if (units->free >> instance & 1) {
        occupy(units, units->plain[units->unit_of[instance]], instance, CW_BIT(instance),
               start + cycles);
    } else {
        queue_on(units, CW_BIT(instance), cycles);
    }
}

/* `choices` are the step's members that are available, of which there must be one. */
__attribute__((always_inline)) static inline void take_among(cw_units *units,
                                                             const cw_unit_step *step,
                                                             uint64_t choices, cw_grant *grant,
                                                             unsigned cycles, bool single) {
    cw_plain_unit *unit = choose_unit(units, step->rotor, choices);
    unsigned instance = unit->first;
    grant->cycles = (uint16_t)cycles;
    if (!single && unit->several) {
        instance = choose_instance(unit, units->free);
        grant->instance = (uint8_t)instance;
        if (!occupy(units, unit, instance, CW_BIT(instance), cycles)) {
            return;
        }
    } else {
        grant->instance = (uint8_t)instance;
        occupy(units, unit, instance, unit->instances, cycles);
    }
    uint64_t bit = unit->bit;
    for (cw_rotor **group = unit->around; *group; group++) {
        tell(*group, bit);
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
    place_in_time(units, plan, placed);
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

static void take_briefly(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    take_steps(units, plan, grant, true, false);
}

static void take_lasting(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    take_steps(units, plan, grant, false, false);
}

static void take_singles(cw_units *units, const cw_unit_plan *plan, cw_grant *grant) {
    take_steps(units, plan, grant, true, true);
}

void cw_units_follow(cw_units *units, const cw_unit_plan *plan, const cw_grants *grants) {
    if (plan->reserves) {
        reserve(units, plan);
    }
    if (in_time(units, plan)) {
        cw_grant same[CW_MAX_USES];
        take_in_time(units, plan, same);
        return;
    }
    for (const cw_grant *grant = grants->at; grant < grants->at + grants->count; grant++) {
        occupy_or_queue(units, grant->instance, 0, grant->cycles);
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

void cw_units_print(const cw_core *core, uint64_t units, FILE *out) {
    const char *separator = "";
    CW_EACH_BIT (unit, units) {
        fprintf(out, "%s%s", separator, core->units[unit].name);
        separator = ", ";
    }
}
