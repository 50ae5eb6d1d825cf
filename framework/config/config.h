/* What the files of the loader share. A design is made in this order: layers.c reads a core's
 * files, sections.c merges them, effects.c looks for keys that do nothing, design.c makes parts of
 * the sections, wires.c joins the parts and loops.c looks the result over. */
#ifndef FRAMEWORK_CONFIG_CONFIG_H
#define FRAMEWORK_CONFIG_CONFIG_H

#include <corewire/design.h>

#include <string.h>
#include <strings.h>

#pragma GCC visibility push(hidden)

enum {
    MAX_INCLUDE_DEPTH = 64,
    MAX_FILES = 4096, /* of one core */
    MAX_MODEL_DEPTH = 8,
    MAX_CORES = 1024,
    MAX_PARTS = 32768,
    MAX_WIRES = 1 << 18,
    MAX_POLICY_DEPTH = 8,
};

enum { NEAR_MISS = 2 }; /* letters by which a slip differs from what was meant */

static inline bool cw_same(const char *a, const char *b) { return strcasecmp(a, b) == 0; }
static inline bool cw_is_set(cw_where where) { return strncmp(where.file, "--set ", 6) == 0; }

/* Maps whose keys are names, in any case. */
static inline void **cw_name_put(cw_arena *arena, cw_map *map, const char *name) {
    return cw_map_put(arena, map, cw_lower(arena, name), strlen(name));
}
static inline void *cw_name_get(cw_arena *arena, const cw_map *map, const char *name) {
    return cw_map_get(map, cw_lower(arena, name), strlen(name));
}

/* Trims a section's name and leaves one space between its words, in place. */
char *cw_tidy_name(char *name);

/* One file or option. A sub-model's own files have lower numbers than anything around it. */
typedef struct layer {
    cw_ini ini;
    unsigned number;
    bool included; /* so other cores may share it */
} layer;

/* A section, merged over all layers. */
typedef struct entry {
    cw_section section;
    cw_map keys;         /* name -> position in section.keys, once there are many */
    cw_key type, plugin; /* `value` is NULL if not given */
    unsigned changed;    /* the last layer that gave it another type, or removed it */
    bool removed;
    size_t part;         /* in cw_design.parts, or SIZE_MAX */
    struct scope *model; /* if it is a sub-model */
} entry;

/* The top file or a sub-model. */
typedef struct scope {
    const char *name; /* "" or "cpu1" */
    const char *file;
    size_t core;
    unsigned depth, next_layer;
    CW_LIST(layer) layers;
    cw_map files; /* identity -> whether it is still being read */
    CW_LIST(entry *) entries;
    cw_map by_name;
} scope;

typedef struct loader {
    cw_design *design;
    cw_arena *arena;
    cw_error *error;
    cw_overrides overrides;
    CW_LIST(scope *) scopes;
    cw_map files; /* those in design->files */
} loader;

typedef enum section_role { COMPONENT, CORE, WIRES, TIMING, FORWARDED } section_role;

/* plugin.c. `plugin` is NULL if the object at `path` has no entry point. */
bool cw_plugin_check(const cw_plugin *plugin, const char *path, cw_where where, cw_error *error);

/* registry.c */
const cw_plugin *cw_registry_open(cw_registry *registry, const char *path, cw_where where,
                                  cw_error *error);

/* search.c. As cw_registry_resolve, in several folders; the list ends with NULL. */
char *cw_registry_search(const cw_registry *registry, cw_arena *arena, const char *const *folders,
                         const char *name, cw_where where, cw_error *error);

/* layers.c */
void cw_note_file(loader *load, const char *path);
bool cw_layers_read(loader *load, scope *into, const char *core, cw_where where);
bool cw_layers_override(loader *load, scope *top);
/* Gives a sub-model what the files around it say of it. */
bool cw_layers_forward(loader *load, const scope *from, const entry *section, scope *into);

/* sections.c */
section_role cw_section_role(const char *name);
bool cw_sections_merge(loader *load, scope *into);
entry *cw_entry_add(loader *load, scope *into, const char *name, cw_where where);
static inline const char *cw_entry_type(const entry *section) {
    return section->type.value ? section->type.value : section->section.name;
}

/* design.c. Whether it has a component of that kind. */
bool cw_scope_has(loader *load, const scope *within, const char *kind);

/* effects.c */
bool cw_effects_check(loader *load, const scope *within);

/* types.c */
/* The type of that name in `plugin`, or NULL. */
const cw_type *cw_plugin_type(const cw_plugin *plugin, const char *name);
const cw_plugin *cw_entry_plugin(loader *load, const cw_key *key);
const cw_type *cw_design_type(const cw_design *design, const char *name);
/* `kind` NULL offers all. */
void cw_offer_types(cw_nearest *nearest, const cw_design *design, const char *kind);
bool cw_plugins_load(loader *load, const scope *from);
const cw_type *cw_entry_resolve(loader *load, const scope *within, const entry *section);
bool cw_policies_check(loader *load);

/* One end of a wire. */
typedef struct end {
    size_t part;
    const cw_port *port;
} end;

typedef struct ends {
    CW_LIST(end) list;
    bool wild, star;
    cw_where removal; /* of the section that an inherited wire named, if it has a file */
} ends;

/* ends.c. The ports that `text` names in a key of [wires]; none if that wire is to be dropped. */
bool cw_ends_find(loader *load, const scope *within, const cw_key *key, const char *text,
                  bool input, ends *found);
const cw_port *cw_port_find(const cw_type *type, const char *name, bool input);

/* wires.c */
bool cw_wires_make(loader *load);

/* loops.c. `ranks` says of each wire how late it was given. */
bool cw_loops_check(loader *load, const uint64_t *ranks);

#pragma GCC visibility pop

#endif
