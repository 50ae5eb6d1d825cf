/* Ordering rules as an INI table: each pair OLDER>YOUNGER in it becomes one rule. */
#include "table.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { DEEPEST_INCLUDE = 16 };

/* One side of a pair: a fence by name, or else operations by their tags. */
typedef struct pattern {
    const char *fence;
    unsigned any, all, none;
} pattern;

typedef struct pair {
    pattern older, younger;
    const char *across; /* the fence that it belongs to, if any */
} pair;

typedef struct table {
    cw_section keys, fences; /* merged over the included files */
    pair pairs[CW_MAX_RULES];
    cw_rule rules[CW_MAX_RULES];
    size_t count;
    unsigned atomics, success_flag, select;

    const cw_registry *registry;
    cw_arena *arena;
    cw_error *error;
} table;

static const struct {
    const char *name;
    unsigned bit;
} tags[] = {{"R", CW_TAG_R},        {"W", CW_TAG_W},   {"acq", CW_TAG_ACQ},
            {"rel", CW_TAG_REL},    {"sc", CW_TAG_SC}, {"atomic", CW_TAG_ATOMIC},
            {"noret", CW_TAG_NORET}};

typedef struct rule_key {
    const char *name;
    cw_rule_kind kind;
    unsigned older; /* if not 0, the key lists only the younger sides, and these are the older */
} rule_key;

static const rule_key rule_keys[] = {{"order", CW_RULE_ORDER, 0},
                                     {"after_branch", CW_RULE_ORDER, CW_TAG_BRANCH},
                                     {"after_address", CW_RULE_ADDRESS, CW_TAG_ACCESS},
                                     {"no_forwarding", CW_RULE_NO_FORWARD, 0},
                                     {"late_forwarding", CW_RULE_LATE_FORWARD, 0}};

static const cw_param settings[] = {
    CW_CHOICE(table, atomics, .choices = "fused|split",
              .help = "whether an atomic is one step, or a load and a paired store"),
    CW_CHOICE(table, success_flag, .choices = "dependent|free",
              .help = "whether a store-conditional's flag waits for its store"),
    CW_CHOICE(table, select, .choices = "data|pick",
              .help = "whether a conditional select waits for all its inputs"),
};

static bool matches(const pattern *side, unsigned op_tags, const char *fence) {
    if (side->fence) {
        return fence && strcasecmp(fence, side->fence) == 0;
    }
    return (op_tags & side->any) && (op_tags & side->all) == side->all && !(op_tags & side->none);
}

static bool describe(const void *self, const char *fence, cw_order_op *op) {
    const table *t = self;
    for (size_t i = 0; i < t->count; i++) {
        const pair *rule = &t->pairs[i];
        op->leads |= matches(&rule->older, op->tags, fence) ? CW_BIT(i) : 0;
        op->follows |= matches(&rule->younger, op->tags, fence) ? CW_BIT(i) : 0;
        if (fence && rule->across && strcasecmp(fence, rule->across) == 0) {
            op->enables |= CW_BIT(i);
        }
    }
    return !fence || cw_section_key(&t->fences, fence);
}

/* ---- Pairs ---- */

static bool read_term(table *t, const cw_key *key, char *term, pattern *side) {
    bool negated = *term == '!';
    cw_nearest nearest = {.wrong = cw_trim(term + negated)};
    if (!negated && strcmp(nearest.wrong, "*") == 0) {
        return true;
    }
    if (!*nearest.wrong) {
        return cw_fail(t->error, key->where,
                       "a tag is missing in '%s'; write pairs such as R>W, "
                       "acq>* or R&!noret>W",
                       key->value);
    }
    for (size_t i = 0; i < CW_COUNT(tags); i++) {
        if (strcasecmp(nearest.wrong, tags[i].name) == 0) {
            *(negated ? &side->none : &side->all) |= tags[i].bit;
            return true;
        }
        cw_nearest_offer(&nearest, tags[i].name);
    }
    cw_fail_unknown(t->error, key->where, "tag", &nearest);
    return cw_fail_more(t->error, " The tags are R, W, acq, rel, sc, atomic, noret and *");
}

