/* Refuses keys that are well formed, but could have no effect: a result would look like the one
 * that was asked for. An included file is passed over, as it may hold keys for other cores too. */
#include "config.h"

/* ---- Timing in a file that only joins cores ---- */

static bool joins_cores(loader *load, const scope *within) {
    bool any = false;
    for (size_t i = 0; i < within->entries.count; i++) {
        const scope *inner = within->entries.at[i]->model;
        any |= inner && cw_scope_has(load, inner, "source");
    }
    return any && !cw_scope_has(load, within, "source") && !cw_scope_has(load, within, "driver");
}

static bool check_joiner(loader *load, const cw_section *section) {
    section_role role = cw_section_role(section->name);
    for (size_t i = 0; (role == TIMING || role == CORE) && i < section->keys.count; i++) {
        const cw_key *key = &section->keys.at[i];
        if (!cw_same(key->name, "include") && !cw_same(key->name, "plugin")) {
            return cw_fail(load->error, key->where,
                           "'%s' in [%s] has no effect here, as each sub-model has its own; write "
                           "'*.%s' for all of them, or one's name for the '*'",
                           key->name, section->name, section->name);
        }
    }
    return true;
}

/* ---- A misspelt unit, which would be a new one that nothing uses ---- */

static bool mentions(loader *load, const char *value, const char *unit) {
    cw_words words =
        strcasestr(value, unit) ? cw_split(load->arena, value, ",*@: ") : (cw_words){0};
    for (size_t i = 0; i < words.count; i++) {
        if (cw_same(words.at[i], unit)) {
            return true;
        }
    }
    return false;
}

/* A use counts even if a later layer overrides it, as the points of a sweep do. */
static bool is_used(loader *load, const scope *within, const char *unit) {
    for (size_t i = 0; i < within->layers.count; i++) {
        const cw_ini *ini = &within->layers.at[i].ini;
        for (const cw_section *section = ini->at; section < ini->at + ini->count; section++) {
            for (size_t k = 0; k < section->keys.count; k++) {
                if (mentions(load, section->keys.at[k].value, unit)) {
                    return true;
                }
            }
        }
    }
    return false;
}

/* Of the units that earlier layers have. */
static cw_nearest nearest_unit(const scope *within, const layer *given, const char *name) {
    cw_nearest nearest = {.wrong = name};
    for (const layer *below = within->layers.at; below < given; below++) {
        const cw_section *units = cw_ini_section(&below->ini, "units");
        for (size_t i = 0; units && i < units->keys.count; i++) {
            cw_nearest_offer(&nearest, units->keys.at[i].name);
        }
    }
    return nearest;
}

static bool check_units(loader *load, const scope *within, const layer *given) {
    const cw_section *units = cw_ini_section(&given->ini, "units");
    bool for_base_table = cw_section_key(cw_ini_section(&given->ini, "core"), "timing");
    if (!units || for_base_table || cw_registry_ships(load->design->registry, units->where.file)) {
        return true;
    }
    for (const cw_key *key = units->keys.at; key < units->keys.at + units->keys.count; key++) {
        cw_nearest nearest = nearest_unit(within, given, key->name);
        bool near = nearest.distance <= CW_MIN(NEAR_MISS, strlen(key->name) / 2);
        bool slip = nearest.best && nearest.distance && (near || cw_is_set(key->where));
        if (slip && !is_used(load, within, key->name)) {
            return cw_fail(load->error, key->where,
                           "nothing uses the new unit '%s'; did you mean '%s'?", key->name,
                           nearest.best);
        }
    }
    return true;
}

static bool check_layer(loader *load, const scope *within, const layer *given, bool joins) {
    for (size_t i = 0; joins && i < given->ini.count; i++) {
        if (!check_joiner(load, &given->ini.at[i])) {
            return false;
        }
    }
    return check_units(load, within, given);
}

bool cw_effects_check(loader *load, const scope *within) {
    bool joins = joins_cores(load, within);
    for (size_t i = 0; i < within->layers.count; i++) {
        const layer *given = &within->layers.at[i];
        if (!given->included && !check_layer(load, within, given, joins)) {
            return false;
        }
    }
    return true;
}
