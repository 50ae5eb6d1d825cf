/* From names to types: those of sections, of plug-ins and of policies. */
#include "config.h"

#include <corewire/kinds.h>

#include <stdlib.h>

const cw_type *cw_plugin_type(const cw_plugin *plugin, const char *name) {
    for (const cw_type *const *type = plugin->types; *type; type++) {
        if (cw_same((*type)->name, name)) {
            return *type;
        }
    }
    return NULL;
}

static const cw_type *plugged_type(const cw_design *design, const char *name) {
    for (size_t i = 0; i < design->plugged.count; i++) {
        if (cw_same(design->plugged.at[i]->name, name)) {
            return design->plugged.at[i];
        }
    }
    return NULL;
}

const cw_type *cw_design_type(const cw_design *design, const char *name) {
    const cw_type *type = plugged_type(design, name);
    return type ? type : cw_registry_find(design->registry, name);
}

void cw_offer_types(cw_nearest *nearest, const cw_design *design, const char *kind) {
    size_t count = 0;
    const cw_type *const *types = cw_registry_types(design->registry, &count);
    for (size_t i = 0; i < count; i++) {
        if (!kind || cw_is_kind(types[i], kind)) {
            cw_nearest_offer(nearest, types[i]->name);
        }
    }
}

const cw_plugin *cw_entry_plugin(loader *load, const cw_key *key) {
    const char *path = cw_path_beside(load->arena, key->where.file, key->value);
    return cw_registry_open(load->design->registry, path, key->where, load->error);
}

bool cw_plugins_load(loader *load, const scope *from) {
    for (size_t i = 0; i < from->entries.count; i++) {
        const cw_key *key = &from->entries.at[i]->plugin;
        if (!key->value) {
            continue;
        }
        const cw_plugin *plugin = cw_entry_plugin(load, key);
        if (!plugin) {
            return false;
        }
        cw_note_file(load, cw_path_beside(load->arena, key->where.file, key->value));
        for (const cw_type *const *type = plugin->types; *type; type++) {
            const cw_type *known = plugged_type(load->design, (*type)->name);
            if (known && known != *type) {
                return cw_fail(load->error, key->where,
                               "two plug-ins both have a type '%s'; rename one", known->name);
            }
            if (!known) {
                *CW_PUSH(load->arena, load->design->plugged) = *type;
            }
        }
    }
    return true;
}

/* Offers the sections of the sub-models, and returns the one that has the nearest. */
static const entry *offer_inner_sections(cw_nearest *nearest, const scope *within) {
    const entry *owner = NULL;
    for (size_t i = 0; i < within->entries.count; i++) {
        const scope *inner = within->entries.at[i]->model;
        const char *before = nearest->best;
        for (size_t e = 0; inner && e < inner->entries.count; e++) {
            cw_nearest_offer(nearest, inner->entries.at[e]->section.name);
        }
        owner = nearest->best != before ? within->entries.at[i] : owner;
    }
    return owner;
}

static void fail_unknown_section(loader *load, const scope *within, const entry *section) {
    static const char *const fixed[] = {"core", "wires", "units"};
    const char *name = section->section.name;
    cw_nearest nearest = {.wrong = name};
    for (size_t i = 0; i < within->entries.count; i++) {
        const entry *other = within->entries.at[i];
        if (other != section && !other->removed) {
            cw_nearest_offer(&nearest, other->section.name);
        }
    }
    cw_nearest inner = nearest;
    const entry *owner = offer_inner_sections(&inner, within);
    if (owner && inner.distance <= NEAR_MISS && cw_nearest_guess(&inner)) {
        cw_fail(load->error, section->section.where,
                "unknown section '%s'; did you mean '%s.%s', or '*.%s' for every sub-model?", name,
                owner->section.name, inner.best, inner.best);
        return;
    }
    for (size_t i = 0; i < CW_COUNT(fixed); i++) {
        cw_nearest_offer(&nearest, fixed[i]);
    }
    if (cw_kind_find(name)) {
        cw_fail(load->error, section->section.where,
                "unknown section '%s'; did you mean 'kind %s'?", name, name);
        return;
    }
    const char *pattern = strchr(name, ' ');
    if (pattern) {
        cw_nearest_offer(&nearest, cw_format(load->arena, "op%s", pattern));
        cw_nearest_offer(&nearest, cw_format(load->arena, "kind%s", pattern));
    } else if (!cw_is_set(section->section.where) && !cw_design_type(load->design, name)) {
        cw_offer_types(&nearest, load->design, NULL);
    }
    if (!cw_nearest_guess(&nearest)) {
        cw_fail(load->error, section->section.where,
                "unknown section '%s'; `corewire graph` shows those that the core has or includes.",
                name);
    } else {
        cw_fail_unknown(load->error, section->section.where, "section", &nearest);
    }
    cw_fail_more(load->error, " A new component needs a `type`");
}

