/* The [units] section: plain units, and groups of them. */
#include "timing.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int cw_unit_find(const cw_unit *units, size_t count, const char *name, cw_where where,
                 cw_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(units[i].name, name) == 0) {
            return (int)i;
        }
    }
    cw_nearest nearest = {.wrong = name};
    for (size_t i = 0; i < count; i++) {
        cw_nearest_offer(&nearest, units[i].name);
    }
    cw_fail_unknown(error, where, "unit", &nearest);
    if (!count) {
        cw_fail_more(error, " until a [units] section lists them");
    }
    return -1;
}

const cw_unit *cw_timing_units(const cw_timing *timing, size_t *count) {
    *count = timing->units.count;
    return timing->units.at;
}

typedef struct reader {
    cw_timing *timing;
    cw_arena *arena;
    cw_error *error;
    cw_key keys[CW_MAX_UNITS];
    unsigned instances;
    uint64_t open; /* the groups whose members are being gathered */
} reader;

static bool is_group(const cw_key *key) {
    return !isdigit((unsigned char)key->value[0]) && key->value[0] != '-';
}

static bool add_unit(reader *in, const cw_key *key, unsigned listed) {
    size_t index = in->timing->units.count;
    if (index == CW_MAX_UNITS) {
        return cw_fail(in->error, key->where, "more than %d units and groups; merge some",
                       CW_MAX_UNITS);
    }
    if (strpbrk(key->name, ",*@ \t") || isdigit((unsigned char)key->name[0])) {
        return cw_fail(in->error, key->where,
                       "'%s' cannot name a unit; use one word that starts with a letter",
                       key->name);
    }
    in->keys[index] = *key;
    cw_unit *unit = CW_PUSH(in->arena, in->timing->units);
    *unit = (cw_unit){.name = key->name, .group = is_group(key), .listed = listed};
    if (unit->group) {
        return true;
    }
    uint64_t count = 0;
    if (!cw_parse_uint(key->value, &count) || !count) {
        return cw_fail(in->error, key->where,
                       "%s is '%s'; give a number of instances from 1, or a group's members",
                       key->name, key->value);
    }
    if (count > CW_MAX_INSTANCES - in->instances) {
        return cw_fail(in->error, key->where, "the units have more than %d instances in all",
                       CW_MAX_INSTANCES);
    }
    unit->count = (unsigned)count;
    unit->members = CW_BIT(index);
    unit->instances = UINT64_MAX >> (64 - count) << in->instances;
    in->instances += unit->count;
    return true;
}

static bool gather_members(reader *in, size_t index) {
    cw_unit *units = in->timing->units.at;
    cw_unit *group = &units[index];
    const cw_key *key = &in->keys[index];
    if (in->open & CW_BIT(index)) {
        return cw_fail(in->error, key->where, "group %s contains itself; list plain units",
                       key->name);
    }
    if (group->members) {
        return true;
    }
    in->open |= CW_BIT(index);
    cw_words names = cw_split(in->arena, key->value, ",");
    for (size_t i = 0; i < names.count; i++) {
        int at = cw_unit_find(units, in->timing->units.count, names.at[i], key->where, in->error);
        if (at < 0 || !gather_members(in, (size_t)at)) {
            return false;
        }
        group->members |= units[at].members;
        group->instances |= units[at].instances;
    }
    in->open &= ~CW_BIT(index);
    group->count = cw_count_bits(group->members);
    return group->count ||
           cw_fail(in->error, key->where, "group %s is empty; list its members", key->name);
}

/* A key without a value takes away a unit of an included file. */
static bool add_units(reader *in, const cw_section *section, bool groups) {
    unsigned listed = 0;
    for (size_t i = 0; i < section->keys.count; i++) {
        const cw_key *key = &section->keys.at[i];
        if (key->value[0] && is_group(key) == groups && !add_unit(in, key, listed)) {
            return false;
        }
        listed += key->value[0] != '\0';
    }
    return true;
}

static int by_name(const void *a, const void *b) {
    return strcasecmp(((const cw_key *)a)->name, ((const cw_key *)b)->name);
}

static void imply_units_of(const cw_key *key, cw_section *units, cw_arena *arena) {
    cw_words names = key ? cw_split(arena, key->value, ",") : (cw_words){0};
    for (size_t i = 0; i < names.count && units->keys.count <= CW_MAX_UNITS; i++) {
        const char *name = cw_trim(cw_strndup(arena, names.at[i], strcspn(names.at[i], "*@")));
        if (*name && strcasecmp(name, "none") != 0 && !cw_section_key(units, name)) {
            *CW_PUSH(arena, units->keys) = (cw_key){name, "1", key->where};
        }
    }
}

const cw_section *cw_timing_imply_units(const cw_ini *ini, cw_arena *arena) {
    cw_section *units = CW_NEW(arena, cw_section, 1);
    for (size_t i = 0; i < ini->count; i++) {
        imply_units_of(cw_section_key(&ini->at[i], "uses"), units, arena);
        imply_units_of(cw_section_key(&ini->at[i], "units"), units, arena);
    }
    if (units->keys.count) { /* the order of sections must not matter */
        qsort(units->keys.at, units->keys.count, sizeof *units->keys.at, by_name);
    }
    return units;
}

bool cw_timing_read_units(cw_timing *timing, const cw_section *section, cw_arena *arena,
                          cw_error *error) {
    reader in = {.timing = timing, .arena = arena, .error = error};
    bool good = add_units(&in, section, false) && add_units(&in, section, true);
    for (size_t i = 0; good && i < timing->units.count; i++) {
        good = gather_members(&in, i);
    }
    return good;
}