static bool read_pattern(table *t, const cw_key *key, const char *text, pattern *side) {
    char *rest = cw_trim(cw_strdup(t->arena, text));
    if (cw_section_key(&t->fences, rest)) {
        side->fence = rest;
        return true;
    }
    side->any = CW_TAG_ACCESS;
    while (rest) {
        if (!read_term(t, key, cw_trim(strsep(&rest, "&")), side)) {
            return false;
        }
    }
    return (!(side->all & side->none) && (side->any & ~side->none)) ||
           cw_fail(t->error, key->where, "'%s' matches no operation; drop one of its tags", text);
}

static char *without_spaces(cw_arena *arena, const char *text) {
    char *copy = cw_strdup(arena, text);
    char *to = copy;
    for (; *text; text++) {
        if (!isspace((unsigned char)*text)) {
            *to++ = *text;
        }
    }
    *to = '\0';
    return copy;
}

static bool read_sides(table *t, const cw_key *key, const rule_key *form, const char *text,
                       pair *rule) {
    const char *arrow = strchr(text, '>');
    if (form->older) {
        rule->older.any = form->older;
        return arrow ? cw_fail(t->error, key->where,
                               "'%s' is a pair; %s lists only what waits, "
                               "such as W",
                               text, key->name)
                     : read_pattern(t, key, text, &rule->younger);
    }
    if (!arrow || strchr(arrow + 1, '>')) {
        return cw_fail(t->error, key->where,
                       "'%s' is not a pair; write OLDER>YOUNGER, such as W>R, "
                       "with commas between pairs, or none",
                       text);
    }
    if (!read_pattern(t, key, cw_strndup(t->arena, text, (size_t)(arrow - text)), &rule->older) ||
        !read_pattern(t, key, arrow + 1, &rule->younger)) {
        return false;
    }
    bool forwarding = form->kind == CW_RULE_NO_FORWARD || form->kind == CW_RULE_LATE_FORWARD;
    if (forwarding &&
        !(matches(&rule->older, rule->older.all | CW_TAG_W, NULL) &&
          matches(&rule->younger, (rule->younger.all & ~(unsigned)CW_TAG_W) | CW_TAG_R, NULL))) {
        return cw_fail(t->error, key->where,
                       "'%s' does not go from a store to a load; write "
                       "STORE>LOAD, such as atomic>R",
                       text);
    }
    return true;
}

static bool read_rules(table *t, const cw_key *key, const rule_key *form) {
    if (strcasecmp(key->value, "none") == 0) {
        return true;
    }
    cw_words items = cw_split(t->arena, key->value, ",\n");
    for (size_t i = 0; i < items.count; i++) {
        if (t->count == CW_MAX_RULES) {
            return cw_fail(t->error, key->where,
                           "the table has more than the limit of %d pairs; "
                           "set unused fences to none",
                           CW_MAX_RULES);
        }
        pair *rule = &t->pairs[t->count];
        if (!read_sides(t, key, form, items.at[i], rule)) {
            return false;
        }
        rule->across = form->kind == CW_RULE_FENCE ? key->name : NULL;
        const char *name = cw_format(t->arena, "%s %s", cw_lower(t->arena, key->name),
                                     without_spaces(t->arena, items.at[i]));
        t->rules[t->count++] = (cw_rule){name, form->kind, key->where};
    }
    return true;
}

static bool read_key(table *t, const cw_key *key) {
    cw_nearest nearest = {.wrong = key->name};
    for (size_t i = 0; i < CW_COUNT(rule_keys); i++) {
        if (strcasecmp(key->name, rule_keys[i].name) == 0) {
            return read_rules(t, key, &rule_keys[i]);
        }
        cw_nearest_offer(&nearest, rule_keys[i].name);
    }
    for (size_t i = 0; i < CW_COUNT(settings); i++) {
        if (strcasecmp(key->name, settings[i].name) == 0) {
            return cw_param_set(&settings[i], t, key, t->arena, t->error);
        }
        cw_nearest_offer(&nearest, settings[i].name);
    }
    if (strcasecmp(key->name, "include") == 0) {
        return true;
    }
    cw_nearest_offer(&nearest, "include");
    if (cw_section_key(&t->fences, key->name)) {
        return cw_fail(t->error, key->where, "'%s' is a fence; put it under [fences]", key->name);
    }
    return cw_fail_unknown(t->error, key->where, "key", &nearest);
}

