/* Loads a design: its cores, and a part for each of their sections. */
#include "config.h"

#include <limits.h>
#include <stdlib.h>

static const cw_param core_params[] = {
    CW_TEXT(cw_core_config, timing, .help = "the base table, such as llvm:znver3"),
    CW_TEXT(cw_core_config, triple, .help = "LLVM's name for the instruction set"),
    CW_TEXT(cw_core_config, mattr, .help = "LLVM's names for its extensions"),
    CW_PATH(cw_core_config, input, .help = "a file to run instead of the command's input"),
    CW_WORDS(cw_core_config, register_files, .help = "their sections, in the order of reports"),
    CW_UINT(cw_core_config, watchdog, .init = 1000000, .min = 1, .max = UINT_MAX,
            .help = "cycles without a retirement that stop the run"),
};

typedef struct core_keys {
    cw_core_config config;
    cw_words include;
} core_keys;

static bool read_core_keys(loader *load, cw_core_config *config) {
    cw_param params[CW_COUNT(core_params) + 1] = {CW_WORDS(core_keys, include, .help = "files")};
    memcpy(params + 1, core_params, sizeof core_params);
    core_keys keys = {.config = *config};
    if (!cw_params_read(params, CW_COUNT(params), &keys, config->section, false, load->arena,
                        load->error)) {
        return false;
    }
    *config = keys.config;
    if (load->overrides.triple) {
        config->triple = cw_strdup(load->arena, load->overrides.triple);
    }
    if (load->overrides.mattr) {
        config->mattr = cw_strdup(load->arena, load->overrides.mattr);
    }
    return true;
}

static bool add_core(loader *load, scope *from) {
    cw_where file = {from->file, 0};
    cw_core_config config = {.name = from->name,
                             .section = &cw_entry_add(load, from, "core", file)->section};
    cw_ini *all = CW_NEW(load->arena, cw_ini, 1);
    cw_ini timing = {0};
    for (size_t i = 0; i < from->entries.count; i++) {
        const entry *section = from->entries.at[i];
        if (section->removed) {
            continue;
        }
        *CW_PUSH(load->arena, *all) = section->section;
        if (cw_section_role(section->section.name) == TIMING) {
            *CW_PUSH(load->arena, timing) = section->section;
        }
    }
    if (!read_core_keys(load, &config) ||
        !(config.tables = cw_timing_read(all, load->arena, load->error))) {
        return false;
    }
    *CW_PUSH(load->arena, load->design->cores) = config;
    *CW_PUSH(load->arena, load->design->timing) = timing;
    return true;
}

/* ---- Sub-models ---- */

static const char *full_name(loader *load, const scope *within, const char *name) {
    return *within->name ? cw_format(load->arena, "%s.%s", within->name, name) : name;
}

static int compare_entries(const void *a, const void *b) {
    return strcasecmp((*(entry *const *)a)->section.name, (*(entry *const *)b)->section.name);
}

static bool is_component(const entry *section) {
    return !section->removed && !section->model &&
           cw_section_role(section->section.name) == COMPONENT;
}

/* Every [cpu1.rob] needs its [cpu1]. */
static bool check_forwarded(loader *load, const scope *within, const layer *given) {
    for (size_t i = 0; i < given->ini.count; i++) {
        const cw_section *section = &given->ini.at[i];
        if (cw_section_role(section->name) != FORWARDED) {
            continue;
        }
        const char *name = cw_strndup(load->arena, section->name, strcspn(section->name, "."));
        const entry *owner = cw_name_get(load->arena, &within->by_name, name);
        if (owner && (owner->model || owner->changed >= given->number)) {
            continue;
        }
        cw_nearest nearest = {.wrong = name};
        for (size_t e = 0; e < within->entries.count; e++) {
            if (within->entries.at[e]->model) {
                cw_nearest_offer(&nearest, within->entries.at[e]->section.name);
            }
        }
        if (!nearest.best || !cw_same(name, "*")) {
            return cw_fail_unknown(load->error, section->where, "sub-model", &nearest);
        }
    }
    return true;
}

static bool add_scope(loader *load, scope *added);

static bool add_sub_model(loader *load, const scope *outer, entry *section, const cw_key *model) {
    if (outer->depth == MAX_MODEL_DEPTH || load->scopes.count > MAX_CORES) {
        return cw_fail(load->error, model->where,
                       "a design may have at most %d sub-models, nested %d deep; see that '%s' is "
                       "not a model of itself",
                       MAX_CORES, MAX_MODEL_DEPTH, model->value);
    }
    scope *inner = section->model = CW_NEW(load->arena, scope, 1);
    inner->name = full_name(load, outer, section->section.name);
    inner->depth = outer->depth + 1;
    return cw_layers_read(load, inner, model->value, model->where) &&
           cw_layers_forward(load, outer, section, inner) && add_scope(load, inner);
}

