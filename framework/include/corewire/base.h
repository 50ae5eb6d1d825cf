/* Memory, errors and text: the plumbing that every part of corewire shares. */
#ifndef COREWIRE_BASE_H
#define COREWIRE_BASE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
#define CW_BEGIN_DECLS extern "C" {
#define CW_END_DECLS }
#define CW_EXTERN extern "C"
#else
#define CW_BEGIN_DECLS
#define CW_END_DECLS
#define CW_EXTERN
#endif

CW_BEGIN_DECLS

#define CW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CW_BIT(n) (UINT64_C(1) << (n))
#define CW_LIKELY(x) __builtin_expect(!!(x), 1)
#define CW_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define CW_FORMAT(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Both need a mask other than 0. */
static inline unsigned cw_lowest_bit(uint64_t mask) { return (unsigned)__builtin_ctzll(mask); }
static inline unsigned cw_highest_bit(uint64_t mask) {
    return 63U ^ (unsigned)__builtin_clzll(mask);
}
static inline unsigned cw_count_bits(uint64_t mask) { return (unsigned)__builtin_popcountll(mask); }

/* Runs the next statement with `bit` as the number of each set bit, lowest first. */
#define CW_EACH_BIT(bit, mask)                                                                     \
    for (uint64_t bit##_rest = (mask), bit;                                                        \
         bit##_rest && ((bit) = cw_lowest_bit(bit##_rest), true); bit##_rest &= bit##_rest - 1)

/* The smallest power of two that is at least `n`. */
static inline uint64_t cw_round_up(uint64_t n) {
    return n <= 1 ? 1 : CW_BIT(cw_highest_bit(n - 1)) << 1;
}

/* The next number of a seeded sequence (SplitMix64), the same on every host. */
static inline uint64_t cw_random(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

/* ---- Arenas: zeroed memory that is freed all at once. Lacking memory ends the process. ---- */

typedef struct cw_arena cw_arena;

__attribute__((noreturn)) void cw_out_of_memory(void); /* says so, and exits with 1 */

cw_arena *cw_arena_new(void);
void cw_arena_free(cw_arena *arena); /* accepts NULL */
void *cw_alloc(cw_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *cw_copy(cw_arena *arena, const void *from, size_t size) __attribute__((returns_nonnull));
void *cw_adopt(cw_arena *arena, void *block); /* one from malloc, which the arena will free */
char *cw_strdup(cw_arena *arena, const char *text);
char *cw_strndup(cw_arena *arena, const char *text, size_t length);
char *cw_format(cw_arena *arena, const char *format, ...) CW_FORMAT(2);
#define CW_NEW(arena, type, count) ((type *)cw_alloc(arena, count, sizeof(type)))

/* A growing array; all zeros is an empty one. CW_PUSH appends a zeroed element and gives its
 * address, which a later push may move. */
#define CW_LIST(type)                                                                              \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, room;                                                                        \
    }
#define CW_PUSH(arena, list)                                                                       \
    ((__typeof__((list).at))cw_push(arena, &(list).at, &(list).count, &(list).room,                \
                                    sizeof(__typeof__(*(list).at))))
void cw_grow(cw_arena *arena, void *array_pointer, size_t count, size_t *room, size_t size)
    __attribute__((cold));

static inline void *cw_push(cw_arena *arena, void *array_pointer, size_t *count, size_t *room,
                            size_t size) {
    if (*count >= *room) {
        cw_grow(arena, array_pointer, *count, room, size);
    }
    char *array = NULL;
    __builtin_memcpy(&array, array_pointer, sizeof array);
    return __builtin_memset(array + (*count)++ * size, 0, size);
}

/* A hash table from byte strings to pointers; all zeros is an empty one. */
typedef struct cw_map {
    struct cw_map_entry *entries;
    size_t count, room;
} cw_map;

void *cw_map_get(const cw_map *map, const void *key, size_t length);
/* The place of the key's value, which is NULL if the key is new. The key is copied. */
void **cw_map_put(cw_arena *arena, cw_map *map, const void *key, size_t length);

/* ---- Errors ---- */

/* A place in a user's file. Line 0 means the whole file. A "file" that starts with "--" is a
 * command-line option. */
typedef struct cw_where {
    const char *file;
    unsigned line;
} cw_where;

bool cw_is_option(const char *file); /* false for NULL */

typedef struct cw_error {
    int status;      /* the exit status that it deserves: 1, or 2 for a mistake in an option */
    char text[4096]; /* "file:line: what is wrong; what to do" */
} cw_error;

/* All three return false, so that a caller can `return cw_fail(...)`. */
bool cw_fail(cw_error *error, cw_where where, const char *format, ...) CW_FORMAT(3);
bool cw_vfail(cw_error *error, cw_where where, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
bool cw_fail_more(cw_error *error, const char *format, ...) CW_FORMAT(2); /* appends */

/* Finds the valid name nearest to a wrong one: set `wrong`, offer each, then read `best`. */
typedef struct cw_nearest {
    const char *wrong, *best;
    size_t distance;
    const char *longer;      /* the first name that has `wrong` as a part */
    const char *offered[10]; /* the first few */
    size_t count;
} cw_nearest;

void cw_nearest_offer(cw_nearest *nearest, const char *name);
/* The name that was probably meant, or NULL if none is like the wrong one. */
const char *cw_nearest_guess(const cw_nearest *nearest);
/* Appends "; did you mean 'guess'?", or else the names if they are few. */
bool cw_fail_suggest(cw_error *error, const cw_nearest *nearest);
/* "unknown WHAT 'wrong'", and then the same. */
bool cw_fail_unknown(cw_error *error, cw_where where, const char *what, const cw_nearest *nearest);

/* ---- Text ---- */

typedef CW_LIST(const char *) cw_words;

/* Splits at any of `separators`, trims white space and drops empty pieces. */
cw_words cw_split(cw_arena *arena, const char *text, const char *separators);
char *cw_trim(char *text); /* in place */
char *cw_lower(cw_arena *arena, const char *text);
/* Decimal or 0x hexadecimal, whole; false on anything else, overflow included. */
bool cw_parse_uint(const char *text, uint64_t *value);

/* A user's text file in memory, without its byte-order mark. */
typedef struct cw_text {
    char *next, *end; /* what is still unread; *end is 0 */
    cw_where where;   /* of the line last returned */
} cw_text;

#define CW_TEXT_LIMIT ((size_t)1 << 30)

/* Reads a whole file ("-" is standard input). Refuses UTF-16 and binary files by name. A file
 * that cannot be opened is blamed on `asked`, if that has a file. */
bool cw_text_read(cw_text *text, cw_arena *arena, const char *path, cw_where asked,
                  cw_error *error);
/* The same for an open stream, of which `head` has been read already. */
bool cw_text_drain(cw_text *text, cw_arena *arena, FILE *file, const char *name, const void *head,
                   size_t head_size, cw_error *error);
/* The next line without its LF, CRLF or CR, or NULL at the end. */
char *cw_text_line(cw_text *text);
size_t cw_text_count_lines(const cw_text *text); /* one more than the line ends still unread */

/* `path` as seen from the folder of `file`. */
char *cw_path_beside(cw_arena *arena, const char *file, const char *path);

/* Text that is printed now and kept for later. It must not move while it is open. */
typedef struct cw_buffer {
    FILE *file;
    char *text;
    size_t size;
} cw_buffer;

FILE *cw_buffer_open(cw_buffer *buffer);
/* The text, which `arena` then owns; without one it is thrown away. */
char *cw_buffer_close(cw_buffer *buffer, cw_arena *arena);

/* An output file that appears whole or not at all. */
typedef struct cw_output {
    FILE *file;
    char *path, *temporary;
} cw_output;

bool cw_output_open(cw_output *output, const char *path,
                    cw_error *error);                      /* "-": standard output */
bool cw_output_commit(cw_output *output, cw_error *error); /* reports any earlier write error */
void cw_output_discard(cw_output *output);                 /* does nothing after a commit */

CW_END_DECLS
#endif
