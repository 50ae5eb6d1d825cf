/* INI files as sections of keys, and tables that turn keys into checked fields of a struct. */
#ifndef COREWIRE_INI_H
#define COREWIRE_INI_H

#include <corewire/base.h>

CW_BEGIN_DECLS

typedef struct cw_key {
    const char *name, *value;
    cw_where where;
    unsigned layer; /* in a merged design, a higher layer overrides a lower one */
} cw_key;

typedef struct cw_section {
    const char *name; /* as first spelt; names compare without regard to case */
    cw_where where;
    CW_LIST(cw_key) keys; /* in the order written */
} cw_section;

typedef CW_LIST(cw_section) cw_ini;

/* Reads one file. A section given twice is joined; a key given twice in it is an error. */
bool cw_ini_read(cw_ini *ini, cw_arena *arena, const char *path, cw_where asked, cw_error *error);
bool cw_ini_parse(cw_ini *ini, cw_arena *arena, cw_text *text, cw_error *error);
const cw_section *cw_ini_section(const cw_ini *ini, const char *name);     /* NULL if absent */
const cw_key *cw_section_key(const cw_section *section, const char *name); /* likewise */

typedef enum cw_param_type {
    CW_PARAM_UINT,   /* unsigned */
    CW_PARAM_SIZE,   /* uint64_t; may end in K, M or G, which are powers of 1024 */
    CW_PARAM_BOOL,   /* bool */
    CW_PARAM_REAL,   /* double */
    CW_PARAM_TEXT,   /* const char *, NULL if neither given nor defaulted */
    CW_PARAM_PATH,   /* const char *, taken from the folder of the file that gives it */
    CW_PARAM_WORDS,  /* cw_words, separated by commas */
    CW_PARAM_CHOICE, /* unsigned: the position of the value in `choices` */
    CW_PARAM_POLICY  /* cw_policy: a type of `kind`, or a section that has such a type */
} cw_param_type;

#define CW_UINT_LIMIT (1U << 20) /* the `max` of a CW_UINT that states none */

typedef struct cw_param {
    const char *name;
    cw_param_type type;
    size_t offset;
    size_t field_size;       /* 0 if unknown */
    uint64_t init, min, max; /* the default and range of whole numbers, booleans and choices */
    const char *text;        /* the default of the other types, as a user would write it */
    const char *choices;     /* "stall|speculate" */
    const char *kind;
    bool required;
    const char *help;
} cw_param;

/* A row whose key differs from the field's name, or whose field is nested. */
#define CW_PARAM(key, type_, state, field, ...)                                                    \
    {                                                                                              \
        .name = (key), .type = CW_PARAM_##type_, .offset = offsetof(state, field),                 \
        .field_size = sizeof(((state *)0)->field), __VA_ARGS__                                     \
    }
#define CW_UINT(state, field, ...) CW_PARAM(#field, UINT, state, field, __VA_ARGS__)
#define CW_SIZE(state, field, ...) CW_PARAM(#field, SIZE, state, field, __VA_ARGS__)
#define CW_BOOL(state, field, ...) CW_PARAM(#field, BOOL, state, field, __VA_ARGS__)
#define CW_REAL(state, field, ...) CW_PARAM(#field, REAL, state, field, __VA_ARGS__)
#define CW_TEXT(state, field, ...) CW_PARAM(#field, TEXT, state, field, __VA_ARGS__)
#define CW_PATH(state, field, ...) CW_PARAM(#field, PATH, state, field, __VA_ARGS__)
#define CW_WORDS(state, field, ...) CW_PARAM(#field, WORDS, state, field, __VA_ARGS__)
#define CW_CHOICE(state, field, ...) CW_PARAM(#field, CHOICE, state, field, __VA_ARGS__)
#define CW_POLICY(state, field, ...) CW_PARAM(#field, POLICY, state, field, __VA_ARGS__)

/* Checks one key against its row and stores the value. A policy gets only its `name`. */
bool cw_param_set(const cw_param *param, void *state, const cw_key *key, cw_arena *arena,
                  cw_error *error);
/* Fills `state` with the defaults, then with the keys of `section`, which may be NULL. A key that
 * is not in the table is an error, unless `open`. */
bool cw_params_read(const cw_param *params, size_t count, void *state, const cw_section *section,
                    bool open, cw_arena *arena, cw_error *error);
/* The field's value as a user would write it. */
const char *cw_param_show(const cw_param *param, const void *state, cw_arena *arena);

CW_END_DECLS
#endif
