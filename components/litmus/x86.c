/* x86 instructions in litmus tests: X86 is in Intel's order of operands, and X86_64 in AT&T's. */
#include "parser.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { RAX = 1, NAMED = 8 };

static const char *const names[NAMED][4] = {
    {"al", "ax", "eax", "rax"},  {"bl", "bx", "ebx", "rbx"},  {"cl", "cx", "ecx", "rcx"},
    {"dl", "dx", "edx", "rdx"},  {"sil", "si", "esi", "rsi"}, {"dil", "di", "edi", "rdi"},
    {"bpl", "bp", "ebp", "rbp"}, {"spl", "sp", "esp", "rsp"}};

static int find_register(const char *name, unsigned *size) {
    static const char *const suffixes[] = {"b", "w", "d", ""};
    name += *name == '%';
    char number[4] = {0};
    size_t length = *name ? 1 + strspn(name + 1, "0123456789") : 0;
    int numbered =
        length < sizeof number ? litmus_numbered(memcpy(number, name, length), 'r', 15) : -1;
    for (unsigned width = CW_COUNT(suffixes); width--;) {
        *size = 1U << width;
        if (numbered >= NAMED && strcasecmp(name + length, suffixes[width]) == 0) {
            return RAX + numbered;
        }
        for (int reg = 0; reg < NAMED; reg++) {
            if (strcasecmp(name, names[reg][width]) == 0) {
                return RAX + reg;
            }
        }
    }
    return -1;
}

static const char *long_name(cw_arena *arena, unsigned reg) {
    return reg - RAX < NAMED ? names[reg - RAX][3] : cw_format(arena, "r%u", reg - RAX);
}

static const char *short_name(cw_arena *arena, unsigned reg) {
    static const char *const upper[] = {"EAX", "EBX", "ECX", "EDX", "ESI", "EDI", "EBP", "ESP"};
    return reg - RAX < NAMED ? upper[reg - RAX] : long_name(arena, reg);
}

/* ---- Operands ---- */

typedef struct operand {
    cw_litmus_operand value; /* or the address */
    bool memory;
} operand;

/* An instruction's operands, with the destination first. */
typedef struct form {
    operand to, from;
    uint8_t size;
    bool locked;
} form;

static bool read_constant(litmus_parser *parser, const char *word, uint64_t *constant) {
    uint64_t value = 0;
    if (!litmus_number(word, &value)) {
        const cw_litmus_place *variable = litmus_variable(parser, word);
        if (!variable) {
            return false;
        }
        value = cw_litmus_address(variable->index);
    }
    *constant += value;
    return true;
}

static bool read_address(litmus_parser *parser, char *word, cw_litmus_operand *address) {
    char *open = strpbrk(word, "[(");
    char *close = strchr(open, *open == '[' ? ']' : ')');
    if (!close || close[1] || strpbrk(open, ",+*")) {
        return litmus_bad_operand(parser, word, "a variable or one register as the address");
    }
    *open = *close = '\0';
    if (*word && !read_constant(parser, cw_trim(word), &address->constant)) {
        return false;
    }
    const char *inner = cw_trim(open + 1);
    unsigned size = 0;
    bool in_register = parser->test->isa == &litmus_x86
                           ? find_register(inner, &size) >= 0 && size == 4
                           : *inner == '%';
    return in_register ? litmus_register(parser, inner, &address->reg, NULL)
                       : read_constant(parser, inner, &address->constant);
}

static bool read_operand(litmus_parser *parser, char *word, operand *read, uint8_t *size) {
    read->memory = strpbrk(word, "[(");
    if (read->memory) {
        return read_address(parser, word, &read->value);
    }
    if (*word == '$' || *word == '-' || isdigit((unsigned char)*word)) {
        return read_constant(parser, word + (*word == '$'), &read->value.constant);
    }
    uint8_t found = 0;
    if (!litmus_register(parser, word, &read->value.reg, &found)) {
        return false;
    }
    if (*size && *size != found) {
        return litmus_bad_operand(parser, word, "a register of the instruction's size");
    }
    *size = found;
    return true;
}

