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

typedef struct form form;

typedef struct repeat_set {
    struct text_line *lines; /* from 1 */
    unsigned count;          /* 0 if nothing was blanked */
    unsigned passed;         /* the last line that repeats_next has looked at */
} repeat_set;

/* Blanks out the lines that are sure to mean what an earlier one does. */
void repeats_blank(repeat_set *set, cw_arena *arena, const llvm_target *target, cw_text *text);
/* Tells what the parser made of a line. Unless that is one form and no more, the line's repeats
 * are put back for the parser, which must not have gone beyond the next line. */
void repeats_hear(repeat_set *set, unsigned line, form *parsed);
/* The form of the next blanked line before that one, which is set->passed; NULL if there is none.
 */
form *repeats_next(repeat_set *set, unsigned before);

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
/* Returns the forced latency or -1, and changes `opcode` to the one whose class counts. */
int instruments_apply(instrument_set *set, llvm_target *target, cw_instrumented instr,
                      unsigned *opcode);

/* ---- custom.c: instructions that an [op] section defines ---- */

/* The statement at `source` without labels and comments. */
char *custom_text(const llvm_target *target, const char *source);
/* An unfinished description of it, by the roles in the key `operands`. */
cw_desc *custom_describe(llvm_target *target, cw_core *core, const char *text, cw_where where,
                         cw_machine_instr **origin, cw_error *error);

/* ---- assembly.c ---- */

#define COMMENT_PREFIX "LLVM-MCA-"

/* An instruction as parsed and instrumented, which lines of equal text share. */
struct form {
    const cw_llvm_instr *instr; /* NULL if an [op] section defines it */
    const timing_class *timing;
    const char *source, *printed;
    const char *name; /* of its opcode */
    const int64_t *immediates;
    unsigned opcode, timed_as;
    uint16_t forced_latency;
    uint8_t immediate_count;
    bool calls, returns;
    bool skipped;
};

typedef struct statement {
    form *form;
    unsigned line;
    bool checked;
} statement;

enum { SKIP_UNTIMED = 1, SKIP_UNPARSED = 2 }; /* as bits of skip_unsupported's choices */

typedef struct assembly {
    cw_component base;
    unsigned call_latency, skip_unsupported, syntax;
    bool intel_syntax, hex_immediates, instruments, target_extras;
    bool memory_dependencies, x87_stack, acquire_at_cycle;

    llvm_target target;
    cw_input *input;
    const char *file;
    CW_LIST(statement) statements;
    region_set regions;
    instrument_set active;
} assembly;

/* ---- statements.c ---- */

/* Fills in the statements and the regions, of which it keeps those with anything to run. */
bool statements_read(assembly *self, cw_text *text, cw_error *error);

/* ---- loop.c ---- */

bool loop_start(void *state, cw_core *core, size_t number, cw_stream *stream, cw_error *error);

#pragma GCC visibility pop
#endif
