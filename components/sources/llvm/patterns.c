/* Finds the [op] pattern that is a mistake. One that this input leaves unused is normal. So is a
 * file's pattern that fits no opcode and no mnemonic here, which may be for a listing, another
 * instruction set or another release of LLVM, unless it just misses a name that its file lacks. */
#include "target.h"

#include <ctype.h>
#include <fnmatch.h>

static const char *const triples[] = {"x86_64", "aarch64",     "riscv64", "sparc",
                                      "arm",    "powerpc64le", "s390x",   "mips"};

typedef struct search {
    cw_arena *arena;
    const cw_core_config *core;
    CW_LIST(cw_op_pattern) unmatched;
    cw_words names; /* of the input's instruction set */
} search;

/* b.{eq|ne} stands for b.eq and b.ne. */
static void expand(cw_arena *arena, const char *form, cw_words *names) {
    const char *open = strchr(form, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    if (!close) {
        *CW_PUSH(arena, *names) = form;
        return;
    }
    for (char *rest = cw_strndup(arena, open + 1, (size_t)(close - open - 1)); rest;) {
        const char *choice = strsep(&rest, "|");
        expand(arena, cw_format(arena, "%.*s%s%s", (int)(open - form), form, choice, close + 1),
               names);
    }
}

static cw_words names_of(const llvm_target *target, cw_arena *arena) {
    cw_words names = {0};
    *CW_PUSH(arena, names) = "UNKNOWN"; /* see cw_decode */
    const char *name = NULL;
    const char *printed = NULL;
    const char *previous = NULL;
    for (unsigned at = 0; (name = target->api->spell(target->llvm, at, &printed)); at++) {
        if (printed && printed != previous) {
            *CW_PUSH(arena, names) = llvm_mnemonic(arena, previous = printed);
        }
        *CW_PUSH(arena, names) = name;
    }
    cw_words aliases = rules_words(target->rules, "opcodes", "aliases");
    for (size_t i = 0; i < aliases.count; i++) {
        expand(arena, aliases.at[i], &names);
    }
    return names;
}

static bool matches_any(const char *pattern, cw_words names) {
    int first = isalnum((unsigned char)*pattern) ? tolower((unsigned char)*pattern) : 0;
    for (size_t i = 0; i < names.count; i++) {
        if ((!first || first == tolower((unsigned char)*names.at[i])) &&
            fnmatch(pattern, names.at[i], FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return false;
}

/* Whether it was written for this instruction set alone: beside `timing`, or on top of it. */
static bool is_tied(const search *self, const cw_op_pattern *pattern) {
    const cw_key *timing = cw_section_key(self->core->section, "timing");
    const cw_key *include = cw_section_key(self->core->section, "include");
    if (!self->core->timing || cw_is_option(pattern->where.file)) {
        return self->core->timing;
    }
    return !cw_is_option(timing->where.file) &&
           strcmp(pattern->where.file, (include ? include : timing)->where.file) == 0;
}

/* Of those that are not tied, drops the ones that another instruction set has. */
static void try_other_targets(search *self, const llvm_target *tried, const cw_registry *registry) {
    for (size_t i = 0; i < CW_COUNT(triples) && self->unmatched.count; i++) {
        llvm_target other = {0};
        cw_error absent;
        if (is_tied(self, &self->unmatched.at[0])) {
            return; /* it is refused whatever becomes of the rest */
        }
        if (llvm_open(&other, registry, (llvm_choice){.triple = triples[i]}, self->arena,
                      &absent) &&
            strcmp(other.rules_name, tried->rules_name) != 0 &&
            other.api->syntax(other.llvm, -1, false)) {
            cw_words names = names_of(&other, self->arena);
            size_t kept = 0;
            for (size_t at = 0; at < self->unmatched.count; at++) {
                cw_op_pattern pattern = self->unmatched.at[kept] = self->unmatched.at[at];
                kept += is_tied(self, &pattern) || !matches_any(pattern.text, names);
            }
            self->unmatched.count = kept;
        }
        llvm_close(&other);
    }
}

/* A pattern that differs little and does match, or NULL. */
static const char *suggest(const search *self, const char *wrong) {
    enum { LETTERS_A_SLIP = 4, MOST_SLIPS = 2 };
    const char *longer = cw_format(self->arena, "%s*", wrong); /* imul is imulq in AT&T syntax */
    if (matches_any(longer, self->names)) {
        return longer;
    }
    size_t stem = strcspn(wrong, "*?[");
    size_t slips = CW_MIN(stem / LETTERS_A_SLIP, MOST_SLIPS);
    cw_nearest nearest = {.wrong = cw_strndup(self->arena, wrong, stem)};
    for (size_t i = 0; slips && i < self->names.count; i++) {
        if (strlen(self->names.at[i]) + slips - stem <= 2 * slips) {
            cw_nearest_offer(&nearest, self->names.at[i]);
        }
    }
    if (!nearest.best || nearest.distance > slips) {
        return NULL;
    }
    const char *near = cw_format(self->arena, "%s%s", nearest.best, wrong + stem);
    return matches_any(near, self->names) ? near : NULL;
}

/* A file for both of x86's syntaxes, or for two releases of LLVM, has both spellings. */
static bool is_spelt_too(const search *self, const char *meant, const char *file) {
    size_t count = 0;
    const cw_op_pattern *all = cw_timing_patterns(self->core->tables, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(all[i].where.file, file) == 0 &&
            fnmatch(meant, all[i].text, FNM_CASEFOLD) == 0 &&
            matches_any(all[i].text, self->names)) {
            return true;
        }
    }
    return false;
}

static bool is_suspect(const search *self, const cw_op_pattern *pattern) {
    if (matches_any(pattern->text, self->names)) {
        return false;
    }
    const char *meant = suggest(self, pattern->text);
    return cw_is_option(pattern->where.file) ||
           (meant && !is_spelt_too(self, meant, pattern->where.file));
}

static void keep_suspects(search *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->unmatched.count; i++) {
        self->unmatched.at[kept] = self->unmatched.at[i];
        kept += is_suspect(self, &self->unmatched.at[i]);
    }
    self->unmatched.count = kept;
}

static bool refuse(const search *self, const llvm_target *target, cw_error *error) {
    const cw_op_pattern *wrong = &self->unmatched.at[0];
    cw_fail(error, wrong->where, "[op %s] matches no opcode or mnemonic of %s; ", wrong->text,
            target->rules_name);
    const char *near = suggest(self, wrong->text);
    if (near) {
        cw_fail_more(error, "did you mean '%s'? A", near);
    }
    return cw_fail_more(error, "%sn instruction of your own needs `operands`", near ? "" : "a");
}

/* Opcodes are mostly in the order of the alphabet, and named much as they print, so a look around
 * the pattern's own place settles most. Listing all names costs more than a small run does. */
static bool matches_nearby(const llvm_target *target, const char *pattern, cw_arena *arena) {
    enum { MOST_OPCODES = 1 << 17, REACH = 32 };
    size_t stem = strcspn(pattern, "*?[");
    const char *printed = NULL;
    unsigned low = 0;
    for (unsigned step = MOST_OPCODES / 2; step; step /= 2) {
        const char *name = target->api->spell(target->llvm, low + step, &printed);
        low += name && strncasecmp(name, pattern, stem) < 0 ? step : 0;
    }
    for (unsigned at = low - CW_MIN(low, REACH); at < low + REACH; at++) {
        const char *name = target->api->spell(target->llvm, at, &printed);
        if (name &&
            (fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
             (printed && fnmatch(pattern, llvm_mnemonic(arena, printed), FNM_CASEFOLD) == 0))) {
            return true;
        }
    }
    return false;
}

static search begin(const llvm_target *target, const cw_registry *registry,
                    const cw_core_config *core) {
    search self = {cw_arena_new(), core};
    size_t count = 0;
    const cw_op_pattern *patterns = cw_timing_patterns(core->tables, &count);
    for (size_t i = 0; i < count; i++) {
        if (!cw_registry_ships(registry, patterns[i].where.file) &&
            !cw_timing_operands(core->tables, patterns[i].text) &&
            !matches_nearby(target, patterns[i].text, self.arena)) {
            *CW_PUSH(self.arena, self.unmatched) = patterns[i];
        }
    }
    return self;
}

static bool check(llvm_target *target, const cw_registry *registry, const cw_core_config *core,
                  cw_error *error) {
    search self = begin(target, registry, core);
    bool good = true;
    /* Only where its file in configs/isa/ lists the aliases are all of a target's names known. */
    if (self.unmatched.count && rules_words(target->rules, "opcodes", "aliases").count) {
        self.names = names_of(target, self.arena);
        keep_suspects(&self);
        try_other_targets(&self, target, registry);
        good = !self.unmatched.count || refuse(&self, target, error);
    }
    cw_arena_free(self.arena);
    return good;
}

bool llvm_check_patterns(llvm_target *target, const cw_registry *registry,
                         const cw_core_config *core, cw_error *error) {
    const cw_key *idle = target->timed ? cw_timing_kind_option(core->tables) : NULL;
    return idle ? cw_fail(
                      error, idle->where,
                      "%s times these instructions, not their kinds; set 'op PATTERN.%s' instead",
                      core->timing, idle->name)
                : check(target, registry, core, error);
}

/* The input may come in either of x86's syntaxes. */
static bool check_any_syntax(llvm_target *target, const cw_registry *registry,
                             const cw_core_config *core, cw_error *error) {
    for (int variant = is_x86(target); variant >= 0; variant--) {
        if (!target->api->syntax(target->llvm, variant, false) ||
            check(target, registry, core, error)) {
            return true;
        }
    }
    return false;
}

bool cw_machine_check(const cw_registry *registry, const cw_core_config *core, cw_error *error) {
    if (!core->timing && !core->triple) {
        return true;
    }
    cw_arena *arena = cw_arena_new();
    llvm_target target = {0};
    llvm_choice choice = {.triple = core->triple};
    bool good = llvm_open_for_core(&target, registry, core, choice, arena, error)
                    ? check_any_syntax(&target, registry, core, error)
                    : target.rules_name && !target.api; /* this build lacks the module */
    llvm_close(&target);
    cw_arena_free(arena);
    return good;
}
