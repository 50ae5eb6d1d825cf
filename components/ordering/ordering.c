/* Opens an ordering, whether table or plug-in, and describes operations to it. */
#include "table.h"

#include <corewire/model.h>

#include <string.h>
#include <strings.h>

static bool sort_rules(cw_ordering *ordering, cw_where where, cw_error *error) {
    if (ordering->hooks.rule_count > CW_MAX_RULES || !ordering->hooks.describe) {
        return cw_fail(error, where, "the ordering '%s' needs a describe hook and at most %d rules",
                       ordering->name, CW_MAX_RULES);
    }
    for (size_t i = 0; i < ordering->hooks.rule_count; i++) {
        cw_rule_kind kind = ordering->hooks.rules[i].kind;
        ordering->always |= kind == CW_RULE_ORDER || kind == CW_RULE_ADDRESS ? CW_BIT(i) : 0;
        ordering->until_address |= kind == CW_RULE_ADDRESS ? CW_BIT(i) : 0;
        ordering->no_forward |= kind == CW_RULE_NO_FORWARD ? CW_BIT(i) : 0;
        ordering->late_forward |= kind == CW_RULE_LATE_FORWARD ? CW_BIT(i) : 0;
    }
    return true;
}

static bool is_ordering(const cw_type *type) { return type && cw_is_kind(type, "ordering"); }

/* The first ordering that a shared object declares. */
static const cw_type *load_plugin(cw_registry *registry, const char *path, cw_where where,
                                  cw_error *error) {
    const cw_plugin *plugin = cw_registry_load(registry, path, where, error);
    for (size_t i = 0; plugin && plugin->types[i]; i++) {
        if (is_ordering(plugin->types[i])) {
            return plugin->types[i];
        }
    }
    if (plugin) {
        cw_fail(error, where, "'%s' declares no ordering; use CW_ORDERING_TYPE in it", path);
    }
    return NULL;
}

static bool make_on_defaults(cw_ordering *ordering, const cw_type *type, cw_arena *arena,
                             cw_error *error) {
    cw_component *state = cw_alloc(arena, 1, type->size);
    *state = (cw_component){.arena = arena, .type = type, .name = type->name, .error = error};
    ordering->hooks = *(const cw_ordering_hooks *)type->hooks;
    ordering->state = state;
    return cw_params_read(type->params, type->param_count, state, NULL, false, arena, error) &&
           (!type->init || type->init(state));
}

bool cw_ordering_open(cw_ordering *ordering, cw_registry *registry, const char *name,
                      cw_where where, cw_arena *arena, cw_error *error) {
    *ordering = (cw_ordering){.name = cw_strdup(arena, name)};
    const cw_type *type = cw_registry_find(registry, name);
    const char *suffix = strrchr(name, '.');
    if (suffix && strcmp(suffix, ".so") == 0) {
        type = load_plugin(registry, cw_path_beside(arena, where.file, name), where, error);
        if (!type) {
            return false;
        }
    }
    return (is_ordering(type)
                ? make_on_defaults(ordering, type, arena, error)
                : cw_order_table_read(ordering, registry, name, where, arena, error)) &&
           sort_rules(ordering, where, error);
}

/* Whether the design has a section or the registry a type of that name, which is an ordering. */
static bool names_policy(const cw_design *design, const char *name) {
    for (size_t i = 0; i < design->parts.count; i++) {
        const cw_part *part = &design->parts.at[i];
        if (is_ordering(part->type) && strcasecmp(part->section->name, name) == 0) {
            return true;
        }
    }
    return is_ordering(cw_registry_find(design->registry, name));
}

bool cw_ordering_for(cw_ordering *ordering, cw_component *host, const char *key, const char *name) {
    const cw_design *design = cw_model_design(host->model);
    cw_where where = cw_key_where(host, key);
    if (!names_policy(design, name)) {
        return cw_ordering_open(ordering, design->registry, name, where, host->arena,
                                host->error) ||
               cw_abandon(host);
    }
    cw_policy policy = {0};
    if (!cw_policy_make(host, key, "ordering", name, &policy)) {
        return false;
    }
    *ordering = (cw_ordering){
        .name = name, .hooks = *(const cw_ordering_hooks *)policy.hooks, .state = policy.state};
    return sort_rules(ordering, where, host->error) || cw_abandon(host);
}

const char *cw_ordering_default(const char *isa) {
    /* No table is the model of POWER or MIPS, but both are weak. */
    if (strncmp(isa, "riscv", 5) == 0 || strncmp(isa, "powerpc", 7) == 0 ||
        strncmp(isa, "mips", 4) == 0) {
        return "rvwmo";
    }
    return strncmp(isa, "aarch64", 7) == 0 || strncmp(isa, "arm", 3) == 0 ? "armv8" : "tso";
}

bool cw_order_describe(const cw_ordering *ordering, unsigned tags, const char *fence,
                       cw_order_op *op) {
    *op = (cw_order_op){.tags = tags};
    bool known = ordering->hooks.describe(ordering->state, fence, op);
    if (!known) {
        *op = (cw_order_op){.tags = tags};
        ordering->hooks.describe(ordering->state, "full", op);
    }
    op->leads &= ~ordering->dropped;
    op->follows &= ~ordering->dropped;
    op->enables &= ~ordering->dropped;
    return known;
}

static const struct {
    uint32_t flag;
    unsigned tag;
} meanings[] = {{CW_LOAD, CW_TAG_R},
                {CW_STORE, CW_TAG_W},
                {CW_ACQUIRE, CW_TAG_ACQ},
                {CW_RELEASE_ORDER, CW_TAG_REL},
                {CW_SEQUENTIAL, CW_TAG_SC},
                {CW_ATOMIC, CW_TAG_ATOMIC},
                {CW_NO_RETURN, CW_TAG_NORET},
                {CW_LOAD_BARRIER, CW_TAG_LOAD_BARRIER},
                {CW_STORE_BARRIER, CW_TAG_STORE_BARRIER}};

uint32_t cw_order_flags(unsigned tags) {
    uint32_t flags = 0;
    for (size_t i = 0; i < CW_COUNT(meanings); i++) {
        flags |= tags & meanings[i].tag ? meanings[i].flag : 0;
    }
    return flags;
}

unsigned cw_order_tags(const cw_desc *desc) {
    unsigned tags = 0;
    for (size_t i = 0; i < CW_COUNT(meanings); i++) {
        tags |= desc->flags & meanings[i].flag ? meanings[i].tag : 0;
    }
    if (desc->branch != CW_NOT_BRANCH && desc->branch != CW_JUMP && desc->branch != CW_CALL) {
        tags |= CW_TAG_BRANCH;
    }
    return desc->fence ? tags & ~(unsigned)CW_TAG_ACCESS : tags;
}

unsigned cw_order_half(unsigned tags, unsigned half) {
    if (half == CW_TAG_R) {
        return tags & ~(unsigned)(CW_TAG_W | CW_TAG_REL);
    }
    /* The store of an acquire-release atomic orders everything younger, as its load does. */
    return tags & ~(unsigned)(CW_TAG_R | CW_TAG_NORET | (tags & CW_TAG_REL ? 0 : CW_TAG_ACQ));
}