static bool add_scope(loader *load, scope *added) {
    added->core = load->scopes.count;
    *CW_PUSH(load->arena, load->scopes) = added;
    if (!cw_sections_merge(load, added) || !cw_plugins_load(load, added) ||
        !add_core(load, added)) {
        return false;
    }
    qsort(added->entries.at, added->entries.count, sizeof(entry *), compare_entries);
    for (size_t i = 0; i < added->entries.count; i++) {
        entry *section = added->entries.at[i];
        const cw_key *model = cw_section_key(&section->section, "model");
        if (model && is_component(section) && !section->type.value &&
            !add_sub_model(load, added, section, model)) {
            return false;
        }
    }
    for (size_t i = 0; i < added->layers.count; i++) {
        if (!check_forwarded(load, added, &added->layers.at[i])) {
            return false;
        }
    }
    return cw_effects_check(load, added);
}

/* ---- Views ---- */

bool cw_scope_has(loader *load, const scope *within, const char *kind) {
    for (size_t i = 0; i < within->entries.count; i++) {
        const entry *section = within->entries.at[i];
        const cw_type *type =
            is_component(section) ? cw_design_type(load->design, cw_entry_type(section)) : NULL;
        if (type && (cw_same(type->name, kind) || cw_is_kind(type, kind))) {
            return true;
        }
    }
    return false;
}

static bool add_view(loader *load, scope *into, const char *asked) {
    cw_where where = {cw_format(load->arena, "--view %s", asked), 0};
    char *name = cw_lower(load->arena, asked);
    const entry *known = cw_name_get(load->arena, &into->by_name, name);
    for (char *dash = name; !known && (dash = strchr(dash, '-'));) {
        *dash = '_';
    }
    const cw_type *type = cw_design_type(load->design, known ? cw_entry_type(known) : name);
    if (!type || !(cw_is_kind(type, "view") || type->report)) {
        cw_nearest nearest = {.wrong = asked};
        cw_offer_types(&nearest, load->design, "view");
        return cw_fail_unknown(load->error, where, "view", &nearest);
    }
    entry *section = cw_entry_add(load, into, name, where);
    section->removed &= cw_is_set(section->section.where);
    return true;
}

static bool add_views(loader *load) {
    const cw_words *views = &load->overrides.views;
    bool any = false;
    for (size_t i = load->scopes.count; views->count && i-- > 0;) {
        if (!cw_scope_has(load, load->scopes.at[i], "source") && (i > 0 || any)) {
            continue;
        }
        any = true;
        for (size_t v = 0; v < views->count; v++) {
            if (!add_view(load, load->scopes.at[i], views->at[v])) {
                return false;
            }
        }
    }
    return true;
}

/* ---- Parts ---- */

typedef struct owned_part {
    cw_part part;
    entry *owner;
} owned_part;

static int compare_parts(const void *a, const void *b) {
    return strcasecmp(((const cw_part *)a)->name, ((const cw_part *)b)->name);
}

static bool make_part(loader *load, const scope *within, entry *section, cw_part *part) {
    const cw_type *type = cw_entry_resolve(load, within, section);
    if (!type) {
        return false;
    }
    void *state = cw_alloc(load->arena, 1, type->size);
    *part = (cw_part){full_name(load, within, section->section.name), type, &section->section,
                      within->core, state};
    return cw_params_read(type->params, type->param_count, state, part->section, type->open_keys,
                          load->arena, load->error);
}

static bool add_parts(loader *load) {
    CW_LIST(owned_part) parts = {0};
    for (size_t i = 0; i < load->scopes.count; i++) {
        const scope *within = load->scopes.at[i];
        for (size_t e = 0; e < within->entries.count; e++) {
            entry *section = within->entries.at[e];
            if (!is_component(section)) {
                continue;
            }
            if (parts.count == MAX_PARTS) {
                return cw_fail(load->error, section->section.where,
                               "a design may have at most %d components", MAX_PARTS);
            }
            owned_part *added = CW_PUSH(load->arena, parts);
            added->owner = section;
            if (!make_part(load, within, section, &added->part)) {
                return false;
            }
        }
    }
    if (parts.count) {
        qsort(parts.at, parts.count, sizeof(owned_part), compare_parts);
    }
    for (size_t i = 0; i < parts.count; i++) {
        *CW_PUSH(load->arena, load->design->parts) = parts.at[i].part;
        parts.at[i].owner->part = i;
    }
    return true;
}

cw_design *cw_design_load(cw_registry *registry, const char *core, const cw_overrides *overrides,
                          cw_error *error) {
    cw_arena *arena = cw_arena_new();
    cw_design *design = CW_NEW(arena, cw_design, 1);
    *design = (cw_design){.registry = registry, .arena = arena, .name = cw_strdup(arena, core)};
    loader load = {.design = design, .arena = arena, .error = error};
    if (overrides) {
        load.overrides = *overrides;
    }
    scope top = {.name = ""};
    if (cw_layers_read(&load, &top, core, (cw_where){0}) && cw_layers_override(&load, &top) &&
        add_scope(&load, &top) && add_views(&load) && add_parts(&load) &&
        cw_policies_check(&load) && cw_wires_make(&load)) {
        return design;
    }
    cw_arena_free(arena);
    return NULL;
}

void cw_design_free(cw_design *design) {
    if (design) {
        cw_arena_free(design->arena);
    }
}