static bool read_form(litmus_parser *parser, size_t count, form *f) {
    size_t to = parser->test->isa == &litmus_x86 ? 0 : count - 1;
    if (!litmus_count(parser, count, count) ||
        !read_operand(parser, parser->words[to], &f->to, &f->size) ||
        (count == 2 && !read_operand(parser, parser->words[1 - to], &f->from, &f->size))) {
        return false;
    }
    f->size = f->size ? f->size : 4;
    return !(f->to.memory && f->from.memory) ||
           litmus_fail(parser, "'%s' has two operands in memory; use a register", parser->text);
}

/* ---- The steps that instructions are made of ---- */

static cw_litmus_operand in(uint8_t reg) { return (cw_litmus_operand){.reg = reg}; }

/* A write of one or two bytes keeps the rest of its register. */
static bool emit_into(litmus_parser *parser, cw_litmus_instr instr, uint8_t reg) {
    bool partial = instr.size < 4 && reg < CW_LITMUS_FLAGS;
    instr.result = partial ? CW_LITMUS_TEMP2 : reg;
    cw_litmus_alu merge = instr.size == 1 ? CW_LITMUS_MERGE_BYTE : CW_LITMUS_MERGE_HALF;
    return litmus_emit(parser, instr) &&
           (!partial ||
            litmus_emit(parser,
                        (cw_litmus_instr){
                            .alu = merge, .a = in(reg), .b = in(CW_LITMUS_TEMP2), .result = reg}));
}

static bool emit_fetch(litmus_parser *parser, const form *f, const operand *from, uint8_t reg) {
    cw_litmus_instr load = {.kind = CW_LITMUS_LOAD, .a = from->value, .size = f->size};
    cw_litmus_instr move = {.alu = CW_LITMUS_MOVE, .b = from->value, .size = f->size};
    return emit_into(parser, from->memory ? load : move, reg);
}

/* An operand's value, loaded first if it is in memory. */
static cw_litmus_operand value_of(litmus_parser *parser, const form *f, const operand *from) {
    return from->memory && emit_fetch(parser, f, from, CW_LITMUS_TEMP) ? in(CW_LITMUS_TEMP)
                                                                       : from->value;
}

static bool emit_put(litmus_parser *parser, const form *f, const operand *to,
                     cw_litmus_operand value) {
    if (!to->memory) {
        return emit_fetch(parser, f, &(operand){value, false}, to->value.reg);
    }
    return litmus_emit(
        parser,
        (cw_litmus_instr){.kind = CW_LITMUS_STORE, .a = to->value, .c = value, .size = f->size});
}

/* Leaves the destination's old value in CW_LITMUS_TEMP. */
static bool emit_update(litmus_parser *parser, const form *f, cw_litmus_alu alu,
                        cw_litmus_operand by) {
    if (f->locked) {
        return litmus_emit(parser, (cw_litmus_instr){.kind = CW_LITMUS_UPDATE,
                                                     .alu = alu,
                                                     .a = f->to.value,
                                                     .c = by,
                                                     .result = CW_LITMUS_TEMP,
                                                     .size = f->size,
                                                     .tags = CW_TAG_ATOMIC});
    }
    cw_litmus_instr compute = {.alu = alu, .a = in(CW_LITMUS_TEMP), .b = by, .size = f->size};
    return emit_fetch(parser, f, &f->to, CW_LITMUS_TEMP) &&
           emit_into(parser, compute, CW_LITMUS_TEMP2) &&
           emit_put(parser, f, &f->to, in(CW_LITMUS_TEMP2));
}

static bool emit_flags(litmus_parser *parser, cw_litmus_instr operation) {
    if (operation.alu == CW_LITMUS_OR || operation.alu == CW_LITMUS_XOR ||
        operation.alu == CW_LITMUS_MUL) {
        emit_into(parser, operation, CW_LITMUS_TEMP2);
        operation.a = operation.b = in(CW_LITMUS_TEMP2);
    }
    return litmus_emit(parser, litmus_flags_of(operation));
}

