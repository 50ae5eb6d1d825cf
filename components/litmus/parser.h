/* What the parts of the reader of herd's format share. */
#ifndef COMPONENTS_LITMUS_PARSER_H
#define COMPONENTS_LITMUS_PARSER_H

#include "test.h"

enum { LITMUS_MAX_WORDS = 5 };

typedef struct litmus_parser {
    cw_litmus_test *test;
    cw_arena *arena;
    cw_error *error;
    char *at;
    unsigned line;

    /* The instruction being decoded. */
    cw_litmus_thread *thread;
    const char *text;
    char *mnemonic; /* in lower case */
    char *words[LITMUS_MAX_WORDS];
    size_t word_count;
} litmus_parser;

typedef struct litmus_isa {
    const char *name;
    /* The number of a register, with its size in bytes, or -1. */
    int (*find_register)(const char *name, unsigned *size);
    const char *(*register_name)(cw_arena *arena, unsigned reg);
    bool (*decode)(litmus_parser *parser);
} litmus_isa;

extern const litmus_isa litmus_riscv, litmus_aarch64, litmus_x86, litmus_x86_64;

/* ---- scan.c ---- */

bool litmus_fail(litmus_parser *parser, const char *format, ...) CW_FORMAT(2);
/* "expected WHAT, found ..." */
bool litmus_expected(litmus_parser *parser, const char *what);
void litmus_skip_space(litmus_parser *parser);
/* These skip white space, and then what they match. Keywords match in either case. */
bool litmus_accept(litmus_parser *parser, const char *symbol);
bool litmus_keyword(litmus_parser *parser, const char *keyword);
char *litmus_name(litmus_parser *parser); /* NULL if no name or number is next */
size_t litmus_name_length(const char *text);
/* Decimal or hexadecimal, with any sign. */
bool litmus_number(const char *text, uint64_t *value);
/* The number after `prefix` in `name` if it is at most `last`, or else -1. */
int litmus_numbered(const char *name, char prefix, int last);
/* Both make what is new, and give NULL after a failure. */
cw_litmus_place *litmus_variable(litmus_parser *parser, const char *name);
cw_litmus_thread *litmus_thread_at(litmus_parser *parser, uint64_t index);

/* ---- state.c ---- */

bool litmus_read_initial(litmus_parser *parser);
bool litmus_at_ending(const litmus_parser *parser);
bool litmus_read_ending(litmus_parser *parser); /* locations, filter and the condition */

/* ---- decode.c ---- */

/* A mnemonic, or a part of one, and what it stands for. */
typedef struct litmus_word {
    const char *name;
    unsigned value;
} litmus_word;

/* The entry that equals `name`; tables end with a NULL name. */
const litmus_word *litmus_find(const litmus_word *table, const char *name);
/* Takes `prefix` off the front of *text, if it is there. */
bool litmus_strip(const char **text, const char *prefix);
/* Takes off the first entry that *text starts with. */
const litmus_word *litmus_strip_any(const char **text, const litmus_word *table);
/* Splits `text` in place at the commas outside brackets. More than LITMUS_MAX_WORDS count as one
 * more, and are not stored. */
size_t litmus_split(char *text, char **words);
bool litmus_decode(litmus_parser *parser, char *text);
bool litmus_emit(litmus_parser *parser, cw_litmus_instr instr); /* returns true */
bool litmus_emit_fence(litmus_parser *parser, const char *fence);
/* The instruction that sets the flags as this addition, subtraction or AND does. */
cw_litmus_instr litmus_flags_of(cw_litmus_instr operation);
bool litmus_unsupported(litmus_parser *parser);
bool litmus_bad_operand(litmus_parser *parser, const char *operand, const char *wanted);
bool litmus_count(litmus_parser *parser, size_t least, size_t most);
bool litmus_register(litmus_parser *parser, const char *word, uint8_t *reg, uint8_t *size);

#endif
