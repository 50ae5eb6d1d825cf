/* What an instruction is, whatever its timing: its kind, branch type, and part in memory order. */
#include "target.h"

#include <corewire/kinds.h>

#include <string.h>

static bool is_kind(const cw_desc *desc, const char *kind) { return strcmp(desc->kind, kind) == 0; }

static bool has_register_source(const cw_llvm_facts *facts) {
    for (unsigned i = facts->definitions; i < facts->operand_count; i++) {
        if (facts->operands[i].reg || facts->operands[i].memory) {
            return true;
        }
    }
    return false;
}

static cw_branch find_branch(const llvm_target *target, const cw_llvm_facts *facts,
                             const cw_desc *desc) {
    static const char *const names[] = {
        [CW_NOT_BRANCH] = "none", [CW_CONDITIONAL] = "conditional",
        [CW_JUMP] = "jump",       [CW_INDIRECT_JUMP] = "indirect_jump",
        [CW_CALL] = "call",       [CW_INDIRECT_CALL] = "indirect_call",
        [CW_RETURN] = "return"};
    bool branches = facts->branch || facts->call || facts->returns || is_kind(desc, "branch");
    if (!branches || is_kind(desc, "system")) {
        return CW_NOT_BRANCH;
    }
    const char *named = rules_match(target->rules, RULES_BRANCHES, desc->text);
    for (size_t type = 0; named && type < CW_COUNT(names); type++) {
        if (strcmp(named, names[type]) == 0) {
            return (cw_branch)type;
        }
    }
    if (facts->returns) {
        return CW_RETURN;
    }
    if (facts->call) {
        return has_register_source(facts) ? CW_INDIRECT_CALL : CW_CALL;
    }
    return facts->indirect ? CW_INDIRECT_JUMP : facts->conditional ? CW_CONDITIONAL : CW_JUMP;
}

/* Each of the two operands is a set of I, O, R and W, from bit 3 down. */
static const char *riscv_fence(const cw_llvm_facts *facts) {
    static const char *const names[4][4] = {{NULL},
                                            {NULL, "fence.w.w", "fence.w.r", "fence.w.rw"},
                                            {NULL, "fence.r.w", "fence.r.r", "fence.r.rw"},
                                            {NULL, "fence.rw.w", "fence.rw.r", "fence.rw.rw"}};
    int64_t before = facts->operands[0].immediate;
    int64_t after = facts->operands[1].immediate;
    return names[(before | before >> 2) & 3][(after | after >> 2) & 3];
}

static const char *find_kind(const llvm_target *target, const opcode_traits *traits,
                             const cw_desc *desc) {
    if (desc->branch) {
        return "branch";
    }
    if (desc->flags & CW_ATOMIC) {
        return "atomic";
    }
    if (is_kind(desc, "fence") || is_kind(desc, "system") || is_kind(desc, "nop")) {
        return desc->kind;
    }
    if (traits->traits & TRAIT_TRANSFER && desc->flags & (CW_LOAD | CW_STORE)) {
        return desc->flags & CW_LOAD ? "load" : "store";
    }
    const char *alias = is_kind(desc, "int_alu")
                            ? rules_match(target->rules, RULES_MNEMONICS, desc->mnemonic)
                            : NULL;
    return alias ? alias : desc->kind;
}

void llvm_classify(const llvm_target *target, const cw_llvm_facts *facts,
                   const opcode_traits *traits, cw_desc *desc) {
    desc->kind = traits->kind;
    desc->branch = (uint8_t)find_branch(target, facts, desc);
    const char *kind = find_kind(target, traits, desc);
    desc->kind = kind == desc->kind || !cw_kind_find(kind) ? kind : cw_kind_find(kind);
    if (is_kind(desc, "fence")) {
        desc->fence = strcmp(facts->name, "FENCE") == 0
                          ? riscv_fence(facts)
                          : rules_match(target->rules, RULES_FENCES, desc->text);
    }
    if (traits->traits & TRAIT_DISCARDS && desc->flags & CW_ATOMIC && !desc->write_count) {
        desc->flags = (desc->flags | CW_NO_RETURN) & ~(uint32_t)(CW_ACQUIRE | CW_SEQUENTIAL);
    }
}
