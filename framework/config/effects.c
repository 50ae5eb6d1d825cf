/* Refuses keys that are well formed, but could have no effect: a result would look like the one
 * that was asked for. */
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
        if (!cw_same(key->name, "include") &&
            !cw_registry_ships(load->design->registry, key->where.file)) {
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

static bool is_used(loader *load, const scope *within, const char *unit) {
    for (size_t i = 0; i < within->entries.count; i++) {
        const cw_section *section = &within->entries.at[i]->section;
        for (size_t k = 0; k < section->keys.count; k++) {
            if (mentions(load, section->keys.at[k].value, unit)) {
                return true;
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
    if (!units || cw_registry_ships(load->design->registry, units->where.file)) {
        return true;
    }
    for (const cw_key *key = units->keys.at; key < units->keys.at + units->keys.count; key++) {
        cw_nearest nearest = nearest_unit(within, given, key->name);
        bool slip = nearest.best && nearest.distance &&
                    (nearest.distance <= NEAR_MISS || cw_is_set(key->where));
        if (slip && !is_used(load, within, key->name)) {
            return cw_fail(load->error, key->where,
                           "nothing uses the new unit '%s'; did you mean '%s'?", key->name,
                           nearest.best);
        }
    }
    return true;
}

bool cw_effects_check(loader *load, const scope *within) {
    bool joins = joins_cores(load, within);
    bool good = true;
    for (size_t i = 0; good && joins && i < within->entries.count; i++) {
        good = check_joiner(load, &within->entries.at[i]->section);
    }
    for (size_t i = 0; good && i < within->layers.count; i++) {
        good = check_units(load, within, &within->layers.at[i]);
    }
    return good;
}
