/* A core's timing tables, as timing_read.c builds them and timing_apply.c uses them. */
#ifndef FRAMEWORK_INSTR_TIMING_H
#define FRAMEWORK_INSTR_TIMING_H

#include <corewire/design.h>

typedef enum timing_key {
    KEY_LATENCY,
    KEY_LOAD_LATENCY,
    KEY_UOPS,
    KEY_ROB_SLOTS,
    KEY_SCHEDULER_SLOTS,
    KEY_BEGIN_GROUP,
    KEY_END_GROUP,
    KEY_RETIRE_EARLY,
    KEY_LOAD_BARRIER,
    KEY_STORE_BARRIER,
    KEY_MOVE,
    KEY_ZERO_IDIOM,
    KEY_READ_ADVANCE,
    KEY_USES,
    KEY_KIND,
    KEY_OPERANDS,
    TIMING_KEYS
} timing_key;

typedef CW_LIST(cw_use) use_list;

/* One key of an [op] or [kind] section, checked. */
typedef struct setting {
    const cw_key *key;
    unsigned number;
    bool yes;
    cw_advance advance;
    use_list uses;
    const char *text;
} setting;

/* One pattern of a section's name. */
typedef struct rule {
    const char *pattern;
    size_t literals, wildcards, prefix; /* prefix: the characters before the first wildcard */
    size_t siblings;                    /* patterns in the same name */
    const cw_section *section;
    const setting *settings; /* TIMING_KEYS of them */
    struct rule *next;       /* with the same first character, or the same name */
} rule;

/* The winning setting of each key, or NULL. */
typedef struct choice {
    const setting *of[TIMING_KEYS];
    const rule *from[TIMING_KEYS];
    bool any;
} choice;

struct cw_timing {
    CW_LIST(cw_unit) units;
    cw_map names;               /* [op] patterns without a wildcard, in lower case, to a rule */
    rule *globs[UINT8_MAX + 1]; /* the others by first character, or at 0 if that is wild */
    bool has_ops, ops_use_kinds;
    const cw_key *kind_option;
    CW_LIST(cw_op_pattern) patterns;
    cw_map kinds; /* a kind's name to its choice */
    const choice *load, *store;
};

bool cw_timing_read_units(cw_timing *timing, const cw_section *section, cw_arena *arena,
                          cw_error *error);
/* What stands in for a missing [units]: one instance of each unit that a key names. */
const cw_section *cw_timing_imply_units(const cw_ini *ini, cw_arena *arena);
/* Offers the keys of a rule that matches. */
void cw_timing_choose(choice *chosen, const rule *offered);

#endif
