/* RISC-V instructions in litmus tests. */
#include "parser.h"

#include <string.h>
#include <strings.h>

static int find_register(const char *name, unsigned *size) {
    static const char *const abi[] = {"zero", "ra", "sp",  "gp",  "tp", "t0", "t1", "t2",
                                      "s0",   "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
                                      "a6",   "a7", "s2",  "s3",  "s4", "s5", "s6", "s7",
                                      "s8",   "s9", "s10", "s11", "t3", "t4", "t5", "t6"};
    *size = 8;
    int reg = strcasecmp(name, "fp") == 0 ? 8 : litmus_numbered(name, 'x', 31);
    for (size_t i = 0; reg < 0 && i < CW_COUNT(abi); i++) {
        reg = strcasecmp(name, abi[i]) == 0 ? (int)i : -1;
    }
    return reg;
}

static const char *register_name(cw_arena *arena, unsigned reg) {
    return cw_format(arena, "x%u", reg);
}

static bool read_register(litmus_parser *parser, size_t at, uint8_t *reg) {
    return litmus_register(parser, parser->words[at], reg, NULL);
}

static bool read_number(litmus_parser *parser, const char *word, uint64_t *value) {
    return litmus_number(word, value) || litmus_bad_operand(parser, word, "a number");
}

/* OFFSET(REGISTER), as the last operand. */
static bool read_address(litmus_parser *parser, cw_litmus_operand *address) {
    char *word = parser->words[parser->word_count - 1];
    char *open = strchr(word, '(');
    char *close = strchr(word, ')');
    if (!open || !close || close[1]) {
        return litmus_bad_operand(parser, word, "an address such as 0(x6)");
    }
    *open = *close = '\0';
    return (!*word || read_number(parser, cw_trim(word), &address->constant)) &&
           litmus_register(parser, cw_trim(open + 1), &address->reg, NULL);
}

/* ---- Accesses ---- */

static const litmus_word sizes[] = {{"b", 1}, {"h", 2}, {"w", 4}, {"d", 8}, {NULL, 0}};

static const litmus_word updates[] = {
    {"amoswap.", CW_LITMUS_MOVE},         {"amoadd.", CW_LITMUS_ADD},
    {"amoand.", CW_LITMUS_AND},           {"amoor.", CW_LITMUS_OR},
    {"amoxor.", CW_LITMUS_XOR},           {"amomin.", CW_LITMUS_MIN},
    {"amomax.", CW_LITMUS_MAX},           {"amominu.", CW_LITMUS_MIN_UNSIGNED},
    {"amomaxu.", CW_LITMUS_MAX_UNSIGNED}, {NULL, 0}};

static const litmus_word accesses[] = {
    {"lr.", CW_LITMUS_LOAD}, {"sc.", CW_LITMUS_CONDITIONAL}, {"amocas.", CW_LITMUS_COMPARE_SWAP},
    {"l", CW_LITMUS_LOAD},   {"s", CW_LITMUS_STORE},         {NULL, 0}};

static const litmus_word annotations[] = {{"", 0},
                                          {".aq", CW_TAG_ACQ},
                                          {".rl", CW_TAG_REL},
                                          {".aq.rl", CW_TAG_ACQ | CW_TAG_REL},
                                          {".aqrl", CW_TAG_ACQ | CW_TAG_REL},
                                          {NULL, 0}};

static bool is_access(const char *rest, cw_litmus_instr *instr) {
    const litmus_word *update = litmus_strip_any(&rest, updates);
    const litmus_word *access = update ? NULL : litmus_strip_any(&rest, accesses);
    const litmus_word *size = update || access ? litmus_strip_any(&rest, sizes) : NULL;
    if (!size) {
        return false;
    }
    bool atomic = update || access->name[1];
    instr->kind = update ? CW_LITMUS_UPDATE : access->value;
    instr->alu = update ? update->value : CW_LITMUS_MOVE;
    instr->size = (uint8_t)size->value;
    instr->width = !atomic && instr->kind == CW_LITMUS_LOAD && litmus_strip(&rest, "u") ? 0 : 8;
    const litmus_word *order = litmus_find(annotations, rest);
    /* Only atomics are RCsc, so sw.rl followed by lw.aq is unordered. */
    instr->tags = order ? order->value : 0;
    instr->tags |= atomic ? CW_TAG_ATOMIC | (instr->tags ? CW_TAG_SC : 0) : 0;
    return order;
}

static bool decode_access(litmus_parser *parser, cw_litmus_instr instr) {
    bool plain = instr.kind == CW_LITMUS_LOAD || instr.kind == CW_LITMUS_STORE;
    if (!litmus_count(parser, 3 - plain, 3 - plain) || !read_address(parser, &instr.a) ||
        !read_register(parser, 0, instr.kind == CW_LITMUS_STORE ? &instr.c.reg : &instr.result) ||
        !(plain || read_register(parser, 1, &instr.c.reg))) {
        return false;
    }
    instr.d.reg = instr.kind == CW_LITMUS_COMPARE_SWAP ? instr.result : 0;
    return litmus_emit(parser, instr);
}

/* Devices are not modelled, so of i, o, r and w only the last two count. */
static bool read_fence_set(litmus_parser *parser, size_t at, const char **set) {
    const char *word = cw_lower(parser->arena, parser->words[at]);
    *set = strchr(word, 'r') ? strchr(word, 'w') ? "rw" : "r" : strchr(word, 'w') ? "w" : NULL;
    return (*word && !word[strspn(word, "iorw")]) ||
           litmus_bad_operand(parser, parser->words[at], "r, w or rw");
}

