/* Merges the sections of a core's layers, key by key. */
#include "config.h"

section_role cw_section_role(const char *name) {
    size_t word = strcspn(name, " .");
    if (name[word] == '.') {
        return FORWARDED;
    }
    if (cw_same(name, "core")) {
        return CORE;
    }
    if (cw_same(name, "wires")) {
        return WIRES;
    }
    bool timing = cw_same(name, "units") || (word == 2 && strncasecmp(name, "op", word) == 0) ||
                  (word == 4 && strncasecmp(name, "kind", word) == 0);
    return timing ? TIMING : COMPONENT;
}

entry *cw_entry_add(loader *load, scope *into, const char *name, cw_where where) {
    void **known = cw_name_put(load->arena, &into->by_name, name);
    if (!*known) {
        entry *added = CW_NEW(load->arena, entry, 1);
        added->section = (cw_section){.name = name, .where = where};
        added->part = SIZE_MAX;
        *known = *CW_PUSH(load->arena, into->entries) = added;
    }
    return *known;
}

/* A key keeps the place of its first mention, since [units] is numbered in that order. */
static void put_key(loader *load, entry *into, cw_key key, size_t inherited) {
    enum { FEW = 16 };
    cw_section *section = &into->section;
    size_t at = 0;
    if (inherited <= FEW) {
        while (at < inherited && !cw_same(section->keys.at[at].name, key.name)) {
            at++;
        }
    } else {
        for (size_t i = into->keys.count; i < inherited; i++) {
            *cw_name_put(load->arena, &into->keys, section->keys.at[i].name) =
                cw_copy(load->arena, &i, sizeof i);
        }
        const size_t *known = cw_name_get(load->arena, &into->keys, key.name);
        at = known ? *known : inherited;
    }
    if (at < inherited) {
        key.name = section->keys.at[at].name;
        section->keys.at[at] = key;
    } else {
        *CW_PUSH(load->arena, section->keys) = key;
    }
}

/* The keys of options stay, so that their order on the command line does not matter. */
static void change_type(entry *section, const cw_key *type) {
    size_t kept = 0;
    for (size_t i = 0; i < section->section.keys.count; i++) {
        const cw_key *key = &section->section.keys.at[i];
        if (cw_is_set(key->where)) {
            section->section.keys.at[kept++] = *key;
        }
    }
    section->section.keys.count = kept;
    section->keys = (cw_map){0};
    section->changed = type->layer;
}

static void set_type(entry *section, cw_key type) {
    if (!cw_same(cw_entry_type(section), type.value)) {
        change_type(section, &type);
    }
    section->type = type;
    section->section.where = type.where;
}

/* A plug-in named without a `type` replaces the section's type, unless it holds that type, or only
 * policies for it to use. */
static bool infer_type(loader *load, entry *section) {
    const cw_plugin *plugin = cw_entry_plugin(load, &section->plugin);
    if (!plugin || cw_plugin_type(plugin, cw_entry_type(section))) {
        return plugin != NULL;
    }
    const cw_type *current = cw_registry_find(load->design->registry, cw_entry_type(section));
    cw_key type = section->plugin;
    type.value = NULL;
    for (const cw_type *const *offered = plugin->types; *offered; offered++) {
        if (current && !current->policy && (*offered)->policy) {
            continue;
        }
        if (type.value) {
            return cw_fail(load->error, type.where,
                           "the plug-in has several types; add type = %s, or another of them",
                           type.value);
        }
        type.value = (*offered)->name;
    }
    if (type.value) {
        set_type(section, type);
    }
    return true;
}

static bool remove_section(loader *load, scope *from, const cw_section *given, cw_key type) {
    if (!cw_name_get(load->arena, &from->by_name, given->name) && given->keys.count == 1 &&
        !cw_registry_find(load->design->registry, given->name)) {
        cw_nearest nearest = {.wrong = given->name};
        for (size_t i = 0; i < from->entries.count; i++) {
            cw_nearest_offer(&nearest, from->entries.at[i]->section.name);
        }
        return cw_fail_unknown(load->error, type.where, "section", &nearest);
    }
    entry *section = cw_entry_add(load, from, given->name, given->where);
    *section = (entry){.section = {.name = section->section.name, .where = type.where},
                       .changed = type.layer,
                       .removed = true,
                       .part = SIZE_MAX};
    return true;
}

static cw_key key_in_layer(const cw_key *key, unsigned number) {
    cw_key copy = key ? *key : (cw_key){0};
    copy.layer = number;
    return copy;
}

static bool merge(loader *load, scope *into, const cw_section *given, unsigned number) {
    section_role role = cw_section_role(given->name);
    if (role == WIRES || role == FORWARDED) {
        return true;
    }
    const cw_key *type = role == CORE ? NULL : cw_section_key(given, "type");
    const cw_key *plugin = role == TIMING ? NULL : cw_section_key(given, "plugin");
    if (type && cw_same(type->value, "none")) {
        return remove_section(load, into, given, key_in_layer(type, number));
    }
    entry *section = cw_entry_add(load, into, given->name, given->where);
    if (section->removed) {
        section->removed = false;
        section->section.where = given->where;
    }
    type = role == COMPONENT ? type : NULL;
    if (type) {
        set_type(section, key_in_layer(type, number));
    }
    if (plugin) {
        section->plugin = key_in_layer(*plugin->value ? plugin : NULL, number);
        if (*plugin->value && !type && role == COMPONENT && !infer_type(load, section)) {
            return false;
        }
    }
    size_t inherited = section->section.keys.count;
    for (size_t i = 0; i < given->keys.count; i++) {
        const cw_key *key = &given->keys.at[i];
        if (key != type && key != plugin) {
            put_key(load, section, key_in_layer(key, number), inherited);
        }
    }
    return true;
}

bool cw_sections_merge(loader *load, scope *into) {
    for (size_t i = 0; i < into->layers.count; i++) {
        const layer *next = &into->layers.at[i];
        for (size_t s = 0; s < next->ini.count; s++) {
            if (!merge(load, into, &next->ini.at[s], next->number)) {
                return false;
            }
        }
    }
    return true;
}
