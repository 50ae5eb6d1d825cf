/* The results so far, in a file that only grows: a line for each, of which a kill can tear only the
 * last. A line is {"key":"32 hex digits","result":...} or the same with "error". */
#ifndef CLI_STUDY_JOURNAL_H
#define CLI_STUDY_JOURNAL_H

#include "cli/study/digest.h"

#include <corewire/json.h>

typedef struct journal {
    cw_arena *arena;
    const char *path;
    FILE *file;
    off_t size;
    cw_map entries; /* by key: where its result lies */
} journal;

enum { JOURNAL_KEY_DIGITS = 32 };

/* Opens or creates it, and keeps other processes out. A NULL `path` is a temporary journal. */
bool journal_open(journal *self, cw_arena *arena, const char *path, cw_error *error);
void journal_close(journal *self);

bool journal_add(journal *self, digest key, const char *result, cw_error *error);
bool journal_add_error(journal *self, digest key, const char *text, cw_error *error);
bool journal_has(const journal *self, digest key);
json_t *journal_get(const journal *self, digest key); /* a new reference, or NULL */

/* Hears of one line of a journal: a result as JSON, or else an error as text. */
typedef bool journal_visitor(void *context, digest key, const char *result, const char *error);
/* Visits the whole lines from `*offset` on, and moves it past them. False if a visit was. */
bool journal_scan(FILE *file, off_t *offset, journal_visitor *visit, void *context);

void journal_print_key(digest key, FILE *out);
bool journal_parse_key(const char *text, digest *key);

#endif
