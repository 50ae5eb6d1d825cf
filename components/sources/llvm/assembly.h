/* The parts of the assembly input. */
#ifndef LLVM_ASSEMBLY_H
#define LLVM_ASSEMBLY_H

#include "target.h"

#include <corewire/instrument.h>

#pragma GCC visibility push(hidden)

/* ---- compiler_text.c ---- */

bool compiler_text_read(cw_input *input, cw_text *text, cw_error *error);
void compiler_text_mend(const llvm_target *target, cw_text *text, bool intel);

/* ---- repeats.c ---- */

/* As cw_llvm_api.parse, but it may blank lines of the text out. */
void parse_sparingly(llvm_target *target, cw_text *text, bool intel,
                     const cw_llvm_listener *listener);

/* ---- regions.c: LLVM-MCA-BEGIN and LLVM-MCA-END ---- */

typedef struct region {
    const char *name;  /* NULL for a whole file without markers */
    size_t first, end; /* statements; `end` is SIZE_MAX while it is open */
} region;

typedef struct region_set {
    CW_LIST(region) all;
    cw_map open; /* name -> its position in `all` */
    size_t open_count, open_sum;
} region_set;

/* `at` is the number of statements so far. */
bool regions_begin(region_set *set, cw_arena *arena, const char *name, size_t at, cw_where where,
                   cw_error *error);
bool regions_end(region_set *set, cw_arena *arena, const char *name, size_t at, cw_where where,
                 cw_error *error);
void regions_finish(region_set *set, cw_arena *arena, size_t at);

/* ---- instruments.c ---- */

typedef CW_LIST(cw_policy) instrument_set;

bool instruments_open(instrument_set *set, const cw_input *input, const cw_machine *machine,
                      cw_error *error);
void instruments_close(instrument_set *set);
/* `text` is what follows "LLVM-MCA-". */
bool instruments_comment(instrument_set *set, cw_arena *arena, const char *text, cw_where where,
                         cw_error *error);
/* Returns the forced latency or -1, and changes facts->opcode to the one whose class counts. */
int instruments_apply(instrument_set *set, llvm_target *target, cw_llvm_facts *facts);

/* ---- custom.c: instructions that an [op] section defines ---- */

/* The statement at `source` without labels and comments. */
char *custom_text(const llvm_target *target, const char *source);
/* An unfinished description of it, by the roles in the key `operands`. */
cw_desc *custom_describe(llvm_target *target, cw_core *core, const char *text, cw_where where,
                         cw_machine_instr **origin, cw_error *error);

#pragma GCC visibility pop
#endif
