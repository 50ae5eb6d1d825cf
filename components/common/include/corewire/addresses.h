/* What can be proved of the addresses in a loop of x86-64, AArch64 or RISC-V assembly. */
#ifndef COREWIRE_ADDRESSES_H
#define COREWIRE_ADDRESSES_H

#include <corewire/machine.h>

CW_BEGIN_DECLS

/* How a load lies to the youngest earlier store that overlaps it. */
typedef enum cw_overlap {
    CW_NO_OVERLAP,
    CW_SAME_PLACE,   /* the store has all its bytes, and they name one address in the same way */
    CW_WITHIN_STORE, /* it has them all, by another expression or from another start */
    CW_BEYOND_STORE  /* it has only some, so it cannot forward them */
} cw_overlap;

typedef struct cw_loop_access {
    cw_overlap overlap;
    bool vector;    /* that load or that store moves no integer register */
    bool same_line; /* a store: it goes to the cache line of the store before it */
} cw_loop_access;

/* A store that some load overlaps writes a register of this name, which that load reads. */
#define CW_CARRIER "memory"

/* For `amend`. NULL unless the input is assembly with `memory_dependencies`, and `desc` accesses
 * memory in a loop that stores. */
static inline const cw_loop_access *cw_loop_access_of(const cw_core *core, const cw_desc *desc) {
    const cw_machine_instr *instr = cw_machine_instr_of(core->input, desc);
    return instr ? instr->access : NULL;
}

/* A whole integer register whose first value goes into an address. */
typedef struct cw_address_register {
    const char *name;
    bool pointer; /* or else an index */
    int64_t step; /* what each iteration adds */
} cw_address_register;

/* What an instruction reaches relative to the pc. */
typedef struct cw_variable {
    unsigned number;      /* 0 for nothing; equal for the same symbol */
    int32_t displacement; /* as cw_machine_encode writes it */
} cw_variable;

typedef struct cw_layout {
    CW_LIST(cw_address_register) registers;
    cw_variable *variables; /* by instruction */
} cw_layout;

/* Whether the core's loop stays in the loop and near its pointers, whatever its data. If not, the
 * error names the instruction. */
bool cw_loop_layout(const cw_core *core, cw_arena *arena, cw_layout *layout, cw_error *error);

CW_END_DECLS
#endif
