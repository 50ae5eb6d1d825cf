/* AArch64 instructions in litmus tests. */
#include "parser.h"

#include <string.h>
#include <strings.h>

static int find_register(const char *name, unsigned *size) {
    *size = *name == 'w' || *name == 'W' ? 4 : 8;
    if (strcasecmp(name, "wzr") == 0 || strcasecmp(name, "xzr") == 0) {
        return 0;
    }
    int number = litmus_numbered(name, *size == 4 ? 'w' : 'x', 30);
    return number < 0 ? -1 : number + 1;
}

static const char *register_name(cw_arena *arena, unsigned reg) {
    return reg ? cw_format(arena, "X%u", reg - 1) : "XZR";
}

/* ---- Operands ---- */

enum { SIGNED = 16, RIGHT = 32 };

static const litmus_word extensions[] = {{"uxtb", 1},
                                         {"uxth", 2},
                                         {"uxtw", 4},
                                         {"uxtx", 8},
                                         {"lsl", 0},
                                         {"sxtb", SIGNED | 1},
                                         {"sxth", SIGNED | 2},
                                         {"sxtw", SIGNED | 4},
                                         {"sxtx", 8},
                                         {"lsr", RIGHT},
                                         {"asr", SIGNED | RIGHT},
                                         {NULL, 0}};

static const litmus_word conditions[] = {{"eq", 0},  {"ne", 1},  {"cs", 2},  {"hs", 2},  {"cc", 3},
                                         {"lo", 3},  {"mi", 4},  {"pl", 5},  {"vs", 6},  {"vc", 7},
                                         {"hi", 8},  {"ls", 9},  {"ge", 10}, {"lt", 11}, {"gt", 12},
                                         {"le", 13}, {"al", 14}, {NULL, 0}};

static bool is_number(const char *word, uint64_t *value) {
    return litmus_number(word + (*word == '#'), value);
}

/* A register or a number in words[0], and in words[1] any extension or shift. */
static bool read_operand(litmus_parser *parser, char **words, size_t count,
                         cw_litmus_operand *operand) {
    if (!is_number(words[0], &operand->constant)) {
        if (*words[0] == '#') {
            return litmus_bad_operand(parser, words[0], "a number");
        }
        if (!litmus_register(parser, words[0], &operand->reg, &operand->size)) {
            return false;
        }
    }
    if (count < 2) {
        return true;
    }
    const char *rest = cw_lower(parser->arena, words[1]);
    const litmus_word *extension = litmus_strip_any(&rest, extensions);
    uint64_t shift = 0;
    if (!extension || (*rest && !is_number(rest + strspn(rest, " \t"), &shift)) || shift > 63 ||
        (extension->value & RIGHT && operand->constant)) {
        return litmus_bad_operand(parser, words[1],
                                  "an extension such as SXTW, or a shift such as LSL #2");
    }
    operand->size = extension->value % SIGNED ? extension->value % SIGNED : operand->size;
    operand->sign = extension->value & SIGNED;
    *(extension->value & RIGHT ? &operand->right : &operand->left) = (uint8_t)shift;
    operand->constant <<= shift;
    return true;
}

static bool read_address(litmus_parser *parser, char *word, cw_litmus_instr *instr) {
    size_t length = strlen(word);
    char *parts[LITMUS_MAX_WORDS];
    size_t count = word[0] == '[' && word[length - 1] == ']'
                       ? litmus_split(cw_strndup(parser->arena, word + 1, length - 2), parts)
                       : 0;
    if (count < 1 || count > 3) {
        return litmus_bad_operand(parser, word, "an address such as [X1] or [X1,W2,SXTW]");
    }
    return litmus_register(parser, parts[0], &instr->a.reg, NULL) &&
           (count == 1 || read_operand(parser, parts + 1, count - 1, &instr->b));
}

static bool read_condition(litmus_parser *parser, const char *word, cw_litmus_instr *instr) {
    const litmus_word *condition = litmus_find(conditions, word);
    instr->alu = CW_LITMUS_CONDITION;
    instr->a.reg = CW_LITMUS_FLAGS;
    instr->b.constant = condition ? condition->value : 0;
    return condition || litmus_bad_operand(parser, word, "a condition such as EQ");
}

/* ---- Accesses ---- */

enum { ACQUIRE = CW_TAG_ACQ | CW_TAG_SC };

