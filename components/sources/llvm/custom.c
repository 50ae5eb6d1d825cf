/* Instructions that LLVM does not know, which an [op] section defines by its operands' roles. */
#include "assembly.h"

#include <corewire/kinds.h>

#include <ctype.h>
#include <string.h>

typedef struct role {
    const char *name, *letters;
    bool reads, writes;
    uint32_t access;
} role;

static const role roles[] = {
    {"read", "r", .reads = true},
    {"write", "w", .writes = true},
    {"read_write", "rw", .reads = true, .writes = true},
    {"load", "l", .reads = true, .access = CW_LOAD},
    {"store", "s", .reads = true, .access = CW_STORE},
    {"load_store", "ls", .reads = true, .access = CW_LOAD | CW_STORE},
    {"immediate", "i"},
};

typedef struct draft {
    llvm_target *target;
    cw_arena *arena;
    CW_LIST(cw_read) reads;
    CW_LIST(cw_write) writes;
    uint32_t flags;
} draft;

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') {
        length++;
    }
    return length;
}

char *custom_text(const llvm_target *target, const char *source) {
    const char *comment = target->machine.comment;
    char *text = cw_strndup(target->arena, source, strcspn(source, ";\r\n"));
    const char *const ends[] = {comment, "//", "/*"};
    for (size_t i = 0; i < CW_COUNT(ends); i++) {
        char *end = strstr(text, ends[i]);
        if (end) {
            *end = '\0';
        }
    }
    for (text = cw_trim(text); text[strcspn(text, ": \t")] == ':';) {
        text = cw_trim(strchr(text, ':') + 1);
    }
    /* As LLVM prints, with a tab before and after the mnemonic. */
    int length = (int)strcspn(text, " \t");
    const char *rest = cw_trim(text + length);
    return cw_format(target->arena, "\t%.*s%s%s", length, text, *rest ? "\t" : "", rest);
}

static bool is_called(const char *name, const char *word) {
    return strcasecmp(name + (*name == '%' || *name == '$'), word) == 0;
}

/* By its printed name or LLVM's. Of several that print alike, the widest. */
static cw_reg find_register(const llvm_target *target, const char *word) {
    const cw_register *registers = target->isa.registers;
    size_t best = 0;
    for (size_t reg = 1; reg < target->isa.register_count; reg++) {
        if ((is_called(registers[reg].name, word) || is_called(target->table_names[reg], word)) &&
            (!best || registers[reg].sub_count > registers[best].sub_count)) {
            best = reg;
        }
    }
    return (cw_reg)best;
}

static cw_reg register_named(const draft *d, const char *word) {
    if (isdigit((unsigned char)word[0])) {
        return 0;
    }
    cw_reg reg = find_register(d->target, word);
    char letter = (char)tolower((unsigned char)word[0]);
    if (!reg && letter == 'v') { /* AArch64's v0 is q0 */
        reg = find_register(d->target, cw_format(d->arena, "q%s", word + 1));
    }
    if (!reg && letter == 'f') { /* and RISC-V's f0 is F0_D */
        reg = find_register(d->target, cw_format(d->arena, "%s_d", word));
    }
    return reg;
}

/* Gives the role to every register in the text, and returns whether there was one. */
static bool add_registers(draft *d, const role *as, const char *text) {
    bool any = false;
    d->flags |= as->access;
    for (const char *at = text; *at && (as->reads || as->writes);
         at += CW_MAX(word_length(at), 1)) {
        bool suffix = at > text && at[-1] == '.';
        cw_reg reg = suffix || !word_length(at)
                         ? 0
                         : register_named(d, cw_strndup(d->arena, at, word_length(at)));
        any |= reg != 0;
        if (reg && !d->target->constant[reg] && as->reads) {
            *CW_PUSH(d->arena, d->reads) = (cw_read){.reg = reg, .address = as->access};
        }
        if (reg && !d->target->constant[reg] && as->writes) {
            *CW_PUSH(d->arena, d->writes) = (cw_write){.reg = reg, .clears = true};
        }
    }
    return any;
}

