/* Which register file renames which register. */
#include "model.h"

#include <string.h>
#include <strings.h>

void cw_register_file_add(cw_component *self, cw_register_file *file) {
    *CW_PUSH(self->arena, self->core->register_files) = file;
}

/* Those that core.register_files lists come first, and the rest stay in the order of their names.
 */
static bool sort_files(cw_core *core, cw_error *error) {
    const cw_core_config *config = core->config;
    cw_register_file **files = core->register_files.at;
    size_t prefix = *config->name ? strlen(config->name) + 1 : 0;
    size_t placed = 0;
    for (size_t i = 0; i < config->register_files.count; i++) {
        const char *name = config->register_files.at[i];
        for (size_t at = placed; at < core->register_files.count; at++) {
            cw_register_file *file = files[at];
            if (strcasecmp(file->pool->owner->name + prefix, name) == 0) {
                memmove(&files[placed + 1], &files[placed], (at - placed) * sizeof *files);
                files[placed++] = file;
            }
        }
        if (placed == i) {
            cw_nearest nearest = {name};
            for (size_t at = placed; at < core->register_files.count; at++) {
                cw_nearest_offer(&nearest, files[at]->pool->owner->name + prefix);
            }
            return cw_fail_unknown(error, cw_section_key(config->section, "register_files")->where,
                                   "register file", &nearest);
        }
    }
    return true;
}

/* A core that runs nothing, or is only being checked, has no instruction set of its own. */
static const cw_isa *isa_of(const cw_core *core) {
    static const cw_register none = {.name = ""};
    static const cw_isa any = {.registers = &none, .generic = true};
    return core->isa ? core->isa : &any;
}

bool cw_register_class_find(cw_component *owner, const char *key, const char *name,
                            const cw_register_class **found) {
    const cw_isa *isa = isa_of(owner->core);
    for (size_t i = 0; i < isa->class_count; i++) {
        /* Each region asks again, and most of an LLVM target's many classes differ at once. */
        if ((*isa->classes[i].name | ' ') == (*name | ' ') &&
            strcasecmp(isa->classes[i].name, name) == 0) {
            *found = &isa->classes[i];
            return true;
        }
    }
    *found = NULL;
    cw_nearest nearest = {name};
    for (size_t i = 0; i < isa->class_count; i++) {
        cw_nearest_offer(&nearest, isa->classes[i].name);
    }
    return isa->generic ||
           cw_fail_unknown(owner->error, cw_key_where(owner, key),
                           cw_format(owner->arena, "%s register class", isa->name), &nearest);
}

static void house(const cw_isa *isa, cw_home *homes, const cw_register_class *class, cw_home home) {
    for (size_t i = 0; i < class->count; i++) {
        home.reg = class->members[i];
        homes[home.reg] = home;
        const cw_register *whole = &isa->registers[home.reg];
        for (size_t j = 0; j < whole->sub_count; j++) {
            if (!homes[whole->subs[j]].file) {
                homes[whole->subs[j]] = home;
            }
        }
    }
}

static bool house_file(const cw_isa *isa, cw_home *homes, const cw_register_file *file) {
    cw_component *owner = file->pool->owner;
    const cw_register_class *class = NULL;
    for (size_t i = 0; i < file->registers.count; i++) {
        cw_words entry = cw_split(owner->arena, file->registers.at[i], "*");
        uint64_t cost = 1;
        if (!entry.count || entry.count > 2 ||
            (entry.count == 2 && (!cw_parse_uint(entry.at[1], &cost) || cost > UINT8_MAX))) {
            return cw_refuse(owner, "registers",
                             "cannot read '%s'; write CLASS, or CLASS*COST with "
                             "a cost of at most 255",
                             file->registers.at[i]);
        }
        if (!cw_register_class_find(owner, "registers", entry.at[0], &class)) {
            return false;
        }
        bool movable = false;
        for (size_t j = 0; j < file->moves.count; j++) {
            movable |= strcasecmp(file->moves.at[j], entry.at[0]) == 0;
        }
        if (class) {
            house(isa, homes, class, (cw_home){file, 0, (uint8_t)cost, movable});
        }
    }
    return true;
}

bool cw_core_find_homes(cw_core *core, cw_error *error) {
    const cw_isa *isa = isa_of(core);
    cw_home *homes = CW_NEW(core->arena, cw_home, isa->register_count);
    core->homes = core->rest->homes.at = homes;
    core->rest->homes.count = isa->register_count;
    for (size_t reg = 0; reg < isa->register_count; reg++) {
        homes[reg] = (cw_home){.reg = (cw_reg)reg, .cost = 1};
    }
    bool good = sort_files(core, error);
    for (size_t i = 0; good && i < core->register_files.count; i++) {
        good = house_file(isa, homes, core->register_files.at[i]);
    }
    return good;
}

cw_reg cw_core_add_register(cw_core *core, const char *name) {
    struct cw_core_rest *rest = core->rest;
    if (core->isa != &rest->isa) {
        rest->isa = *core->isa;
        rest->registers.at =
            (cw_register *)(uintptr_t)rest->isa.registers; /* the first push copies */
        rest->registers.count = rest->isa.register_count;
        core->isa = &rest->isa;
    }
    if (rest->registers.count > UINT16_MAX) {
        return 0;
    }
    cw_reg reg = (cw_reg)rest->isa.register_count++;
    CW_PUSH(core->arena, rest->registers)->name = name;
    CW_PUSH(core->arena, rest->homes)->reg = reg;
    rest->isa.registers = rest->registers.at;
    core->homes = rest->homes.at;
    return reg;
}