/* ---- Instructions ---- */

enum {
    COMPARES = 64,
    BY_ONE = 128,
    BY_MINUS_ONE = 256,
    KEEPS_FLAGS = 512,
    EXCHANGES = 1024,
    SWAPS_IF_EQUAL = 2048
};

static const litmus_word operations[] = {{"mov", CW_LITMUS_MOVE},
                                         {"xchg", CW_LITMUS_MOVE | EXCHANGES},
                                         {"xadd", CW_LITMUS_ADD | EXCHANGES},
                                         {"cmpxchg", SWAPS_IF_EQUAL},
                                         {"cmp", CW_LITMUS_SUB | COMPARES},
                                         {"test", CW_LITMUS_AND | COMPARES},
                                         {"add", CW_LITMUS_ADD},
                                         {"sub", CW_LITMUS_SUB},
                                         {"and", CW_LITMUS_AND},
                                         {"or", CW_LITMUS_OR},
                                         {"xor", CW_LITMUS_XOR},
                                         {"inc", CW_LITMUS_ADD | BY_ONE},
                                         {"dec", CW_LITMUS_SUB | BY_ONE},
                                         {"not", CW_LITMUS_XOR | BY_MINUS_ONE | KEEPS_FLAGS},
                                         {"neg", CW_LITMUS_MUL | BY_MINUS_ONE},
                                         {NULL, 0}};

static bool emit_compare_exchange(litmus_parser *parser, const form *f) {
    cw_litmus_instr swap = {.kind = CW_LITMUS_COMPARE_SWAP,
                            .a = f->to.value,
                            .c = f->from.value,
                            .d = in(RAX),
                            .size = f->size,
                            .tags = CW_TAG_ATOMIC};
    cw_litmus_instr compare = {
        .alu = CW_LITMUS_SUB, .a = in(RAX), .b = in(CW_LITMUS_TEMP), .size = f->size};
    cw_litmus_instr choose = compare;
    choose.kind = CW_LITMUS_SELECT;
    choose.alu = CW_LITMUS_EQUAL;
    choose.c = f->from.value;
    choose.d = in(CW_LITMUS_TEMP);
    if (f->locked) {
        emit_into(parser, swap, CW_LITMUS_TEMP);
    } else {
        emit_fetch(parser, f, &f->to, CW_LITMUS_TEMP);
        emit_into(parser, choose, CW_LITMUS_TEMP2);
        emit_put(parser, f, &f->to, in(CW_LITMUS_TEMP2));
    }
    /* A write of EAX clears the rest of RAX, but one that finds them equal writes nothing. */
    cw_litmus_instr keep = {.kind = CW_LITMUS_SELECT,
                            .alu = CW_LITMUS_CONDITION,
                            .a = in(CW_LITMUS_FLAGS),
                            .c = in(RAX),
                            .d = in(CW_LITMUS_TEMP),
                            .result = RAX};
    bool widens = f->size == 4 && parser->test->isa == &litmus_x86_64;
    return emit_flags(parser, compare) &&
           (widens ? litmus_emit(parser, keep)
                   : emit_put(parser, f, &(operand){in(RAX)}, in(CW_LITMUS_TEMP)));
}

