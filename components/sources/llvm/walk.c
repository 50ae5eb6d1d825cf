#include "walk.h"

#include <stdlib.h>

static sum symbol(uint32_t number) { return (sum){true, 0, {number}, {1}}; }

sum sum_add(sum a, sum b, uint64_t factor) {
    sum total = {a.known && b.known, a.constant + b.constant * factor};
    size_t count = 0;
    for (size_t i = 0, k = 0;;) {
        uint32_t left = i < SUM_TERMS ? a.symbols[i] : 0;
        uint32_t right = k < SUM_TERMS ? b.symbols[k] : 0;
        if (!left && !right) {
            return total;
        }
        uint64_t times = left >= right ? a.factors[i++] : 0;
        times += right >= left ? b.factors[k++] * factor : 0;
        if (times && count == SUM_TERMS) {
            return (sum){0};
        }
        if (times) {
            total.symbols[count] = CW_MAX(left, right);
            total.factors[count++] = times;
        }
    }
}

bool sums_alike(const sum *a, const sum *b) {
    return a->known && b->known && memcmp(a->symbols, b->symbols, sizeof a->symbols) == 0 &&
           memcmp(a->factors, b->factors, sizeof a->factors) == 0;
}

static cw_reg whole(const walk *self, cw_reg reg) {
    return reg < self->target->isa.register_count ? self->wholes[reg] : 0;
}

/* The register of the present instruction that has this name. */
static cw_reg named(const walk *self, const char *word) {
    const cw_desc *desc = self->now->desc;
    const cw_isa *isa = &self->target->isa;
    for (size_t i = 0; i < (size_t)desc->read_count + desc->write_count; i++) {
        cw_reg reg =
            i < desc->read_count ? desc->reads[i].reg : desc->writes[i - desc->read_count].reg;
        const char *name = reg < isa->register_count ? isa->registers[reg].name : "";
        if (strcmp(name + (*name == '%'), word) == 0) {
            return reg;
        }
    }
    return 0;
}

cw_reg walk_register(const walk *self, const char *word) { return whole(self, named(self, word)); }

sum walk_name(walk *self, const char *name) {
    uint32_t **number = (uint32_t **)cw_map_put(self->arena, &self->names, name, strlen(name));
    if (!*number) {
        *number = CW_NEW(self->arena, uint32_t, 1);
        **number = FIRST_NAME + (uint32_t)self->names.count;
    }
    return symbol(**number);
}

sum walk_value(walk *self, const char *word) {
    word += *word == '#';
    char *end = NULL;
    uint64_t number = strtoull(word, &end, 0);
    if (!*end || strcmp(word, "xzr") == 0 || strcmp(word, "wzr") == 0 ||
        strcmp(word, "zero") == 0) {
        return sum_of(number);
    }
    cw_reg reg = named(self, word);
    return !reg               ? walk_name(self, word)
           : whole(self, reg) ? self->values[whole(self, reg)]
                              : (sum){0};
}

bool walk_stride(const walk *self, const sum *address, uint64_t *stride) {
    *stride = 0;
    for (size_t i = 0; i < SUM_TERMS && address->symbols[i]; i++) {
        uint32_t number = address->symbols[i];
        if (number >= FIRST_UNKNOWN || (number < FIRST_NAME && self->fates[number].kind != STEPS)) {
            return false;
        }
        *stride += number < FIRST_NAME ? self->fates[number].step * address->factors[i] : 0;
    }
    return address->known;
}

typedef struct wording {
    const char *mnemonic;
    cw_words operands;
} wording;

/* Splits at the commas outside brackets. */
static wording *split(cw_arena *arena, const char *printed) {
    char *mnemonic = llvm_mnemonic(arena, printed);
    char *rest = cw_strdup(arena, strstr(printed, mnemonic) + strlen(mnemonic));
    int depth = 0;
    for (char *at = rest; *at; at++) {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        *at = (char)(*at == ',' && !depth ? '\n' : *at);
    }
    return cw_copy(arena, &(wording){mnemonic, cw_split(arena, rest, "\n")}, sizeof(wording));
}