/* Splits at the commas outside brackets. */
static cw_words split_operands(cw_arena *arena, const char *text) {
    char *copy = cw_strdup(arena, text);
    int depth = 0;
    for (char *at = copy; *at; at++) {
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        if (*at == ',' && depth == 0) {
            *at = '\n';
        }
    }
    return cw_split(arena, copy, "\n");
}

static const role *find_role(const char *name, cw_where where, cw_error *error) {
    cw_nearest nearest = {.wrong = name};
    for (size_t i = 0; i < CW_COUNT(roles); i++) {
        if (strcasecmp(name, roles[i].name) == 0 || strcasecmp(name, roles[i].letters) == 0) {
            return &roles[i];
        }
        cw_nearest_offer(&nearest, roles[i].name);
    }
    cw_fail_unknown(error, where, "operand role", &nearest);
    return NULL;
}

/* Each item of the key is the role of the next operand, or ROLE REGISTER for an implicit one. */
static bool assign_roles(draft *d, const cw_key *key, cw_words operands, cw_where where,
                         cw_error *error) {
    cw_words items = cw_split(d->arena, strcasecmp(key->value, "none") ? key->value : "", ",");
    size_t used = 0;
    for (size_t i = 0; i < items.count; i++) {
        size_t length = strcspn(items.at[i], " \t");
        const role *as = find_role(cw_strndup(d->arena, items.at[i], length), key->where, error);
        if (!as) {
            return false;
        }
        if (items.at[i][length] && !add_registers(d, as, items.at[i] + length)) {
            return cw_fail(error, key->where, "'%s' names no register of %s; check its spelling",
                           items.at[i], d->target->isa.name);
        }
        if (items.at[i][length] || used++ >= operands.count) {
            continue;
        }
        if (!add_registers(d, as, operands.at[used - 1]) && as->writes) {
            return cw_fail(error, where,
                           "'%s' is no register, yet %s:%u has it written; fix either",
                           operands.at[used - 1], key->where.file, key->where.line);
        }
    }
    if (d->reads.count > CW_MAX_OPERANDS || d->writes.count > CW_MAX_OPERANDS) {
        return cw_fail(error, where, "more than %d registers; use fewer", CW_MAX_OPERANDS);
    }
    return used == operands.count ||
           cw_fail(error, where, "%zu operands, where %s:%u defines %zu; make them agree",
                   operands.count, key->where.file, key->where.line, used);
}

cw_desc *custom_describe(llvm_target *target, cw_core *core, const char *text, cw_where where,
                         cw_machine_instr **origin, cw_error *error) {
    draft d = {.target = target, .arena = core->arena};
    const char *mnemonic = llvm_mnemonic(d.arena, text);
    const cw_key *key = cw_timing_operands(core->config->tables, mnemonic);
    if (!key) {
        cw_fail(error, where, "this core does not define '%s'; give it an [op %s] with `operands`",
                mnemonic, mnemonic);
        return NULL;
    }
    cw_words operands = split_operands(d.arena, strstr(text, mnemonic) + strlen(mnemonic));
    if (!assign_roles(&d, key, operands, where, error)) {
        return NULL;
    }
    cw_desc *desc = cw_desc_new(core, d.reads.count, d.writes.count, 0);
    for (size_t i = 0; i < d.reads.count; i++) {
        desc->reads[i] = d.reads.at[i];
    }
    for (size_t i = 0; i < d.writes.count; i++) {
        desc->writes[i] = d.writes.at[i];
        desc->writes[i].from_memory = d.flags & CW_LOAD;
    }
    desc->flags = d.flags;
    desc->kind = cw_kind_find(d.flags & CW_LOAD    ? "load"
                              : d.flags & CW_STORE ? "store"
                                                   : "int_alu");
    desc->uops = 1;
    desc->opcode = desc->mnemonic = mnemonic;
    desc->text = text + 1;
    desc->where = where;
    cw_machine_instr made = {.machine = &target->machine,
                             .printed = text,
                             .may_load = d.flags & CW_LOAD,
                             .may_store = d.flags & CW_STORE};
    desc->origin = *origin = cw_copy(d.arena, &made, sizeof made);
    return desc;
}
