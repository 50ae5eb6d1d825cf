/* A litmus test, in a form that no longer depends on its instruction set, and its runs on a
 * pipeline. */
#ifndef COREWIRE_LITMUS_H
#define COREWIRE_LITMUS_H

#include <corewire/ordering.h>
#include <corewire/values.h>

CW_BEGIN_DECLS

enum { CW_LITMUS_MAX_THREADS = 16, CW_LITMUS_MAX_VARIABLES = 64 };

/* Register 0 reads as zero and ignores writes. The instruction set's own come next. */
enum { CW_LITMUS_FLAGS = 33, CW_LITMUS_TEMP, CW_LITMUS_TEMP2, CW_LITMUS_REGISTERS };

/* Variables lie on lines and in cache sets of their own, at addresses that fit a 32-bit register
 * and that no test is likely to use as a number. */
enum { CW_LITMUS_FIRST_ADDRESS = 0x5a3c7000, CW_LITMUS_STRIDE = 0x1100 };

typedef enum cw_litmus_alu {
    CW_LITMUS_MOVE, /* the second operand */
    CW_LITMUS_ADD,
    CW_LITMUS_SUB,
    CW_LITMUS_MUL,
    CW_LITMUS_AND,
    CW_LITMUS_AND_NOT,
    CW_LITMUS_OR,
    CW_LITMUS_XOR,
    CW_LITMUS_SHIFT_LEFT,
    CW_LITMUS_SHIFT_RIGHT,
    CW_LITMUS_SHIFT_SIGNED,
    CW_LITMUS_MIN,
    CW_LITMUS_MAX,
    CW_LITMUS_MIN_UNSIGNED,
    CW_LITMUS_MAX_UNSIGNED,
    CW_LITMUS_EQUAL,
    CW_LITMUS_UNEQUAL,
    CW_LITMUS_LESS,
    CW_LITMUS_AT_LEAST,
    CW_LITMUS_BELOW,
    CW_LITMUS_NOT_BELOW,
    CW_LITMUS_ANY_BIT,
    CW_LITMUS_NO_BIT,
    CW_LITMUS_MERGE_BYTE, /* the first operand, with its low part from the second */
    CW_LITMUS_MERGE_HALF,
    CW_LITMUS_FLAGS_OF_SUB, /* N, Z, C and V, as Arm defines them */
    CW_LITMUS_FLAGS_OF_ADD,
    CW_LITMUS_FLAGS_OF_AND,
    CW_LITMUS_CONDITION, /* whether the flags meet a condition, by Arm's number for it */
} cw_litmus_alu;

/* The low `size` bytes of a register (0: all), extended, shifted and inverted, plus a constant. */
typedef struct cw_litmus_operand {
    uint64_t constant;
    uint8_t reg, size, left, right;
    bool sign, inverted;
} cw_litmus_operand;

typedef enum cw_litmus_kind {
    CW_LITMUS_COMPUTE,     /* result = alu(a, b) */
    CW_LITMUS_SELECT,      /* result = alu(a, b) ? c : d */
    CW_LITMUS_BRANCH,      /* to `target` if alu(a, b) */
    CW_LITMUS_FENCE,       /* called `fence` */
    CW_LITMUS_LOAD,        /* result = [a + b]; it reserves the address if it is tagged atomic */
    CW_LITMUS_STORE,       /* [a + b] = c */
    CW_LITMUS_CONDITIONAL, /* the same, if the reservation holds; result = 0 if so, or else 1 */
    CW_LITMUS_UPDATE,      /* result = [a + b], and [a + b] = alu(result, c) */
    CW_LITMUS_COMPARE_SWAP /* result = [a + b], and [a + b] = c if result equals d */
} cw_litmus_kind;

/* An instruction as written is one of these or, on x86, a few. */
typedef struct cw_litmus_instr {
    cw_litmus_kind kind;
    cw_litmus_alu alu;
    cw_litmus_operand a, b, c, d;
    uint8_t result;
    uint8_t size;  /* in bytes, of the access or the operation */
    uint8_t width; /* if not 0, the result is sign-extended to this many bytes */
    unsigned tags;
    const char *fence, *label;
    size_t target;
    const char *text;
    unsigned line;
} cw_litmus_instr;

/* A register or a variable. */
typedef struct cw_litmus_place {
    const char *name; /* "0:x5" or "[x]" */
    int thread;       /* -1 for a variable */
    unsigned index;   /* of the register or the variable */
    uint64_t initial;
    uint8_t size; /* in bytes, if declared */
    bool is_unsigned;
    bool shown; /* it is part of a final state */
    unsigned line;
} cw_litmus_place;

typedef struct cw_litmus_thread {
    CW_LIST(cw_litmus_instr) code;
    cw_litmus_place *registers[CW_LITMUS_REGISTERS]; /* NULL unless the test names it */
} cw_litmus_thread;

typedef enum cw_litmus_logic {
    CW_LITMUS_IS,
    CW_LITMUS_NOT,
    CW_LITMUS_ALL,
    CW_LITMUS_ANY
} cw_litmus_logic;

