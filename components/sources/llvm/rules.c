/* Reads a file of configs/isa/, which holds what LLVM's tables do not say of an instruction set. */
#include "target.h"

#include <corewire/kinds.h>

#include <fnmatch.h>
#include <string.h>

typedef struct rule {
    const char *name;
    cw_words patterns;
    unsigned traits;
    uint32_t flags;
} rule;

typedef CW_LIST(rule) rule_list;

struct isa_rules {
    cw_arena *arena;
    cw_ini ini;
    bool x86;
    cw_words prefixes;
    rule_list kinds, traits, texts[RULES_TEXTS];
    cw_map opcodes; /* number -> opcode_traits */
};

static const rule known_traits[] = {
    {"transfer", .traits = TRAIT_TRANSFER},
    {"loads", .traits = TRAIT_LOADS},
    {"stores", .traits = TRAIT_STORES},
    {"only_loads", .traits = TRAIT_ONLY_LOADS},
    {"only_stores", .traits = TRAIT_ONLY_STORES},
    {"stack", .traits = TRAIT_STACK},
    {"stack_unsaid", .traits = TRAIT_STACK_UNSAID},
    {"string", .traits = TRAIT_STRING},
    {"zero_idiom", .traits = TRAIT_ZERO_IDIOM},
    {"discards", .traits = TRAIT_DISCARDS},
    {"atomic", .flags = CW_ATOMIC},
    {"acquire", .flags = CW_ACQUIRE},
    {"release", .flags = CW_RELEASE_ORDER},
    {"sequential", .flags = CW_SEQUENTIAL},
    {"annuls", .flags = CW_ANNULS},
    {"window_save", .flags = CW_WINDOW_SAVE},
    {"window_restore", .flags = CW_WINDOW_RESTORE},
};

/* A key may be repeated as "NAME LABEL", since a value stays on one line. */
static rule_list read_section(const isa_rules *rules, const char *name) {
    rule_list list = {0};
    const cw_section *section = cw_ini_section(&rules->ini, name);
    for (size_t i = 0; section && i < section->keys.count; i++) {
        const cw_key *key = &section->keys.at[i];
        *CW_PUSH(rules->arena, list) =
            (rule){cw_strndup(rules->arena, key->name, strcspn(key->name, " ")),
                   cw_split(rules->arena, key->value, ",")};
    }
    return list;
}

static bool fail_key(const isa_rules *rules, const char *section, size_t at, cw_error *error) {
    const cw_key *key = &cw_ini_section(&rules->ini, section)->keys.at[at];
    return cw_fail(error, key->where, "unknown key '%s' in [%s]; see docs/assembly.md", key->name,
                   section);
}

static bool resolve_names(isa_rules *rules, cw_error *error) {
    for (size_t i = 0; i < rules->kinds.count; i++) {
        rules->kinds.at[i].name = cw_kind_find(rules->kinds.at[i].name);
        if (!rules->kinds.at[i].name) {
            return fail_key(rules, "kinds", i, error);
        }
    }
    for (size_t i = 0; i < rules->traits.count; i++) {
        rule *given = &rules->traits.at[i];
        for (size_t k = 0; k < CW_COUNT(known_traits); k++) {
            if (strcasecmp(given->name, known_traits[k].name) == 0) {
                given->traits = known_traits[k].traits;
                given->flags = known_traits[k].flags;
            }
        }
        if (!given->traits && !given->flags) {
            return fail_key(rules, "traits", i, error);
        }
    }
    return true;
}

isa_rules *rules_read(const cw_registry *registry, const char *name, cw_arena *arena,
                      cw_error *error) {
    isa_rules *rules = CW_NEW(arena, isa_rules, 1);
    rules->arena = arena;
    rules->x86 = strcmp(name, "x86-64") == 0;
    char *path = cw_registry_path(registry, arena, cw_format(arena, "configs/isa/%s.ini", name));
    if (!cw_ini_read(&rules->ini, arena, path, (cw_where){0}, error)) {
        return NULL;
    }
    rules->prefixes = rules_words(rules, "opcodes", "prefixes");
    rules->kinds = read_section(rules, "kinds");
    rules->traits = read_section(rules, "traits");
    rules->texts[RULES_MNEMONICS] = read_section(rules, "mnemonics");
    rules->texts[RULES_BRANCHES] = read_section(rules, "branches");
    rules->texts[RULES_FENCES] = read_section(rules, "fences");
    return resolve_names(rules, error) ? rules : NULL;
}

