/* Reads and checks the [op] and [kind] sections. */
#include "timing.h"

#include <corewire/kinds.h>

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

const char *const cw_kinds[CW_KIND_COUNT] = {
    "nop",     "move",       "int_alu", "int_mul", "int_div",     "branch", "load",   "store",
    "atomic",  "fence",      "system",  "fp_move", "fp_add",      "fp_mul", "fp_fma", "fp_div",
    "fp_sqrt", "fp_convert", "vec_alu", "vec_mul", "vec_shuffle", "crypto"};

const char *cw_kind_find(const char *name) {
    for (size_t i = 0; i < CW_KIND_COUNT; i++) {
        if (tolower((unsigned char)name[0]) == cw_kinds[i][0] &&
            strcasecmp(name, cw_kinds[i]) == 0) {
            return cw_kinds[i];
        }
    }
    return NULL;
}

#define NUMBER(key, least, most) CW_PARAM(key, UINT, setting, number, .min = (least), .max = (most))
#define SWITCH(key) CW_PARAM(key, BOOL, setting, yes, .max = 1)
#define TEXT(key) CW_PARAM(key, TEXT, setting, text, .required = false)

static const cw_param params[TIMING_KEYS] = {
    [KEY_LATENCY] = NUMBER("latency", 0, CW_MAX_LATENCY),
    [KEY_LOAD_LATENCY] = NUMBER("load_latency", 0, CW_MAX_LATENCY),
    [KEY_UOPS] = NUMBER("uops", 0, UINT16_MAX),
    [KEY_ROB_SLOTS] = NUMBER("rob_slots", 1, UINT16_MAX),
    [KEY_SCHEDULER_SLOTS] = NUMBER("scheduler_slots", 1, UINT16_MAX),
    [KEY_BEGIN_GROUP] = SWITCH("begin_group"),
    [KEY_END_GROUP] = SWITCH("end_group"),
    [KEY_RETIRE_EARLY] = SWITCH("retire_early"),
    [KEY_LOAD_BARRIER] = SWITCH("load_barrier"),
    [KEY_STORE_BARRIER] = SWITCH("store_barrier"),
    [KEY_MOVE] = SWITCH("move"),
    [KEY_ZERO_IDIOM] = SWITCH("zero_idiom"),
    [KEY_READ_ADVANCE] = TEXT("read_advance"),
    [KEY_USES] = TEXT("uses"),
    [KEY_KIND] = TEXT("kind"),
    [KEY_OPERANDS] = TEXT("operands"),
};

typedef struct reader {
    cw_timing *timing;
    cw_arena *arena;
    cw_error *error;
    CW_LIST(rule *) kind_rules;
    CW_LIST(const setting *) kinds_named; /* the `kind` keys */
} reader;

/* Cuts "MARK NUMBER" off the end of `text`, if it has the mark. */
static bool cut_number(char *text, char mark, uint64_t *number) {
    char *at = strchr(text, mark);
    if (!at) {
        return true;
    }
    *at = '\0';
    return cw_parse_uint(cw_trim(at + 1), number);
}

static bool read_use(reader *in, setting *set, const char *word) {
    cw_where where = set->key->where;
    char *name = cw_strdup(in->arena, word);
    uint64_t cycles = 1;
    uint64_t start = 0;
    if (!cut_number(name, '@', &start) || !cut_number(name, '*', &cycles) || !cycles ||
        cycles > UINT16_MAX || start > UINT8_MAX) {
        return cw_fail(in->error, where,
                       "cannot read the use '%s'; write UNIT[*CYCLES][@START], with 1 to 65535 "
                       "cycles and a start of at most 255",
                       word);
    }
    int unit = cw_unit_find(in->timing->units.at, in->timing->units.count, cw_trim(name), where,
                            in->error);
    if (unit < 0) {
        return false;
    }
    for (size_t i = 0; i < set->uses.count; i++) {
        if (set->uses.at[i].unit == unit) {
            return cw_fail(in->error, where, "%s is used twice; write it once, as %s*CYCLES",
                           in->timing->units.at[unit].name, in->timing->units.at[unit].name);
        }
    }
    *CW_PUSH(in->arena, set->uses) =
        (cw_use){.unit = (uint8_t)unit, .cycles = (uint16_t)cycles, .start = (uint8_t)start};
    return true;
}

static bool read_uses(reader *in, setting *set) {
    cw_words words = cw_split(in->arena, set->key->value, ",");
    bool none = words.count == 1 && strcasecmp(words.at[0], "none") == 0;
    for (size_t i = 0; i < words.count && !none; i++) {
        if (!read_use(in, set, words.at[i])) {
            return false;
        }
    }
    return true;
}