static const litmus_word loads[] = {{"ldr", 0},
                                    {"ldur", 0},
                                    {"ldar", ACQUIRE},
                                    {"ldapr", CW_TAG_ACQ},
                                    {"ldapur", CW_TAG_ACQ},
                                    {"ldxr", CW_TAG_ATOMIC},
                                    {"ldaxr", CW_TAG_ATOMIC | ACQUIRE},
                                    {NULL, 0}};

static const litmus_word stores[] = {{"str", 0},
                                     {"stur", 0},
                                     {"stlr", CW_TAG_REL},
                                     {"stlur", CW_TAG_REL},
                                     {"stxr", CW_TAG_ATOMIC},
                                     {"stlxr", CW_TAG_ATOMIC | CW_TAG_REL},
                                     {NULL, 0}};

static const litmus_word updates[] = {{"add", CW_LITMUS_ADD},
                                      {"clr", CW_LITMUS_AND_NOT},
                                      {"eor", CW_LITMUS_XOR},
                                      {"set", CW_LITMUS_OR},
                                      {"smax", CW_LITMUS_MAX},
                                      {"smin", CW_LITMUS_MIN},
                                      {"umax", CW_LITMUS_MAX_UNSIGNED},
                                      {"umin", CW_LITMUS_MIN_UNSIGNED},
                                      {NULL, 0}};

/* SWP, CAS, LDADD, STADD and their like. */
static bool strip_atomic(const char **rest, cw_litmus_instr *instr) {
    bool store = **rest == 's' && (*rest)[1] == 't';
    instr->kind = litmus_strip(rest, "cas") ? CW_LITMUS_COMPARE_SWAP : CW_LITMUS_UPDATE;
    if (instr->kind == CW_LITMUS_UPDATE && !litmus_strip(rest, "swp")) {
        const litmus_word *update =
            litmus_strip(rest, store ? "st" : "ld") ? litmus_strip_any(rest, updates) : NULL;
        if (!update) {
            return false;
        }
        instr->alu = update->value;
    }
    instr->tags = CW_TAG_ATOMIC | (store ? CW_TAG_NORET : litmus_strip(rest, "a") ? ACQUIRE : 0);
    instr->tags |= litmus_strip(rest, "l") ? CW_TAG_REL : 0;
    return true;
}

static bool is_access(const char *rest, cw_litmus_instr *instr) {
    const litmus_word *load = litmus_strip_any(&rest, loads);
    const litmus_word *store = load ? NULL : litmus_strip_any(&rest, stores);
    if (load) {
        *instr = (cw_litmus_instr){.kind = CW_LITMUS_LOAD, .tags = load->value};
        instr->width = litmus_strip(&rest, "s");
    } else if (store) {
        instr->kind = store->value & CW_TAG_ATOMIC ? CW_LITMUS_CONDITIONAL : CW_LITMUS_STORE;
        instr->tags = store->value;
    } else if (!strip_atomic(&rest, instr)) {
        return false;
    }
    instr->size = *rest == 'b' ? 1 : *rest == 'h' ? 2 : *rest == 'w' && instr->width ? 4 : 0;
    return !rest[instr->size != 0] && (instr->size || !instr->width);
}

/* The last operands: an address, which [X1,#8]! and [X1],#8 also write back. */
static bool emit_access(litmus_parser *parser, cw_litmus_instr instr, size_t at) {
    char *word = parser->words[at];
    bool before = *word && word[strlen(word) - 1] == '!';
    bool after = at + 1 < parser->word_count;
    word[strlen(word) - before] = '\0';
    if (!read_address(parser, cw_trim(word), &instr)) {
        return false;
    }
    cw_litmus_instr step = {
        .alu = CW_LITMUS_ADD, .a = instr.a, .b = instr.b, .result = instr.a.reg};
    if (after && (before || !is_number(parser->words[at + 1], &step.b.constant))) {
        return litmus_bad_operand(parser, parser->words[at + 1], "a step such as [X1],#8");
    }
    return litmus_emit(parser, instr) && (!(before || after) || litmus_emit(parser, step));
}

