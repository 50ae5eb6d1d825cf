/* A litmus test, in a form that no longer depends on its instruction set. */
#ifndef COMPONENTS_LITMUS_TEST_H
#define COMPONENTS_LITMUS_TEST_H

#include <corewire/ordering.h>

enum { LITMUS_MAX_THREADS = 16, LITMUS_MAX_VARIABLES = 64 };

/* Register 0 reads as zero and ignores writes. The instruction set's own come next. */
enum { LITMUS_FLAGS = 33, LITMUS_TEMP, LITMUS_TEMP2, LITMUS_REGISTERS };

/* Variables lie on lines and in cache sets of their own, at addresses that fit a 32-bit register
 * and that no test is likely to use as a number. */
enum { LITMUS_FIRST_ADDRESS = 0x5a3c7000, LITMUS_STRIDE = 0x1100 };

typedef enum litmus_alu {
    LITMUS_MOVE, /* the second operand */
    LITMUS_ADD,
    LITMUS_SUB,
    LITMUS_MUL,
    LITMUS_AND,
    LITMUS_AND_NOT,
    LITMUS_OR,
    LITMUS_XOR,
    LITMUS_SHIFT_LEFT,
    LITMUS_SHIFT_RIGHT,
    LITMUS_SHIFT_SIGNED,
    LITMUS_MIN,
    LITMUS_MAX,
    LITMUS_MIN_UNSIGNED,
    LITMUS_MAX_UNSIGNED,
    LITMUS_EQUAL,
    LITMUS_UNEQUAL,
    LITMUS_LESS,
    LITMUS_AT_LEAST,
    LITMUS_BELOW,
    LITMUS_NOT_BELOW,
    LITMUS_ANY_BIT,
    LITMUS_NO_BIT,
    LITMUS_MERGE_BYTE, /* the first operand, with its low part from the second */
    LITMUS_MERGE_HALF,
    LITMUS_FLAGS_OF_SUB, /* N, Z, C and V, as Arm defines them */
    LITMUS_FLAGS_OF_ADD,
    LITMUS_FLAGS_OF_AND,
    LITMUS_CONDITION, /* whether the flags meet a condition, by Arm's number for it */
} litmus_alu;

/* The low `size` bytes of a register (0: all), extended, shifted and inverted, plus a constant. */
typedef struct litmus_operand {
    uint64_t constant;
    uint8_t reg, size, left, right;
    bool sign, inverted;
} litmus_operand;

typedef enum litmus_kind {
    LITMUS_COMPUTE,     /* result = alu(a, b) */
    LITMUS_SELECT,      /* result = alu(a, b) ? c : d */
    LITMUS_BRANCH,      /* to `target` if alu(a, b) */
    LITMUS_FENCE,       /* called `fence` */
    LITMUS_LOAD,        /* result = [a + b]; it reserves the address if it is tagged atomic */
    LITMUS_STORE,       /* [a + b] = c */
    LITMUS_CONDITIONAL, /* the same, if the reservation holds; result = 0 if so, or else 1 */
    LITMUS_UPDATE,      /* result = [a + b], and [a + b] = alu(result, c) */
    LITMUS_COMPARE_SWAP /* result = [a + b], and [a + b] = c if result equals d */
} litmus_kind;

/* An instruction as written is one of these or, on x86, a few. */
typedef struct litmus_instr {
    litmus_kind kind;
    litmus_alu alu;
    litmus_operand a, b, c, d;
    uint8_t result;
    uint8_t size;  /* in bytes, of the access or the operation */
    uint8_t width; /* if not 0, the result is sign-extended to this many bytes */
    unsigned tags;
    const char *fence, *label;
    size_t target;
    const char *text;
    unsigned line;
} litmus_instr;

/* A register or a variable. */
typedef struct litmus_place {
    const char *name; /* "0:x5" or "[x]" */
    int thread;       /* -1 for a variable */
    unsigned index;   /* of the register or the variable */
    uint64_t initial;
    uint8_t size; /* in bytes, if declared */
    bool is_unsigned;
    bool shown; /* it is part of a final state */
    unsigned line;
} litmus_place;

typedef struct litmus_thread {
    CW_LIST(litmus_instr) code;
    litmus_place *registers[LITMUS_REGISTERS]; /* NULL unless the test names it */
} litmus_thread;

typedef enum litmus_logic { LITMUS_IS, LITMUS_NOT, LITMUS_ALL, LITMUS_ANY } litmus_logic;

typedef struct litmus_prop {
    litmus_logic logic;
    struct litmus_prop *first, *next; /* its operands, and its sibling */
    const litmus_place *place;
    uint64_t value;
} litmus_prop;

typedef enum litmus_quantifier {
    LITMUS_EXISTS,
    LITMUS_NOT_EXISTS,
    LITMUS_FORALL
} litmus_quantifier;

typedef struct litmus_test {
    const char *path, *name;
    const struct litmus_isa *isa;
    litmus_thread *threads[LITMUS_MAX_THREADS];
    size_t thread_count;
    litmus_place *variables[LITMUS_MAX_VARIABLES];
    size_t variable_count;
    CW_LIST(const litmus_place *) shown; /* in the order printed */
    const litmus_prop *filter, *prop;    /* `filter` may be NULL */
    litmus_quantifier quantifier;
    size_t length; /* instructions, as written */
} litmus_test;

/* Reads a file in herd's format. Everything goes in `arena`. */
const litmus_test *litmus_read(const char *path, cw_arena *arena, cw_error *error);

/* ---- What instructions mean ---- */

static inline uint64_t litmus_fit(uint64_t value, unsigned size, bool sign) {
    unsigned spare = size ? 64 - 8 * size : 0;
    return sign ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

static inline uint64_t litmus_operand_value(const litmus_operand *operand, uint64_t reg) {
    uint64_t value = litmus_fit(reg, operand->size, operand->sign) << operand->left;
    value = operand->sign ? (uint64_t)((int64_t)value >> operand->right) : value >> operand->right;
    return (operand->inverted ? ~value : value) + operand->constant;
}

/* What an instruction leaves in its register, given what it computed or loaded. */
static inline uint64_t litmus_result(const litmus_instr *instr, uint64_t value) {
    return litmus_fit(litmus_fit(value, instr->size, instr->width), instr->width, false);
}

/* Works on the low `size` bytes of its operands. */
uint64_t litmus_compute(litmus_alu alu, unsigned size, uint64_t a, uint64_t b);

static inline uint64_t litmus_address(size_t variable) {
    return LITMUS_FIRST_ADDRESS + (uint64_t)variable * LITMUS_STRIDE;
}

/* The variable at an address, or variable_count if there is none. */
static inline size_t litmus_variable_at(const litmus_test *test, uint64_t address) {
    uint64_t offset = address - LITMUS_FIRST_ADDRESS;
    return offset % LITMUS_STRIDE ? test->variable_count
                                  : CW_MIN(offset / LITMUS_STRIDE, test->variable_count);
}

static inline uint64_t litmus_initial(const litmus_place *place) {
    return place ? place->initial : 0;
}

/* A variable's value after a store of `size` bytes, which may be fewer than were declared. */
uint64_t litmus_stored(const litmus_place *variable, unsigned size, uint64_t value);
/* A value as its place's type has it, so that equal values compare equal. */
uint64_t litmus_typed(const litmus_place *place, uint64_t value);

#endif
