/* From INI text to a design: checked, wired, constant, and good for any number of runs. */
#ifndef COREWIRE_DESIGN_H
#define COREWIRE_DESIGN_H

#include <corewire/core.h>

CW_BEGIN_DECLS

/* ---- The registry: known types, and where shipped files lie ---- */

typedef struct cw_registry cw_registry;

static inline bool cw_is_kind(const cw_type *type, const char *kind) {
    return type->kind && __builtin_strcasecmp(type->kind, kind) == 0;
}

/* `types` ends with NULL. `home` is a folder with configs/ and modules/ in it; NULL finds the one
 * of the running program or library, built or installed. */
cw_registry *cw_registry_new(const cw_type *const *types, const char *home);
void cw_registry_free(cw_registry *registry); /* after its designs; accepts NULL */
void cw_registry_add(cw_registry *registry, const cw_type *type);
/* Adds the types of a shared object, which hide any of the same name. NULL on failure. */
const cw_plugin *cw_registry_load(cw_registry *registry, const char *plugin, cw_where where,
                                  cw_error *error);
const cw_type *const *cw_registry_types(const cw_registry *registry, size_t *count); /* by name */
const cw_type *cw_registry_find(const cw_registry *registry, const char *name);      /* or NULL */
/* The path of something shipped, such as "configs/isa/x86-64.ini" or "modules/llvm-x86.so". */
char *cw_registry_path(const cw_registry *registry, cw_arena *arena, const char *relative);
bool cw_registry_ships(const cw_registry *registry, const char *path);
/* `name` as a path from the folder of `where.file` if there is such a file, or else the shipped
 * configs/FOLDER/NAME[.ini]. NULL, with the nearest shipped name in the error, if neither. */
char *cw_registry_resolve(const cw_registry *registry, cw_arena *arena, const char *folder,
                          const char *name, cw_where where, cw_error *error);

/* A policy type of kind "importer" turns SCHEME:NAME into INI text, where SCHEME is its name. */
typedef struct cw_importer_hooks {
    bool (*import)(const cw_registry *registry, const char *name, const char *triple,
                   const char *mattr, cw_where where, FILE *out, cw_error *error);
} cw_importer_hooks;

bool cw_import(const cw_registry *registry, const char *name, const char *triple, const char *mattr,
               cw_where where, FILE *out, cw_error *error);

/* ---- Designs ---- */

/* Everything that the command line adds to a core. */
typedef struct cw_overrides {
    const char *triple, *mattr; /* as core.triple and core.mattr, and for an importer */
    const char *text;           /* INI text that overrides the file */
    cw_words views;             /* each adds the section of that name to every core with a source */
    cw_words sets;              /* "SECTION.KEY=VALUE", which override all the above in turn */
} cw_overrides;

typedef struct cw_part {
    const char *name; /* with its sub-model's prefix */
    const cw_type *type;
    const cw_section *section; /* merged, without `type` and `plugin` */
    size_t core;               /* in cw_design.cores */
    const void *state;         /* type->size bytes: zeros and the parameters */
} cw_part;

typedef struct cw_wire {
    size_t from, to; /* in cw_design.parts */
    const cw_port *output, *input;
    unsigned latency;
    cw_where where;
} cw_wire;

struct cw_design {
    cw_registry *registry;
    cw_arena *arena;
    const char *name;
    CW_LIST(cw_core_config) cores; /* the top file, then its sub-models by name */
    CW_LIST(cw_ini) timing;        /* of each core: its merged [units], [kind] and [op] sections */
    CW_LIST(cw_part) parts;        /* by name; sections of a policy type included */
    CW_LIST(cw_wire) wires;        /* by sender, output, receiver and input */
    cw_words files;                /* every INI file and plug-in that went into it */
    CW_LIST(const cw_type *) plugged; /* its plug-ins' types, which hide the registry's */
};

/* `core` is a path, the name of a shipped core, or SCHEME:NAME. `overrides` may be NULL. */
cw_design *cw_design_load(cw_registry *registry, const char *core, const cw_overrides *overrides,
                          cw_error *error);
void cw_design_free(cw_design *design); /* after its models and inputs; accepts NULL */

/* What `name` means as a policy of `kind` in that core: a section there or in the top file, or
 * else a type on its defaults, whose state goes in `arena`. */
bool cw_design_policy(const cw_design *design, size_t core, const char *kind, const char *name,
                      cw_where where, cw_arena *arena, cw_part *part, cw_error *error);
/* Makes and inits such a policy outside any model. Its owner calls type->destroy. */
bool cw_design_make_policy(const cw_design *design, size_t core, const char *kind, const char *name,
                           cw_where where, cw_arena *arena, cw_policy *policy, cw_error *error);

/* ---- Timing tables ---- */

typedef struct cw_timing cw_timing;

/* Reads [units], [kind ...] and [op ...] out of a core's merged sections. */
const cw_timing *cw_timing_read(const cw_ini *ini, cw_arena *arena, cw_error *error);
const cw_unit *cw_timing_units(const cw_timing *timing, size_t *count);
/* Fills in or overrides the timing of `desc`. False if it has none, or names what is not there. */
bool cw_timing_apply(const cw_timing *timing, cw_desc *desc, cw_arena *arena, cw_error *error);
/* The `operands` key of the [op] section that defines `mnemonic`, or NULL. */
const cw_key *cw_timing_operands(const cw_timing *timing, const char *mnemonic);

typedef struct cw_op_pattern {
    const char *text; /* as written */
    cw_where where;
} cw_op_pattern;

/* The patterns of the [op] sections, but for those that define instructions with `operands`. */
const cw_op_pattern *cw_timing_patterns(const cw_timing *timing, size_t *count);
/* A [kind] key from the command line that a base table would leave without effect, or NULL. */
const cw_key *cw_timing_kind_option(const cw_timing *timing);

CW_END_DECLS
#endif
