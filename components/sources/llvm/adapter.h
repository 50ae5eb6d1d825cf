/* The C interface of modules/llvm-TARGET.so. It reports facts from LLVM's MC layer, and draws no
 * conclusion from them. */
#ifndef LLVM_ADAPTER_H
#define LLVM_ADAPTER_H

#include <corewire/machine.h>

CW_BEGIN_DECLS

typedef struct cw_llvm cw_llvm;             /* one triple, CPU and set of features */
typedef struct cw_llvm_instr cw_llvm_instr; /* an MCInst */

typedef struct cw_llvm_options {
    const char *triple, *march, *cpu, *features; /* "" for the defaults */
    cw_arena *arena;                             /* holds whatever the adapter returns */
    void *(*alloc)(cw_arena *arena, size_t count, size_t size);
} cw_llvm_options;

typedef struct cw_llvm_operand {
    int64_t immediate;
    cw_reg reg;
    bool is_register, is_immediate;
    bool memory, optional_definition; /* as the opcode declares it */
    int tied_to;                      /* the definition that shares its register, or -1 */
} cw_llvm_operand;

enum { CW_LLVM_MAX_OPERANDS = 64, CW_LLVM_MAX_INSTRUCTIONS = 2000000 };

typedef struct cw_llvm_facts {
    unsigned opcode;
    const char *name;
    unsigned size; /* in bytes, if the opcode fixes it */
    unsigned declared, definitions, operand_count;
    const cw_reg *implicit_writes, *implicit_reads;
    unsigned implicit_write_count, implicit_read_count;
    bool optional_definition, variadic_definitions;
    bool may_load, may_store, side_effects, delay_slot;
    bool call, returns, branch, conditional, indirect;
    bool zero_idiom, breaks_dependency, move;
    uint64_t independent; /* use indexes; 0 stands for all explicit ones */
    uint64_t clears;      /* positions of the writes that clear their super-registers */
    cw_llvm_operand operands[CW_LLVM_MAX_OPERANDS];
} cw_llvm_facts;

typedef struct cw_llvm_latency {
    int cycles;
    unsigned write_id;
} cw_llvm_latency;

typedef struct cw_llvm_advance {
    unsigned use_index, write_id;
    int cycles;
} cw_llvm_advance;

typedef struct cw_llvm_class {
    cw_machine_class table;
    bool begins_group, ends_group, retires_early;
    const cw_llvm_latency *latencies;
    const cw_llvm_advance *advances; /* by use index */
    size_t latency_count, advance_count;
} cw_llvm_class;

/* Hears a file in the order written. `source` runs to a newline or the end of the text. */
typedef struct cw_llvm_listener {
    void *self;
    void (*instruction)(void *self, const cw_llvm_instr *instr, const char *source, cw_where where);
    void (*comment)(void *self, const char *text, cw_where where); /* those with the prefix */
    /* `source` is the statement at fault, or NULL. False ends the parse. */
    bool (*problem)(void *self, const char *message, const char *source, cw_where where);
    const char *comment_prefix;
} cw_llvm_listener;

enum { CW_LLVM_API_VERSION = 1 };

typedef struct cw_llvm_api {
    unsigned version;
    /* NULL, with the reason in `problem`, if LLVM refuses the options. */
    cw_llvm *(*open)(const cw_llvm_options *options, cw_machine *machine, const char **problem);
    void (*close)(cw_llvm *llvm);
    bool (*has_feature)(cw_llvm *llvm, const char *name);
    void (*help)(cw_llvm *llvm, FILE *out);
    /* The words, ending with NULL, with each @FILE replaced by what it holds. NULL on `problem`. */
    const char **(*expand_flags)(cw_llvm *llvm, const char *const *words, const char **problem);
    /* Chooses the printer, which all that follows needs. A negative variant is that of the text
     * last parsed. False if there is no such variant. */
    bool (*syntax)(cw_llvm *llvm, int variant, bool hex_immediates);
    /* Registers are named as printed, and `table_names` as LLVM's tables have them. The array of
     * classes has room for `spare_classes` more. */
    void (*registers)(cw_llvm *llvm, cw_isa *isa, size_t spare_classes,
                      const char *const **table_names, const bool **constant);

    /* `text[size]` is 0. The text must outlast the instructions, which last until `close`. */
    void (*parse)(cw_llvm *llvm, const char *name, const char *text, size_t size, bool intel,
                  const cw_llvm_listener *listener);
    /* These two return an instruction that lasts until either is called again, or NULL. */
    const cw_llvm_instr *(*decode)(cw_llvm *llvm, const uint8_t *bytes, size_t size, size_t *used);
    const cw_llvm_instr *(*example)(cw_llvm *llvm, unsigned opcode); /* with distinct registers */

    void (*inspect)(cw_llvm *llvm, const cw_llvm_instr *instr, cw_llvm_facts *facts);
    const char *(*print)(cw_llvm *llvm, const cw_llvm_instr *instr);
    size_t (*encode)(cw_llvm *llvm, const cw_llvm_instr *instr, uint8_t bytes[CW_MAX_ENCODING]);
    bool (*target)(cw_llvm *llvm, const cw_llvm_instr *instr, size_t size, int64_t *offset);

    unsigned (*find_opcode)(cw_llvm *llvm, const char *name); /* 0 if there is none */
    /* The number of the class that `instr` would have with that opcode; 0 if it has none. */
    unsigned (*resolve)(cw_llvm *llvm, const cw_llvm_instr *instr, unsigned opcode);
    void (*timing)(cw_llvm *llvm, unsigned number, cw_llvm_class *timing);
    /* The opcode's name, or NULL past the last. `printed` is how its text starts, or NULL. */
    const char *(*spell)(cw_llvm *llvm, unsigned opcode, const char **printed);
} cw_llvm_api;

/* The one symbol that a module exports. */
#define CW_LLVM_ENTRY "corewire_llvm"
const cw_llvm_api *corewire_llvm(void);
/* Registers the module's target with LLVM, and returns its name. */
const char *cw_llvm_register_target(void);

CW_END_DECLS
#endif