static bool decode_fence(litmus_parser *parser) {
    const char *before = "rw";
    const char *after = "rw";
    if (parser->word_count && !(litmus_count(parser, 2, 2) && read_fence_set(parser, 0, &before) &&
                                read_fence_set(parser, 1, &after))) {
        return false;
    }
    return !before || !after ||
           litmus_emit_fence(parser, cw_format(parser->arena, "fence.%s.%s", before, after));
}

/* ---- Branches and arithmetic ---- */

enum { SWAPPED = 64, IMMEDIATE = 128 };

static const litmus_word branches[] = {{"beq", CW_LITMUS_EQUAL},
                                       {"bne", CW_LITMUS_UNEQUAL},
                                       {"bltu", CW_LITMUS_BELOW},
                                       {"bgeu", CW_LITMUS_NOT_BELOW},
                                       {"blt", CW_LITMUS_LESS},
                                       {"bge", CW_LITMUS_AT_LEAST},
                                       {"bgtu", CW_LITMUS_BELOW | SWAPPED},
                                       {"bleu", CW_LITMUS_NOT_BELOW | SWAPPED},
                                       {"bgt", CW_LITMUS_LESS | SWAPPED},
                                       {"ble", CW_LITMUS_AT_LEAST | SWAPPED},
                                       {NULL, 0}};

static bool decode_branch(litmus_parser *parser, unsigned how, size_t registers) {
    cw_litmus_instr instr = {.kind = CW_LITMUS_BRANCH, .alu = how % SWAPPED};
    if (!litmus_count(parser, registers + 1, registers + 1)) {
        return false;
    }
    for (size_t i = 0; i < registers; i++) {
        if (!read_register(parser, i, i == how / SWAPPED ? &instr.a.reg : &instr.b.reg)) {
            return false;
        }
    }
    instr.label = parser->words[registers];
    return litmus_emit(parser, instr);
}

static const litmus_word operations[] = {{"sltiu", CW_LITMUS_BELOW | IMMEDIATE},
                                         {"sltu", CW_LITMUS_BELOW},
                                         {"slt", CW_LITMUS_LESS},
                                         {"add", CW_LITMUS_ADD},
                                         {"sub", CW_LITMUS_SUB},
                                         {"mul", CW_LITMUS_MUL},
                                         {"and", CW_LITMUS_AND},
                                         {"or", CW_LITMUS_OR},
                                         {"xor", CW_LITMUS_XOR},
                                         {"sll", CW_LITMUS_SHIFT_LEFT},
                                         {"srl", CW_LITMUS_SHIFT_RIGHT},
                                         {"sra", CW_LITMUS_SHIFT_SIGNED},
                                         {NULL, 0}};

static bool decode_arithmetic(litmus_parser *parser) {
    const char *rest = parser->mnemonic;
    const litmus_word *operation = litmus_strip_any(&rest, operations);
    if (!operation) {
        return litmus_unsupported(parser);
    }
    bool immediate = operation->value & IMMEDIATE || litmus_strip(&rest, "i");
    cw_litmus_instr instr = {
        .alu = operation->value % IMMEDIATE, .size = litmus_strip(&rest, "w") ? 4 : 8, .width = 8};
    if (*rest) {
        return litmus_unsupported(parser);
    }
    return litmus_count(parser, 3, 3) && read_register(parser, 0, &instr.result) &&
           read_register(parser, 1, &instr.a.reg) &&
           (immediate ? read_number(parser, parser->words[2], &instr.b.constant)
                      : read_register(parser, 2, &instr.b.reg)) &&
           litmus_emit(parser, instr);
}

enum { COPY, SIGN_EXTEND, NUMBER, UPPER };

static const litmus_word moves[] = {
    {"mv", COPY}, {"sext.w", SIGN_EXTEND}, {"li", NUMBER}, {"lui", UPPER}, {NULL, 0}};

static bool decode_move(litmus_parser *parser, unsigned how) {
    cw_litmus_instr instr = {.size = how == SIGN_EXTEND || how == UPPER ? 4 : 8, .width = 8};
    if (!litmus_count(parser, 2, 2) || !read_register(parser, 0, &instr.result) ||
        !(how >= NUMBER ? read_number(parser, parser->words[1], &instr.b.constant)
                        : read_register(parser, 1, &instr.b.reg))) {
        return false;
    }
    instr.b.constant <<= how == UPPER ? 12 : 0;
    return litmus_emit(parser, instr);
}

static bool decode(litmus_parser *parser) {
    const char *name = parser->mnemonic;
    cw_litmus_instr instr = {0};
    if (is_access(name, &instr)) {
        return decode_access(parser, instr);
    }
    if (strcmp(name, "fence") == 0) {
        return decode_fence(parser);
    }
    if (strcmp(name, "fence.i") == 0 || strcmp(name, "fence.tso") == 0) {
        return litmus_count(parser, 0, 0) && litmus_emit_fence(parser, name);
    }
    const litmus_word *move = litmus_find(moves, name);
    if (move) {
        return decode_move(parser, move->value);
    }
    if (strcmp(name, "j") == 0) {
        return decode_branch(parser, CW_LITMUS_EQUAL, 0);
    }
    const litmus_word *branch = litmus_strip_any(&name, branches);
    if (branch && (!*name || strcmp(name, "z") == 0)) {
        return decode_branch(parser, branch->value, *name ? 1 : 2);
    }
    return decode_arithmetic(parser);
}

const litmus_isa litmus_riscv = {"RISCV", find_register, register_name, decode};
