/* The file that `corewire record` writes. docs/traces.md describes it. */
#ifndef SOURCES_PROGRAM_STORED_H
#define SOURCES_PROGRAM_STORED_H

#include "visits.h"

#include <corewire/recording.h>

/* zstd's skippable frames, so that the whole file is one that zstd can test. */
#define STORED_MAGIC "\x5c\x2a\x4d\x18\x0c\0\0\0corewire" /* then the version */
#define FRAME_MAGIC "\x5d\x2a\x4d\x18\x04\0\0\0"          /* then the size of the next frame */

enum { STORED_VERSION = 1, MAGIC_SIZE = 16, FRAME_MAGIC_SIZE = 8 };
enum { FRAME_LIMIT = 4 << 20, NAME_LIMIT = 16 * 1024 };
/* More than any one event and its addresses can take, or than zstd can add to a frame. */
enum { EVENT_LIMIT = 64 * 1024 };

enum { EVENT_END, EVENT_START, EVENT_SYMBOL, EVENT_PATH, EVENT_NEXT, FIRST_VISIT = 8 };

/* What both sides remember of one access of a path. */
typedef struct access_history {
    uint64_t last; /* its address */
    uint64_t gap;  /* from the access before it */
} access_history;

static inline void history_begin(access_history *history, size_t count, uint64_t last_address) {
    for (size_t i = 0; i < count; i++) {
        history[i].last = last_address;
    }
}

static inline uint64_t zigzag(uint64_t difference) { return difference << 1 ^ -(difference >> 63); }
static inline uint64_t unzigzag(uint64_t code) { return code >> 1 ^ -(code & 1); }

typedef struct stored_header {
    const guest *guest;
    uint64_t warmup;
    selection part;
} stored_header;

/* Writes the selected visits. */
bool stored_write(stored_header what, const symbol_table *symbols, const cw_input *input,
                  const cw_formats *with, FILE *out, cw_recording *progress, cw_error *error);
/* Begins a pass over the file, which lives in `arena`. */
bool stored_read(stored_header *what, symbol_table *symbols, const cw_input *input,
                 const cw_formats *with, cw_arena *arena, cw_error *error);

#endif