/* Worked out once for all equal lines, and for all the models that run them. */
static wording wording_of(llvm_target *target, const cw_desc *desc) {
    const cw_llvm_instr *instr = ((const cw_machine_instr *)desc->origin)->instr;
    if (!instr) {
        return (wording){""};
    }
    void **known = cw_map_put(target->arena, &target->wordings, &instr, sizeof(void *));
    if (!*known) {
        *known = split(target->arena,
                       is_x86(target) ? target->api->print(target->llvm, instr) : desc->text);
    }
    return *(wording *)*known;
}

static void read_steps(walk *self, const cw_desc *const *block) {
    llvm_target *target = self->target;
    if (is_x86(target) && !target->wordings.count) {
        target->api->syntax(target->llvm, 1, false); /* Intel's gives the size of every access */
    }
    self->steps = CW_NEW(self->arena, step, self->length);
    for (size_t i = 0; i < self->length; i++) {
        wording words = wording_of(target, block[i]);
        self->steps[i] = (step){block[i], words.mnemonic, words.operands};
    }
}

static void find_wholes(walk *self) {
    const cw_isa *isa = &self->target->isa;
    self->wholes = CW_NEW(self->arena, cw_reg, isa->register_count);
    for (const cw_register_class *of = isa->classes; of < isa->classes + isa->class_count; of++) {
        for (size_t i = 0; strcmp(of->name, "int") == 0 && i < of->count; i++) {
            const cw_register *member = &isa->registers[of->members[i]];
            self->wholes[of->members[i]] = of->members[i];
            for (size_t sub = 0; sub < member->sub_count; sub++) {
                self->wholes[member->subs[sub]] = of->members[i];
            }
        }
    }
}

static void iterate(walk *self, results (*effects)(walk *)) {
    enum { UNKNOWNS_EACH = 8 };
    for (size_t reg = 1; reg < self->target->isa.register_count; reg++) {
        if (self->wholes[reg] == reg) {
            bool follows = self->fates[reg].kind == FOLLOWS;
            self->values[reg] = follows ? self->fates[reg].start : symbol((uint32_t)reg);
        }
    }
    for (size_t at = 0; at < self->length; at++) {
        self->now = &self->steps[at];
        const cw_desc *desc = self->now->desc;
        results known = effects(self);
        for (size_t i = 0; i < desc->write_count; i++) {
            self->values[whole(self, desc->writes[i].reg)] =
                i < UNKNOWNS_EACH ? symbol((uint32_t)(FIRST_UNKNOWN + at * UNKNOWNS_EACH + i))
                                  : (sum){0};
        }
        for (size_t i = 0; i < CW_COUNT(known.regs); i++) {
            if (known.regs[i] && known.values[i].known) {
                self->values[known.regs[i]] = known.values[i];
            }
        }
    }
}

/* Whether any register follows others, so that the addresses need working out again. */
static bool settle_fates(walk *self) {
    size_t count = self->target->isa.register_count;
    for (size_t reg = 1; reg < count; reg++) {
        sum start = symbol((uint32_t)reg);
        if (sums_alike(&self->values[reg], &start)) {
            self->fates[reg] = (register_fate){STEPS, self->values[reg].constant};
        }
    }
    bool any = false;
    for (size_t reg = 1; reg < count; reg++) {
        uint64_t stride = 0;
        if (self->fates[reg].kind == VARIES && walk_stride(self, &self->values[reg], &stride)) {
            self->fates[reg] =
                (register_fate){FOLLOWS, 0, sum_add(self->values[reg], sum_of(stride), UINT64_MAX)};
            any = true;
        }
    }
    return any;
}

bool walk_loop(walk *self, const cw_desc *const *block, size_t length) {
    const char *name = self->target->isa.name;
    results (*effects)(walk *) = strcmp(name, "x86-64") == 0                    ? x86_effects
                                 : strcmp(name, "aarch64") == 0                 ? aarch64_effects
                                 : strncmp(name, "riscv", strlen("riscv")) == 0 ? riscv_effects
                                                                                : NULL;
    if (!effects) {
        return false;
    }
    size_t registers = self->target->isa.register_count;
    self->length = length;
    self->values = CW_NEW(self->arena, sum, registers);
    self->fates = CW_NEW(self->arena, register_fate, registers);
    read_steps(self, block);
    find_wholes(self);
    iterate(self, effects);
    if (settle_fates(self)) {
        iterate(self, effects);
    }
    return true;
}