static bool decode_access(litmus_parser *parser, cw_litmus_instr instr) {
    uint8_t *registers[2] = {&instr.result, &instr.c.reg};
    size_t count = instr.kind == CW_LITMUS_LOAD ? 1 : 2;
    if (instr.kind == CW_LITMUS_STORE || instr.kind == CW_LITMUS_UPDATE) {
        registers[0] = &instr.c.reg;
        registers[1] = &instr.result;
        count -= instr.kind == CW_LITMUS_STORE || instr.tags & CW_TAG_NORET;
    }
    if (!litmus_count(parser, count + 1, count + 2)) {
        return false;
    }
    uint8_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!litmus_register(parser, parser->words[i], registers[i], &size)) {
            return false;
        }
    }
    instr.width = instr.width ? size : 0;
    instr.size = instr.size ? instr.size : size;
    instr.d.reg = instr.kind == CW_LITMUS_COMPARE_SWAP ? instr.result : 0;
    if (instr.kind >= CW_LITMUS_UPDATE && !instr.result) {
        instr.tags = (instr.tags & ~(unsigned)ACQUIRE) | CW_TAG_NORET;
    }
    return emit_access(parser, instr, count);
}

static bool decode_barrier(litmus_parser *parser) {
    static const litmus_word domains[] = {{"ish", 0}, {"osh", 0}, {NULL, 0}};
    if (!litmus_count(parser, 1, 1)) {
        return false;
    }
    const char *rest = cw_lower(parser->arena, parser->words[0]);
    bool domain = litmus_strip_any(&rest, domains);
    if (strcmp(rest, domain ? "" : "sy") == 0) {
        return litmus_emit_fence(parser, "dmb.sy");
    }
    if (strcmp(rest, "ld") == 0 || strcmp(rest, "st") == 0) {
        return litmus_emit_fence(parser, *rest == 'l'                 ? "dmb.ld"
                                         : parser->mnemonic[1] == 's' ? "dsb.st"
                                                                      : "dmb.st");
    }
    return litmus_bad_operand(parser, parser->words[0], "SY, LD or ST, or an ISH or OSH form");
}

/* ---- Branches and arithmetic ---- */

static bool decode_branch(litmus_parser *parser) {
    static const litmus_word tests[] = {{"cbz", CW_LITMUS_EQUAL},
                                        {"cbnz", CW_LITMUS_UNEQUAL},
                                        {"tbz", CW_LITMUS_NO_BIT},
                                        {"tbnz", CW_LITMUS_ANY_BIT},
                                        {NULL, 0}};
    const char *name = parser->mnemonic;
    const litmus_word *test = litmus_find(tests, name);
    if (!test && strcmp(name, "b") != 0 && strncmp(name, "b.", 2) != 0) {
        return litmus_unsupported(parser);
    }
    size_t count = !test ? 1 : *name == 'c' ? 2 : 3;
    cw_litmus_instr instr = {.kind = CW_LITMUS_BRANCH, .alu = test ? test->value : CW_LITMUS_EQUAL};
    uint64_t bit = 0;
    if (!litmus_count(parser, count, count) ||
        (test && !litmus_register(parser, parser->words[0], &instr.a.reg, &instr.size)) ||
        (name[1] == '.' && !read_condition(parser, name + 2, &instr))) {
        return false;
    }
    if (count == 3) {
        if (!is_number(parser->words[1], &bit) || bit >= 8U * instr.size) {
            return litmus_bad_operand(parser, parser->words[1], "the number of a bit");
        }
        instr.b.constant = CW_BIT(bit);
    }
    instr.label = parser->words[count - 1];
    return litmus_emit(parser, instr);
}

enum { INCREMENTS = 1, INVERTS = 2, SETS = 4 };

static const litmus_word selects[] = {{"csel", 0},
                                      {"csinc", INCREMENTS},
                                      {"csinv", INVERTS},
                                      {"csneg", INVERTS | INCREMENTS},
                                      {"cset", SETS | INCREMENTS},
                                      {"csetm", SETS | INVERTS},
                                      {NULL, 0}};

static bool decode_select(litmus_parser *parser, unsigned how) {
    bool set = how & SETS;
    cw_litmus_operand changed = {.constant = how & INCREMENTS, .inverted = how & INVERTS};
    cw_litmus_instr instr = {.kind = CW_LITMUS_SELECT};
    *(set ? &instr.c : &instr.d) = changed;
    size_t count = set ? 2 : 4;
    return litmus_count(parser, count, count) &&
           litmus_register(parser, parser->words[0], &instr.result, &instr.size) &&
           (set || (litmus_register(parser, parser->words[1], &instr.c.reg, NULL) &&
                    litmus_register(parser, parser->words[2], &instr.d.reg, NULL))) &&
           read_condition(parser, parser->words[count - 1], &instr) && litmus_emit(parser, instr);
}

enum { SETS_FLAGS = 64, NO_RESULT = 128, ONE_SOURCE = 256, INVERSE = 512, KEEPS = 1024 };