const cw_type *cw_entry_resolve(loader *load, const scope *within, const entry *section) {
    const cw_section *merged = &section->section;
    const cw_type *type = cw_design_type(load->design, cw_entry_type(section));
    if (!section->type.value) {
        /* --set scheduler.size=4 is meant for a scheduler that is there, not to make a new one. */
        bool stray = type && !type->policy && !cw_is_kind(type, "view") &&
                     cw_is_set(merged->where) && merged->keys.count;
        if (!type || stray) {
            fail_unknown_section(load, within, section);
            return NULL;
        }
    } else if (!type) {
        cw_nearest nearest = {.wrong = section->type.value};
        cw_offer_types(&nearest, load->design, NULL);
        cw_fail_unknown(load->error, section->type.where, "type", &nearest);
        cw_fail_more(load->error, " A type of your own needs `plugin = FILE.so`");
    }
    return type;
}

/* ---- Policies ---- */

static int compare_to_part(const void *name, const void *part) {
    return strcasecmp(name, ((const cw_part *)part)->name);
}

static const cw_part *policy_section(const cw_design *design, const char *kind, const char *name) {
    const cw_part *part = design->parts.count ? bsearch(name, design->parts.at, design->parts.count,
                                                        sizeof(cw_part), compare_to_part)
                                              : NULL;
    return part && part->type->policy && cw_is_kind(part->type, kind) ? part : NULL;
}

bool cw_design_policy(const cw_design *design, size_t core, const char *kind, const char *name,
                      cw_where where, cw_arena *arena, cw_part *part, cw_error *error) {
    const char *prefix = design->cores.at[core].name;
    const cw_part *found =
        *prefix ? policy_section(design, kind, cw_format(arena, "%s.%s", prefix, name)) : NULL;
    found = found ? found : policy_section(design, kind, name);
    if (found) {
        *part = *found;
        return true;
    }
    const cw_type *type = cw_design_type(design, name);
    if (!type || !cw_is_kind(type, kind)) {
        cw_nearest nearest = {.wrong = name};
        cw_offer_types(&nearest, design, kind);
        for (size_t i = 0; i < design->parts.count; i++) {
            if (cw_is_kind(design->parts.at[i].type, kind)) {
                cw_nearest_offer(&nearest, design->parts.at[i].section->name);
            }
        }
        cw_fail_unknown(error, where, kind, &nearest);
        return false;
    }
    void *state = cw_alloc(arena, 1, type->size);
    cw_section defaults = {.name = name, .where = where};
    *part = (cw_part){.name = type->name, .type = type, .core = core, .state = state};
    return cw_params_read(type->params, type->param_count, state, &defaults, false, arena, error);
}

static bool check_policies(loader *load, const cw_part *host, size_t core, cw_where where,
                           unsigned depth) {
    where = host->section ? host->section->where : where;
    for (size_t i = 0; i < host->type->param_count; i++) {
        const cw_param *param = &host->type->params[i];
        const cw_policy *policy = (const void *)((const char *)host->state + param->offset);
        if (param->type != CW_PARAM_POLICY || !policy->name) {
            continue;
        }
        const cw_key *key = cw_section_key(host->section, param->name);
        cw_where asked = key ? key->where : where;
        if (depth == MAX_POLICY_DEPTH) {
            return cw_fail(load->error, asked,
                           "policies nest more than %d deep; see that '%s' does not use itself",
                           MAX_POLICY_DEPTH, policy->name);
        }
        cw_part part;
        if (!cw_design_policy(load->design, core, param->kind, policy->name, asked, load->arena,
                              &part, load->error) ||
            !check_policies(load, &part, core, asked, depth + 1)) {
            return false;
        }
    }
    return true;
}

bool cw_policies_check(loader *load) {
    for (size_t i = 0; i < load->design->parts.count; i++) {
        const cw_part *part = &load->design->parts.at[i];
        if (!check_policies(load, part, part->core, part->section->where, 0)) {
            return false;
        }
    }
    return true;
}
