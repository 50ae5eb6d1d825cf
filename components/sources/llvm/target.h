/* What the assembly input, the decoder and the importer share: an open LLVM target, and the way
 * from its facts to a cw_desc. */
#ifndef LLVM_TARGET_H
#define LLVM_TARGET_H

#include "adapter.h"

#include <string.h>

#pragma GCC visibility push(hidden)

/* ---- target.c ---- */

typedef struct llvm_target {
    cw_machine machine; /* first, so that a pointer to it leads back here */
    const cw_llvm_api *api;
    cw_llvm *llvm;
    cw_arena *arena;
    const char *rules_name; /* of its file in configs/isa/ */

    struct isa_rules *rules;
    cw_isa isa;
    const char *const *table_names; /* by register */
    const bool *constant;
    uint8_t *roles;
    cw_reg x87_top; /* the other places of the stack follow it */

    bool timed;      /* descriptions take LLVM's timing */
    cw_map classes;  /* number -> timing_class */
    cw_map wordings; /* cw_llvm_instr -> its operands as words, for walk.c */
    uint8_t *units;  /* by resource: where the last core had it */
} llvm_target;

static inline bool is_x86(const llvm_target *target) {
    return strcmp(target->machine.target, "X86") == 0;
}

typedef struct llvm_choice {
    const char *triple, *march, *cpu, *mattr; /* as for cw_machine_query */
    bool all_features;                        /* every common extension, besides the CPU's */
    cw_where where;
} llvm_choice;

/* Opens the target and reads its rules. `target` starts as zeros; close it even after a failure. */
bool llvm_open(llvm_target *target, const cw_registry *registry, llvm_choice choice,
               cw_arena *arena, cw_error *error);
/* The same with the CPU of the core's `timing`, if it has that key. */
bool llvm_open_for_core(llvm_target *target, const cw_registry *registry,
                        const cw_core_config *core, llvm_choice choice, cw_arena *arena,
                        cw_error *error);
bool llvm_require_model(const llvm_target *target, cw_where where, cw_error *error);
void llvm_close(llvm_target *target);

/* ---- rules.c: the files in configs/isa/ ---- */

typedef struct isa_rules isa_rules;

enum {
    TRAIT_TRANSFER = 1 << 0, /* with a memory operand, it only loads or stores */
    TRAIT_LOADS = 1 << 1,    /* though LLVM does not say so */
    TRAIT_STORES = 1 << 2,
    TRAIT_STACK = 1 << 3,        /* it uses the stack pointer, which a stack engine steps */
    TRAIT_STACK_UNSAID = 1 << 4, /* and LLVM does not say so */
    TRAIT_STRING = 1 << 5,
    TRAIT_ZERO_IDIOM = 1 << 6,
    TRAIT_DISCARDS = 1 << 7, /* an atomic that gives up its result and its acquire for register 0 */
    TRAIT_ONLY_LOADS = 1 << 8, /* though LLVM says that it stores too */
    TRAIT_ONLY_STORES = 1 << 9,
};

typedef struct x87_effect x87_effect;

typedef struct opcode_traits {
    const char *kind;
    unsigned traits;
    uint32_t flags; /* of a cw_desc */
    const x87_effect *x87;
} opcode_traits;

enum { ROLE_STACK = 1, ROLE_POINTER = 2, ROLE_COUNT = 4 }; /* of implicit registers */

isa_rules *rules_read(const cw_registry *registry, const char *name, cw_arena *arena,
                      cw_error *error);
/* The comma-separated words of a key; none if it is absent. */
cw_words rules_words(const isa_rules *rules, const char *section, const char *key);
const opcode_traits *rules_of_opcode(isa_rules *rules, unsigned opcode, const char *name);
/* The first key of the section with a pattern that matches the text, or NULL. */
typedef enum text_rules { RULES_MNEMONICS, RULES_BRANCHES, RULES_FENCES, RULES_TEXTS } text_rules;
const char *rules_match(const isa_rules *rules, text_rules section, const char *text);
/* Fills in the target's registers and classes, once it has a printer. */
void llvm_read_registers(llvm_target *target);

/* ---- classes.c ---- */

typedef struct net_use {
    uint16_t resource, cycles;
} net_use;

typedef struct timing_class {
    cw_llvm_class raw;
    uint32_t flags;
    const cw_advance *advances; /* one for each of raw.advances */
    net_use *uses;
    size_t use_count;
} timing_class;

/* The class that `instr` has as `opcode`, or NULL if the CPU's model has no usable one. */
const timing_class *llvm_class(llvm_target *target, const cw_llvm_instr *instr, unsigned opcode);

/* ---- describe.c ---- */

typedef struct llvm_subject {
    const cw_llvm_instr *instr;
    const timing_class *timing; /* NULL leaves the timing to its kind */
    const char *printed;
    cw_where where;
    unsigned call_latency; /* also that of a class with none */
    bool decoded;          /* of a real program, where a call takes what its class says */
    bool target_extras, x87_stack;
    bool locked, repeated; /* by a prefix that is not part of `instr` */
} llvm_subject;

/* An unfinished description, whose origin is `*origin`. */
cw_desc *llvm_describe(llvm_target *target, cw_core *core, const llvm_subject *subject,
                       cw_machine_instr **origin, cw_error *error);
/* The first word of an instruction that is not a prefix. */
char *llvm_mnemonic(cw_arena *arena, const char *printed);

/* ---- x87.c ---- */

enum { X87_DEPTH = 8 };

/* As bits: those read before any push, and those written after it. */
typedef struct x87_places {
    unsigned reads, writes;
} x87_places;

const x87_effect *x87_effect_of(const char *opcode); /* NULL if it has none on the stack */
x87_places x87_places_of(const llvm_target *target, const x87_effect *effect,
                         const cw_llvm_facts *facts);
bool x87_uses_stack(const cw_desc *desc);
/* These turn places into registers: in unfinished descriptions, or by choosing a variant. */
void x87_place_loop(const llvm_target *target, cw_desc **block, size_t length);
void x87_place_record(const llvm_target *target, cw_core *core, cw_register_stack *stack,
                      cw_record *record);

/* ---- classify.c ---- */

/* Sets the kind, branch type, fence name and ordering flags, given the operands and the text. */
void llvm_classify(const llvm_target *target, const cw_llvm_facts *facts,
                   const opcode_traits *traits, cw_desc *desc);

/* ---- patterns.c ---- */

/* Refuses a user's [op] pattern that no instruction could match. The target needs its printer. */
bool llvm_check_patterns(llvm_target *target, const cw_registry *registry,
                         const cw_core_config *core, cw_error *error);

#pragma GCC visibility pop
#endif