cw_words rules_words(const isa_rules *rules, const char *section, const char *key) {
    const cw_section *found = cw_ini_section(&rules->ini, section);
    const cw_key *given = found ? cw_section_key(found, key) : NULL;
    return cw_split(rules->arena, given ? given->value : "", ",");
}

static bool matches(const rule *candidate, const char *name) {
    for (size_t i = 0; i < candidate->patterns.count; i++) {
        const char *pattern = candidate->patterns.at[i];
        const char *rest = name;
        while (*pattern && *pattern == *rest) { /* most fail here, far sooner than in fnmatch */
            pattern++;
            rest++;
        }
        bool wild = *pattern == '*' || *pattern == '?' || *pattern == '[';
        if (wild ? fnmatch(pattern, rest, 0) == 0 : *pattern == *rest) {
            return true;
        }
    }
    return false;
}

static const char *without_prefix(const isa_rules *rules, const char *name) {
    for (size_t i = 0; i < rules->prefixes.count; i++) {
        size_t length = strlen(rules->prefixes.at[i]);
        if (strncmp(name, rules->prefixes.at[i], length) == 0) {
            return name + length;
        }
    }
    return name;
}

const opcode_traits *rules_of_opcode(isa_rules *rules, unsigned opcode, const char *name) {
    void **known = cw_map_put(rules->arena, &rules->opcodes, &opcode, sizeof opcode);
    if (*known) {
        return *known;
    }
    opcode_traits *found = CW_NEW(rules->arena, opcode_traits, 1);
    found->x87 = rules->x86 ? x87_effect_of(name) : NULL;
    name = without_prefix(rules, name);
    for (size_t i = 0; i < rules->kinds.count && !found->kind; i++) {
        found->kind = matches(&rules->kinds.at[i], name) ? rules->kinds.at[i].name : NULL;
    }
    found->kind = found->kind ? found->kind : cw_kind_find("int_alu");
    for (size_t i = 0; i < rules->traits.count; i++) {
        if (matches(&rules->traits.at[i], name)) {
            found->traits |= rules->traits.at[i].traits;
            found->flags |= rules->traits.at[i].flags;
        }
    }
    return *known = found;
}

const char *rules_match(const isa_rules *rules, text_rules section, const char *text) {
    const rule_list *list = &rules->texts[section];
    for (size_t i = 0; i < list->count; i++) {
        if (matches(&list->at[i], text)) {
            return list->at[i].name;
        }
    }
    return NULL;
}

/* The union of the LLVM classes that the key names. Some exist only in some releases. */
static cw_register_class joined_class(const llvm_target *target, const char *name) {
    CW_LIST(cw_reg) members = {0};
    cw_words parts = rules_words(target->rules, "registers", name);
    for (size_t i = 0; i < parts.count; i++) {
        for (size_t k = 0; k < target->isa.class_count; k++) {
            const cw_register_class *part = &target->isa.classes[k];
            bool wanted = strcmp(part->name, parts.at[i]) == 0;
            for (size_t m = 0; wanted && m < part->count; m++) {
                *CW_PUSH(target->arena, members) = part->members[m];
            }
        }
    }
    return (cw_register_class){name, members.at, members.count};
}

static cw_reg register_named(const llvm_target *target, const char *name) {
    for (size_t reg = 1; reg < target->isa.register_count; reg++) {
        if (*target->table_names[reg] == *name && strcmp(target->table_names[reg], name) == 0) {
            return (cw_reg)reg;
        }
    }
    return 0;
}

static void mark_role(llvm_target *target, const char *key, uint8_t role) {
    cw_words names = rules_words(target->rules, "registers", key);
    for (size_t i = 0; i < names.count; i++) {
        cw_reg reg = register_named(target, names.at[i]);
        target->roles[reg] |= reg ? role : 0;
    }
}

void llvm_read_registers(llvm_target *target) {
    static const char *const generic[] = {"int", "fp", "flags"};
    cw_isa *isa = &target->isa;
    target->api->registers(target->llvm, isa, CW_COUNT(generic), &target->table_names,
                           &target->constant);
    isa->name = target->machine.arch;
    for (size_t i = 0; i < CW_COUNT(generic); i++) {
        cw_register_class joined = joined_class(target, generic[i]);
        ((cw_register_class *)isa->classes)[isa->class_count++] = joined;
    }
    target->roles = CW_NEW(target->arena, uint8_t, isa->register_count);
    mark_role(target, "stack", ROLE_STACK);
    mark_role(target, "pointers", ROLE_POINTER);
    mark_role(target, "count", ROLE_COUNT);
    target->x87_top = target->rules->x86 ? register_named(target, "ST0") : 0;
    target->units = CW_NEW(target->arena, uint8_t, target->machine.resource_count);
}