/* ---- Files ---- */

static void override(table *t, cw_section *merged, const cw_section *section) {
    for (size_t i = 0; i < section->keys.count; i++) {
        const cw_key *key = &section->keys.at[i];
        const cw_key *old = cw_section_key(merged, key->name);
        *(old ? &merged->keys.at[old - merged->keys.at] : CW_PUSH(t->arena, merged->keys)) = *key;
    }
}

static bool read_file(table *t, const char *name, cw_where where, unsigned depth) {
    if (depth > DEEPEST_INCLUDE) {
        return cw_fail(t->error, where, "includes go more than %d deep; does '%s' include itself?",
                       DEEPEST_INCLUDE, name);
    }
    const char *path =
        cw_registry_resolve(t->registry, t->arena, "ordering", name, where, t->error);
    cw_ini ini = {0};
    if (!path || !cw_ini_read(&ini, t->arena, path, where, t->error)) {
        return false;
    }
    const cw_section *rules = cw_ini_section(&ini, "rules");
    const cw_section *fences = cw_ini_section(&ini, "fences");
    for (const cw_section *section = ini.at; section < ini.at + ini.count; section++) {
        if (section != rules && section != fences) {
            return cw_fail(t->error, section->where,
                           "unknown section [%s]; a rule table has "
                           "[rules] and [fences]",
                           section->name);
        }
    }
    if (!rules) {
        return cw_fail(t->error, (cw_where){path, 1}, "there is no [rules] section; add one");
    }
    const cw_key *include = cw_section_key(rules, "include");
    if (include && !read_file(t, include->value, include->where, depth + 1)) {
        return false;
    }
    override(t, &t->keys, rules);
    if (fences) {
        override(t, &t->fences, fences);
    }
    return true;
}

/* A misspelt fence would silently leave the real one as it was, so new ones carry a prefix. */
static bool read_fence(table *t, const cw_key *key, size_t standard_count) {
    static const rule_key form = {"fence", CW_RULE_FENCE, 0};
    if ((size_t)(key - t->fences.keys.at) < standard_count ||
        strncasecmp(key->name, "my.", 3) == 0) {
        return read_rules(t, key, &form);
    }
    cw_nearest nearest = {.wrong = key->name};
    for (size_t i = 0; i < standard_count; i++) {
        cw_nearest_offer(&nearest, t->fences.keys.at[i].name);
    }
    cw_fail_unknown(t->error, key->where, "fence", &nearest);
    return cw_fail_more(t->error, " A fence of your own is called my.NAME");
}

bool cw_order_table_read(cw_ordering *ordering, const cw_registry *registry, const char *name,
                         cw_where where, cw_arena *arena, cw_error *error) {
    table *t = CW_NEW(arena, table, 1);
    *t = (table){.registry = registry, .arena = arena, .error = error};
    /* The standard fences lie beneath every table, so that it can run any instruction set. */
    bool good = read_file(t, cw_registry_path(registry, arena, "configs/parts/fences.ini"),
                          (cw_where){0}, 0);
    size_t standard_count = t->fences.keys.count;
    good = good && read_file(t, name, where, 0);
    for (size_t i = 0; good && i < t->keys.keys.count; i++) {
        good = read_key(t, &t->keys.keys.at[i]);
    }
    for (size_t i = 0; good && i < t->fences.keys.count; i++) {
        good = read_fence(t, &t->fences.keys.at[i], standard_count);
    }
    ordering->state = t;
    ordering->hooks = (cw_ordering_hooks){.rules = t->rules,
                                          .rule_count = t->count,
                                          .split_atomics = t->atomics,
                                          .flag_depends = !t->success_flag,
                                          .pick = t->select,
                                          .describe = describe};
    return good;
}
