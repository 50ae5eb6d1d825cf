/* Real instruction sets: what LLVM knows of a CPU and of each instruction, and a decoder of machine
 * code. LLVM is loaded on demand; in a build without it, whatever needs it fails with a message. */
#ifndef COREWIRE_MACHINE_H
#define COREWIRE_MACHINE_H

#include <corewire/design.h>

CW_BEGIN_DECLS

/* ---- A CPU, as LLVM's tables have it. The core in use may have been edited since. ---- */

typedef struct cw_machine_resource {
    const char *name;
    unsigned count;          /* instances, or members of a group */
    unsigned super;          /* the resource that it is part of, or 0 */
    int buffer_size;         /* -1: none; 0: it locks dispatch; otherwise scheduler entries */
    const unsigned *members; /* NULL unless it is a group */
} cw_machine_resource;

typedef struct cw_machine_cost {
    const char *register_class;
    unsigned cost;
    bool movable;
} cw_machine_cost;

typedef struct cw_machine_file {
    const char *name;
    unsigned size, moves_per_cycle;
    bool zero_moves_only;
    const cw_machine_cost *costs;
    size_t cost_count;
} cw_machine_file;

typedef struct cw_machine {
    const char *llvm_version;
    const char
        *target; /* "X86", "AArch64", "RISCV", "ARM", "PowerPC", "SystemZ", "Mips", "Sparc" */
    const char *triple;  /* normalised */
    const char *cpu;     /* never "native"; "" if the core has no LLVM timing */
    const char *comment; /* what starts a comment in its assembly */
    const char *arch;    /* as -march has it: "x86-64", "thumb", ... */
    bool known;          /* LLVM recognises the CPU's name */
    bool modelled;       /* and has a scheduling model for it, from which the rest comes */
    bool out_of_order;
    bool detailed; /* the model has register files, queues and a retire width, even if all 0 */
    unsigned issue_width, micro_op_buffer, reorder_buffer, retire_width;
    unsigned load_latency, mispredict_penalty;
    unsigned load_queue, store_queue;     /* in `resources`; 0 if there is none */
    const cw_machine_resource *resources; /* in table order; entry 0 is not one */
    size_t resource_count;
    const cw_machine_file *files;
    size_t file_count;
} cw_machine;

/* Fills in `machine`, with all that it points to in `arena`. `cpu` may be "native". Without a
 * triple, the target is the host's if that has such a CPU, or else the first that has. `march`, as
 * in llvm-mca's flag, replaces the triple's architecture. All but `cpu` may be NULL. It fails for a
 * target that corewire lacks, but not for an unknown CPU: see `known` and `modelled`. */
bool cw_machine_query(const cw_registry *registry, const char *triple, const char *march,
                      const char *cpu, const char *mattr, cw_arena *arena, cw_machine *machine,
                      cw_error *error);
/* Prints the target's CPUs and features, as -mcpu=help does. */
bool cw_machine_help(const cw_registry *registry, const char *triple, FILE *out, cw_error *error);

/* The words, which end with NULL, with each @FILE replaced by what it holds, as LLVM's tools do. */
const char **cw_machine_expand_flags(const cw_registry *registry, const char *const *words,
                                     cw_arena *arena, cw_error *error);

/* The machine of the `assembly` input, or NULL for any other. */
const cw_machine *cw_input_machine(const cw_input *input);

/* ---- An instruction ---- */

/* An entry of a scheduling class, with enclosing groups and super resources listed too. */
typedef struct cw_machine_use {
    uint16_t resource, release, acquire;
} cw_machine_use;

/* A scheduling class, as llvm-mca's instruction info shows it. */
typedef struct cw_machine_class {
    unsigned uops;
    int latency;               /* the largest write latency, or negative if one is unknown */
    unsigned forwarding_delay; /* which that view adds to `latency` */
    unsigned bypass_delay;     /* and takes off it again, for the column "Bypass Latency" */
    double throughput;         /* reciprocal */
    const cw_machine_use *uses;
    size_t use_count;
} cw_machine_class;

/* What cw_desc.origin points to where cw_input.origin_kind is this. cw_desc.text is the printer's
 * text, with its inner tabs but no white space in front. */
#define CW_MACHINE_ORIGIN "machine"

typedef struct cw_machine_instr {
    const cw_machine *machine;
    const cw_machine_class *timing; /* after instruments; NULL if LLVM does not time it */
    const char *printed;            /* cw_desc.text with the printer's leading white space */
    unsigned opcode;                /* LLVM's number; 0 if an [op] section defines it */
    bool may_load, may_store, side_effects; /* as the tables have them */
    bool has_target;                        /* a decoded direct branch, */
    int64_t target_offset;                  /* which goes to its own address plus this */
    bool target_extras;                     /* false after `target_extras = no` */
    const char *source; /* its assembly as written, up to a newline or the end; NULL if decoded */
    const struct cw_llvm_instr *instr;
    const struct cw_loop_access *access; /* see addresses.h */
    const struct x87_effect *x87;        /* NULL unless it uses the x87 stack */
} cw_machine_instr;

/* NULL if `desc` is of another origin. */
const cw_machine_instr *cw_machine_instr_of(const cw_input *input, const cw_desc *desc);

enum { CW_MAX_ENCODING = 32 };

/* Writes the bytes of an instruction of the `assembly` input, with zeros for symbols, and
 * returns how many they are. */
size_t cw_machine_encode(const cw_machine_instr *instr, uint8_t bytes[CW_MAX_ENCODING]);

/* Checks the core's `timing` and `triple`, if this build knows that instruction set, and that each
 * [op] pattern can match one of its instructions, as opening assembly or a program does. */
bool cw_machine_check(const cw_registry *registry, const cw_core_config *core, cw_error *error);

/* ---- Machine code ---- */

typedef struct cw_decoder cw_decoder;

/* `isa` is "x86-64", "aarch64", "riscv64", "sparc" or "sparc64". Every common extension decodes.
 * If `core` has `timing = llvm:CPU`, that must be a CPU of this instruction set. */
cw_decoder *cw_decoder_open(const cw_registry *registry, const cw_core_config *core,
                            const char *isa, cw_error *error);
void cw_decoder_close(cw_decoder *decoder); /* after the models that it served; accepts NULL */
const cw_isa *cw_decoder_isa(const cw_decoder *decoder);

/* Describes the one instruction in `bytes`, prefixes included, for the caller to pass to
 * cw_desc_finish. It does not depend on the address, so equal bytes may share it. It has its kind,
 * branch type, fence name and ordering flags, the stack and string accesses that LLVM's tables
 * omit, and LLVM's timing if the core asks for that and LLVM has any. Bytes that LLVM cannot decode
 * give an instruction of kind "system" with the opcode "UNKNOWN". */
cw_desc *cw_decode(cw_decoder *decoder, cw_core *core, const uint8_t *bytes, size_t size,
                   cw_error *error);

/* The x87 stack of one run; all zeros at its start. */
typedef struct cw_register_stack {
    uint64_t order;
    cw_map variants;
} cw_register_stack;

/* An x87 instruction names places on a stack, and what lies there depends on those before it. This
 * takes all the records of a run in order, and gives such ones a variant that names registers. */
void cw_decoder_follow(const cw_decoder *decoder, cw_core *core, cw_register_stack *stack,
                       cw_record *records, size_t count);

CW_END_DECLS
#endif