static bool read_advance(reader *in, setting *set) {
    const char *value = set->key->value;
    bool negative = value[0] == '-';
    uint64_t cycles = 0;
    if (!cw_parse_uint(value + negative, &cycles) || cycles > INT16_MAX) {
        return cw_fail(in->error, set->key->where,
                       "read_advance is '%s'; give a whole number from -32767 to 32767", value);
    }
    set->advance.cycles = (int16_t)(negative ? -(int)cycles : (int)cycles);
    return true;
}

static bool read_key(reader *in, const cw_key *key, bool of_kind, setting *settings) {
    size_t known = of_kind ? KEY_KIND : TIMING_KEYS;
    size_t id = 0;
    while (id < known && strcasecmp(key->name, params[id].name) != 0) {
        id++;
    }
    if (id == known) {
        cw_nearest nearest = {.wrong = key->name};
        for (size_t i = 0; i < known; i++) {
            cw_nearest_offer(&nearest, params[i].name);
        }
        return cw_fail_unknown(in->error, key->where, "key", &nearest);
    }
    setting *set = &settings[id];
    in->timing->ops_use_kinds |= id == KEY_KIND || id == KEY_OPERANDS;
    if (of_kind && cw_is_option(key->where.file)) {
        in->timing->kind_option = key;
    }
    set->key = key;
    switch (id) {
    case KEY_USES:
        return read_uses(in, set);
    case KEY_READ_ADVANCE:
        return read_advance(in, set);
    case KEY_KIND:
        set->text = cw_lower(in->arena, key->value);
        *CW_PUSH(in->arena, in->kinds_named) = set;
        return true;
    case KEY_OPERANDS:
        return true;
    default:
        return cw_param_set(&params[id], set, key, in->arena, in->error);
    }
}

static rule *make_rule(cw_arena *arena, const char *pattern) {
    rule *made = CW_NEW(arena, rule, 1);
    made->pattern = pattern;
    made->prefix = strcspn(pattern, "*?[\\");
    for (const char *at = pattern; *at; at++) {
        if (!strchr("*?[", *at)) {
            made->literals++;
            continue;
        }
        made->wildcards += *at == '*' ? 2 : 1;
        const char *close = *at == '[' ? strchr(at, ']') : NULL;
        at = close ? close : at;
    }
    return made;
}

static void file_op_rule(reader *in, rule *added) {
    size_t length = strlen(added->pattern);
    if (added->prefix == length) {
        void **place = cw_map_put(in->arena, &in->timing->names, added->pattern, length);
        added->next = *place;
        *place = added;
    } else {
        rule **list = &in->timing->globs[added->prefix ? (unsigned char)added->pattern[0] : 0];
        added->next = *list;
        *list = added;
    }
    in->timing->has_ops = true;
}

/* Only these kinds share their names with real instructions. */
static bool names_only_a_kind(const char *pattern) {
    return cw_kind_find(pattern) &&
           fnmatch("@(nop|move|fence)", pattern, FNM_EXTMATCH | FNM_CASEFOLD) != 0;
}

static bool check_pattern(reader *in, const char *pattern, cw_where where, bool any_name) {
    if (strpbrk(pattern, " \t")) {
        return cw_fail(in->error, where, "'%s' has a space in it; separate the names with commas",
                       pattern);
    }
    return any_name || !names_only_a_kind(pattern) ||
           cw_fail(in->error, where, "'%s' is a kind, which no [op] matches; write [kind %s]",
                   pattern, pattern);
}

static bool read_section(reader *in, const cw_section *section, const char *names, bool of_kind) {
    setting *settings = CW_NEW(in->arena, setting, TIMING_KEYS);
    for (size_t i = 0; i < section->keys.count; i++) {
        if (!read_key(in, &section->keys.at[i], of_kind, settings)) {
            return false;
        }
    }
    cw_words patterns = cw_split(in->arena, names, ",");
    for (size_t i = 0; i < patterns.count; i++) {
        if (!check_pattern(in, patterns.at[i], section->where,
                           of_kind || settings[KEY_OPERANDS].key)) {
            return false;
        }
        rule *added = make_rule(in->arena, cw_lower(in->arena, patterns.at[i]));
        added->siblings = patterns.count;
        added->section = section;
        added->settings = settings;
        if (of_kind) {
            *CW_PUSH(in->arena, in->kind_rules) = added;
            continue;
        }
        file_op_rule(in, added);
        if (!settings[KEY_OPERANDS].key) {
            *CW_PUSH(in->arena, in->timing->patterns) =
                (cw_op_pattern){patterns.at[i], section->where};
        }
    }
    return patterns.count ||
           cw_fail(in->error, section->where, "[%s] names nothing; write, say, %s", section->name,
                   of_kind ? "[kind int_mul]" : "[op imul*]");
}

