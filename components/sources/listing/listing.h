/* A .ops listing in memory: parse.c and line.c read it, and listing.c plays it. */
#ifndef COMPONENTS_SOURCES_LISTING_H
#define COMPONENTS_SOURCES_LISTING_H

#include <corewire/core.h>

enum { LISTING_DEPTH = 32, LISTING_OPERANDS = 16, LISTING_INSTRUCTION_SIZE = 4 };

/* What becomes a cw_desc. Its fields up to `text` are compared as bytes. */
typedef struct listing_form {
    const char *kind, *opcode, *fence;
    uint32_t flags;
    uint16_t forced_latency;
    uint16_t address_reads; /* as bits */
    uint8_t branch, slots, read_count, write_count;
    cw_reg reads[LISTING_OPERANDS], writes[LISTING_OPERANDS];
    const char *text;
    unsigned line;
} listing_form;

typedef enum listing_outcome {
    OUTCOME_NOT_TAKEN,
    OUTCOME_TAKEN,
    OUTCOME_LOOP,
    OUTCOME_PATTERN,
    OUTCOME_RANDOM
} listing_outcome;

/* What differs from one execution of a line to the next. */
typedef struct listing_motion {
    const uint64_t *strides; /* for the innermost repeat first */
    size_t stride_count;
    uint64_t wrap, random, seed;
    const char *pattern;
    size_t pattern_length;
    double probability;
} listing_motion;

/* One instruction line, or the start or end of a repeat. */
typedef struct listing_step {
    enum { STEP_INSTRUCTION, STEP_REPEAT, STEP_END } type;
    uint32_t form;
    uint64_t pc, target;
    union {
        uint64_t address;
        uint64_t passes; /* of a repeat */
    };
    const listing_motion *motion;
    uint8_t size; /* of the access; 0 without an address */
    uint8_t outcome, slots;
    bool has_target;
    unsigned place : 24; /* as in a cw_record */
} listing_step;

typedef enum listing_class { CLASS_INT, CLASS_FP, CLASS_FLAGS, LISTING_CLASSES } listing_class;

typedef struct listing {
    cw_arena *arena;
    cw_error *error; /* these two while it is read */
    cw_where where;
    CW_LIST(listing_step) steps;
    CW_LIST(listing_form) forms;
    size_t lines; /* instruction lines */
    unsigned *line_numbers;
    uint64_t total; /* instructions in a pass, or nearly so if some annul */
    uint64_t next_pc;
    unsigned depth;
    cw_map register_names, words;
    CW_LIST(cw_register) registers;
    CW_LIST(cw_reg) classes[LISTING_CLASSES];
} listing;

bool cw_listing_parse(listing *into, cw_text *text);
/* Reads an instruction line, which it cuts up. */
bool cw_listing_line(listing *into, char *line, listing_form *form, listing_step *step);
/* Reads the names after `int` or `fp`. */
bool cw_listing_declare(listing *into, const char *names, listing_class of);

#endif