typedef struct cw_litmus_prop {
    cw_litmus_logic logic;
    struct cw_litmus_prop *first, *next; /* its operands, and its sibling */
    const cw_litmus_place *place;
    uint64_t value;
} cw_litmus_prop;

typedef enum cw_litmus_quantifier {
    CW_LITMUS_EXISTS,
    CW_LITMUS_NOT_EXISTS,
    CW_LITMUS_FORALL
} cw_litmus_quantifier;

typedef struct cw_litmus_test {
    const char *path, *name;
    const struct litmus_isa *isa; /* its reader's */
    cw_litmus_thread *threads[CW_LITMUS_MAX_THREADS];
    size_t thread_count;
    cw_litmus_place *variables[CW_LITMUS_MAX_VARIABLES];
    size_t variable_count;
    CW_LIST(const cw_litmus_place *) shown; /* in the order printed */
    const cw_litmus_prop *filter, *prop;    /* `filter` may be NULL */
    cw_litmus_quantifier quantifier;
    size_t length; /* instructions, as written */
} cw_litmus_test;

/* ---- What instructions mean ---- */

static inline uint64_t cw_litmus_fit(uint64_t value, unsigned size, bool sign) {
    unsigned spare = size ? 64 - 8 * size : 0;
    return sign ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

static inline uint64_t cw_litmus_operand_value(const cw_litmus_operand *operand, uint64_t reg) {
    uint64_t value = cw_litmus_fit(reg, operand->size, operand->sign) << operand->left;
    value = operand->sign ? (uint64_t)((int64_t)value >> operand->right) : value >> operand->right;
    return (operand->inverted ? ~value : value) + operand->constant;
}

/* What an instruction leaves in its register, given what it computed or loaded. */
static inline uint64_t cw_litmus_result(const cw_litmus_instr *instr, uint64_t value) {
    return cw_litmus_fit(cw_litmus_fit(value, instr->size, instr->width), instr->width, false);
}

/* Works on the low `size` bytes of its operands. */
uint64_t cw_litmus_compute(cw_litmus_alu alu, unsigned size, uint64_t a, uint64_t b);

static inline uint64_t cw_litmus_address(size_t variable) {
    return CW_LITMUS_FIRST_ADDRESS + (uint64_t)variable * CW_LITMUS_STRIDE;
}

/* The variable at an address, or variable_count if there is none. */
static inline size_t cw_litmus_variable_at(const cw_litmus_test *test, uint64_t address) {
    uint64_t offset = address - CW_LITMUS_FIRST_ADDRESS;
    return offset % CW_LITMUS_STRIDE ? test->variable_count
                                     : CW_MIN(offset / CW_LITMUS_STRIDE, test->variable_count);
}

static inline uint64_t cw_litmus_initial(const cw_litmus_place *place) {
    return place ? place->initial : 0;
}

/* ---- Timed runs. Each thread feeds a core of its own, and a referee starts them together, run
 * after run, in one model. Runs use the same addresses, so each finds the caches as the last one
 * left them; a write of an earlier run stands for the initial value. ---- */

typedef enum cw_litmus_stage {
    CW_LITMUS_DISPATCHED,
    CW_LITMUS_ISSUED,
    CW_LITMUS_PERFORMED,
    CW_LITMUS_COMPLETED,
    CW_LITMUS_LEFT, /* retired or squashed */
    CW_LITMUS_STAGES
} cw_litmus_stage;

/* One execution of an instruction. */
typedef struct cw_litmus_event {
    const cw_litmus_instr *instr;
    cw_cycle at[CW_LITMUS_STAGES]; /* 0 if it never got there */
    uint64_t address, loaded;
    const cw_datum *read;  /* NULL for the initial value */
    const cw_datum *write; /* NULL unless it wrote */
    bool forwarded, squashed;
} cw_litmus_event;

/* A write's `operand` is its run, from 1, times CW_LITMUS_MAX_THREADS, plus its thread. */
static inline uint64_t cw_litmus_run_of(const cw_datum *write) {
    return write->operand / CW_LITMUS_MAX_THREADS;
}

/* A thread has finished a run; `data` is a cw_litmus_report, which lasts until its next run. */
extern const cw_msg_type cw_litmus_report_msg;
typedef struct cw_litmus_report {
    unsigned thread;
    uint64_t registers[CW_LITMUS_REGISTERS];
    CW_LIST(cw_litmus_event) events; /* in the order of leaving the pipeline */
} cw_litmus_report;

/* The context of the model. */
typedef struct cw_litmus_job {
    const cw_litmus_test *test;
    uint64_t runs, seed;
    /* Hears of each run, which is numbered from 1 and began in cycle `start`. */
    void (*finished)(void *context, const cw_litmus_report *const *reports, uint64_t run,
                     cw_cycle start);
    void *context;
} cw_litmus_job;

CW_END_DECLS
#endif
