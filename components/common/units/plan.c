/* What a list of uses asks of the units, and whether they can give it now. */
#include "placing.h"

void cw_units_init(cw_units *units, const cw_core *core) {
    units->core = core;
    units->next_release = CW_NEVER;
    for (size_t i = 0; i < core->unit_count; i++) {
        const cw_unit *unit = &core->units[i];
        units->rotors[i].all = units->rotors[i].turn = unit->members;
        if (!unit->group) {
            units->plain[i] = CW_NEW(core->arena, cw_plain_unit, 1);
            *units->plain[i] =
                (cw_plain_unit){.instances = unit->instances,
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

static uint64_t occupancy(const cw_units *units, unsigned instance) {
    uint64_t left = units->lasting >> instance & 1 ? units->busy_until[instance] - units->now
                                                   : ~units->free >> instance & 1;
    return units->future[instance] | (left >= 64 ? UINT64_MAX : CW_BIT(left) - 1);
}

uint64_t units_place_in_time(const cw_units *units, const cw_unit_plan *plan, uint8_t *placed) {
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
        return units_place_in_time(units, plan, placed);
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
    return units_place_in_time(&idle, plan, placed);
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
                 : !brief      ? units_take_lasting
                 : single      ? units_take_singles
                               : units_take_briefly;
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

void cw_units_print(const cw_core *core, uint64_t units, FILE *out) {
    const char *separator = "";
    CW_EACH_BIT (unit, units) {
        fprintf(out, "%s%s", separator, core->units[unit].name);
        separator = ", ";
    }
}