static bool emit_operation(litmus_parser *parser, form *f, unsigned how) {
    cw_litmus_instr operation = {.alu = how % COMPARES, .a = in(CW_LITMUS_TEMP), .size = f->size};
    if (how == CW_LITMUS_MOVE) {
        return f->to.memory ? emit_put(parser, f, &f->to, f->from.value)
                            : emit_fetch(parser, f, &f->from, f->to.value.reg);
    }
    if (how & COMPARES || (!f->to.memory && !(how & EXCHANGES))) {
        operation.a = value_of(parser, f, &f->to);
        operation.b = value_of(parser, f, &f->from);
        return (how & KEEPS_FLAGS || emit_flags(parser, operation)) &&
               (how & COMPARES || emit_into(parser, operation, f->to.value.reg));
    }
    operation.b = f->from.value;
    return emit_update(parser, f, operation.alu, operation.b) &&
           (how & KEEPS_FLAGS || operation.alu == CW_LITMUS_MOVE ||
            emit_flags(parser, operation)) &&
           (!(how & EXCHANGES) || emit_put(parser, f, &f->from, in(CW_LITMUS_TEMP)));
}

static bool decode_operation(litmus_parser *parser, form f, unsigned how) {
    f.from.value.constant = how & BY_ONE ? 1 : how & BY_MINUS_ONE ? UINT64_MAX : 0;
    if (!read_form(parser, how & (BY_ONE | BY_MINUS_ONE) ? 1 : 2, &f)) {
        return false;
    }
    if (how == (CW_LITMUS_MOVE | EXCHANGES) && (f.to.memory || f.from.memory)) {
        f = f.to.memory ? (form){f.to, f.from, f.size, true} : (form){f.from, f.to, f.size, true};
    }
    if (f.locked && (!f.to.memory || how == CW_LITMUS_MOVE || how & COMPARES)) {
        return litmus_fail(parser, "'%s' cannot be locked: it does not update memory",
                           parser->text);
    }
    bool constant_to = !f.to.memory && !f.to.value.reg && !(how & COMPARES);
    if (constant_to ||
        (how & (EXCHANGES | SWAPS_IF_EQUAL) && (f.from.memory || !f.from.value.reg))) {
        return litmus_fail(parser, "the operands of '%s' do not fit it; the destination comes %s",
                           parser->text, parser->test->isa == &litmus_x86 ? "first" : "last");
    }
    return how == SWAPS_IF_EQUAL ? emit_compare_exchange(parser, &f)
                                 : emit_operation(parser, &f, how);
}

static bool decode(litmus_parser *parser) {
    /* By Arm's numbers. The carry flag, which x86 sets differently, has no jump here. */
    static const litmus_word jumps[] = {{"je", 0},  {"jz", 0},   {"jne", 1},  {"jnz", 1},
                                        {"js", 4},  {"jns", 5},  {"jge", 10}, {"jl", 11},
                                        {"jg", 12}, {"jle", 13}, {"jmp", 14}, {NULL, 0}};
    static const litmus_word fences[] = {{"mfence", 0}, {"lfence", 0}, {"sfence", 0}, {NULL, 0}};
    static const litmus_word sizes[] = {{"", 0}, {"b", 1}, {"w", 2}, {"l", 4}, {"q", 8}, {NULL, 0}};
    const char *name = parser->mnemonic;
    const litmus_word *word = litmus_find(jumps, name);
    if (word) {
        return litmus_count(parser, 1, 1) &&
               litmus_emit(parser, (cw_litmus_instr){.kind = CW_LITMUS_BRANCH,
                                                     .alu = CW_LITMUS_CONDITION,
                                                     .a.reg = name[1] == 'm' ? 0 : CW_LITMUS_FLAGS,
                                                     .b.constant = word->value,
                                                     .label = parser->words[0]});
    }
    if (litmus_find(fences, name) || strcmp(name, "pause") == 0) {
        return litmus_count(parser, 0, 0) && (*name == 'p' || litmus_emit_fence(parser, name));
    }
    bool locked = litmus_strip(&name, "lock ");
    word = litmus_strip_any(&name, operations);
    const litmus_word *size = word ? litmus_find(sizes, name) : NULL;
    return size ? decode_operation(parser, (form){.size = (uint8_t)size->value, .locked = locked},
                                   word->value)
                : litmus_unsupported(parser);
}

const litmus_isa litmus_x86 = {"X86", find_register, short_name, decode};
const litmus_isa litmus_x86_64 = {"X86_64", find_register, long_name, decode};