static const litmus_word operations[] = {{"mov", CW_LITMUS_MOVE | ONE_SOURCE},
                                         {"movz", CW_LITMUS_MOVE | ONE_SOURCE},
                                         {"movn", CW_LITMUS_MOVE | ONE_SOURCE | INVERSE},
                                         {"movk", CW_LITMUS_OR | ONE_SOURCE | KEEPS},
                                         {"mvn", CW_LITMUS_MOVE | ONE_SOURCE | INVERSE},
                                         {"orn", CW_LITMUS_OR | INVERSE},
                                         {"eon", CW_LITMUS_XOR | INVERSE},
                                         {"bics", CW_LITMUS_AND | INVERSE | SETS_FLAGS},
                                         {"neg", CW_LITMUS_SUB | ONE_SOURCE},
                                         {"eor", CW_LITMUS_XOR},
                                         {"add", CW_LITMUS_ADD},
                                         {"sub", CW_LITMUS_SUB},
                                         {"mul", CW_LITMUS_MUL},
                                         {"and", CW_LITMUS_AND},
                                         {"bic", CW_LITMUS_AND_NOT},
                                         {"orr", CW_LITMUS_OR},
                                         {"lsl", CW_LITMUS_SHIFT_LEFT},
                                         {"lsr", CW_LITMUS_SHIFT_RIGHT},
                                         {"asr", CW_LITMUS_SHIFT_SIGNED},
                                         {"adds", CW_LITMUS_ADD | SETS_FLAGS},
                                         {"subs", CW_LITMUS_SUB | SETS_FLAGS},
                                         {"ands", CW_LITMUS_AND | SETS_FLAGS},
                                         {"cmn", CW_LITMUS_ADD | SETS_FLAGS | NO_RESULT},
                                         {"cmp", CW_LITMUS_SUB | SETS_FLAGS | NO_RESULT},
                                         {"tst", CW_LITMUS_AND | SETS_FLAGS | NO_RESULT},
                                         {NULL, 0}};

static bool decode_arithmetic(litmus_parser *parser, unsigned how) {
    cw_litmus_instr instr = {.alu = how % SETS_FLAGS};
    size_t last = how & (NO_RESULT | ONE_SOURCE) ? 1 : 2;
    char **words = parser->words;
    if (!litmus_count(parser, last + 1, last + 2) ||
        !litmus_register(parser, words[0], &instr.result, &instr.size) ||
        !(how & ONE_SOURCE || litmus_register(parser, words[last - 1], &instr.a.reg, NULL)) ||
        !read_operand(parser, words + last, parser->word_count - last, &instr.b)) {
        return false;
    }
    if (how & INVERSE) {
        instr.b.inverted = true;
        instr.b.constant = -instr.b.constant; /* ~(r + c) is ~r - c */
    }
    if (how & KEEPS) {
        instr.a.reg = instr.result;
        litmus_emit(parser, (cw_litmus_instr){.alu = CW_LITMUS_AND_NOT,
                                              .a = instr.a,
                                              .b.constant = UINT64_C(0xffff) << instr.b.left,
                                              .result = instr.result});
    }
    if (how & SETS_FLAGS) {
        litmus_emit(parser, litmus_flags_of(instr));
    }
    return how & NO_RESULT || litmus_emit(parser, instr);
}

static bool decode(litmus_parser *parser) {
    const char *name = parser->mnemonic;
    cw_litmus_instr instr = {0};
    const litmus_word *word = litmus_find(operations, name);
    if (word) {
        return decode_arithmetic(parser, word->value);
    }
    if (is_access(name, &instr)) {
        return decode_access(parser, instr);
    }
    if (strcmp(name, "dmb") == 0 || strcmp(name, "dsb") == 0) {
        return decode_barrier(parser);
    }
    if (strcmp(name, "isb") == 0) {
        return litmus_count(parser, 0, 1) && litmus_emit_fence(parser, name);
    }
    word = litmus_find(selects, name);
    if (word) {
        return decode_select(parser, word->value);
    }
    word = litmus_find(extensions, name);
    if (word) {
        instr =
            (cw_litmus_instr){.b = {.size = word->value % SIGNED, .sign = word->value & SIGNED}};
        return litmus_count(parser, 2, 2) &&
               litmus_register(parser, parser->words[0], &instr.result, &instr.size) &&
               litmus_register(parser, parser->words[1], &instr.b.reg, NULL) &&
               litmus_emit(parser, instr);
    }
    return decode_branch(parser);
}

const litmus_isa litmus_aarch64 = {"AArch64", find_register, register_name, decode};