/* What follows `word` in a section's name, or NULL if it starts otherwise. */
static const char *after(const cw_section *section, const char *word) {
    size_t length = strlen(word);
    bool starts = strncasecmp(section->name, word, length) == 0 &&
                  (!section->name[length] || isspace((unsigned char)section->name[length]));
    return starts ? section->name + length : NULL;
}

static bool fail_kind(reader *in, const char *name, cw_where where, bool sections_too) {
    cw_nearest nearest = {.wrong = name};
    for (size_t i = 0; i < CW_KIND_COUNT; i++) {
        cw_nearest_offer(&nearest, cw_kinds[i]);
    }
    for (size_t i = 0; sections_too && i < in->kind_rules.count; i++) {
        if (!in->kind_rules.at[i]->wildcards) {
            cw_nearest_offer(&nearest, in->kind_rules.at[i]->pattern);
        }
    }
    return cw_fail_unknown(in->error, where, "kind", &nearest);
}

/* Settles the keys of one kind, and marks the rules that match it. False if none spells it out. */
static bool settle_kind(reader *in, const char *name, bool *matched) {
    choice *chosen = CW_NEW(in->arena, choice, 1);
    bool spelt = false;
    for (size_t i = 0; i < in->kind_rules.count; i++) {
        const rule *offered = in->kind_rules.at[i];
        if (fnmatch(offered->pattern, name, 0) == 0) {
            cw_timing_choose(chosen, offered);
            matched[i] = true;
            spelt |= !offered->wildcards;
        }
    }
    if (chosen->any) {
        *cw_map_put(in->arena, &in->timing->kinds, name, strlen(name)) = chosen;
    }
    return spelt;
}

/* A kind of the user's own needs both a section and a `kind` key, so that a slip in either shows.
 */
static bool settle_kinds(reader *in) {
    bool *matched = CW_NEW(in->arena, bool, in->kind_rules.count + 1);
    for (size_t i = 0; i < CW_KIND_COUNT; i++) {
        settle_kind(in, cw_kinds[i], matched);
    }
    for (size_t i = 0; i < in->kinds_named.count; i++) {
        const setting *named = in->kinds_named.at[i];
        if (!cw_kind_find(named->text) &&
            !cw_map_get(&in->timing->kinds, named->text, strlen(named->text)) &&
            !settle_kind(in, named->text, matched)) {
            return fail_kind(in, named->text, named->key->where, true);
        }
    }
    for (size_t i = 0; i < in->kind_rules.count; i++) {
        const rule *unused = in->kind_rules.at[i];
        if (!matched[i]) {
            fail_kind(in, unused->pattern, unused->section->where, false);
            return cw_fail_more(in->error, " A new kind needs an [op] section with 'kind = %s'",
                                unused->pattern);
        }
    }
    in->timing->load = cw_map_get(&in->timing->kinds, "load", strlen("load"));
    in->timing->store = cw_map_get(&in->timing->kinds, "store", strlen("store"));
    return true;
}

const cw_timing *cw_timing_read(const cw_ini *ini, cw_arena *arena, cw_error *error) {
    reader in = {.timing = CW_NEW(arena, cw_timing, 1), .arena = arena, .error = error};
    const cw_section *units = cw_ini_section(ini, "units");
    bool good = cw_timing_read_units(in.timing, units ? units : cw_timing_imply_units(ini, arena),
                                     arena, error);
    for (size_t i = 0; good && i < ini->count; i++) {
        const char *ops = after(&ini->at[i], "op");
        const char *kinds = after(&ini->at[i], "kind");
        if (ops || kinds) {
            good = read_section(&in, &ini->at[i], ops ? ops : kinds, !ops);
        }
    }
    return good && settle_kinds(&in) ? in.timing : NULL;
}

const cw_op_pattern *cw_timing_patterns(const cw_timing *timing, size_t *count) {
    *count = timing->patterns.count;
    return timing->patterns.at;
}

const cw_key *cw_timing_kind_option(const cw_timing *timing) {
    return timing->ops_use_kinds ? NULL : timing->kind_option;
}
