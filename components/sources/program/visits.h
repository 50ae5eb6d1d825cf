/* A program's run as a sequence of visits to paths, whether it comes from QEMU or a recording. */
#ifndef SOURCES_PROGRAM_VISITS_H
#define SOURCES_PROGRAM_VISITS_H

#include "guests.h"
#include "symbols.h"
#include "wire.h"

enum { ACCESS_PLACES = 4, FIRST_STORE = 2, ACCESS_LIMIT = ACCESS_PLACES * BLOCK_LIMIT };

typedef struct path_access {
    uint16_t instr;
    uint8_t place; /* in the record: a load, or from FIRST_STORE on a store */
    uint8_t size;
} path_access;

/* Instructions that ran one after the other, and the accesses that they made: all that is the same
 * from one visit to the next. */
typedef struct code_path {
    uint32_t length, access_count;
    uint64_t pc, end;
    void *plan;   /* belongs to whoever consumes the visits */
    uint8_t role; /* belongs to the function filter */
    const wire_instr *instrs;
    const path_access *accesses;
} code_path;

/* A large program's plans outgrow the host's caches. */
static inline void path_prefetch(const code_path *upcoming) {
    __builtin_prefetch(upcoming->plan);
    __builtin_prefetch((const void *)((uintptr_t)upcoming->plan + 64));
}

typedef struct visit {
    code_path *path;
    const uint64_t *addresses; /* one for each access; they last until the next visit */
    uint64_t next;             /* where control goes, after any delay slot */
} visit;

typedef struct visit_source {
    /* False at the end, and on an error, for which it sets error->status. */
    bool (*next)(struct visit_source *self, visit *out, cw_error *error);
} visit_source;

/* Visits, and the part of them that counts. */
typedef struct selection {
    visit_source *source;
    uint64_t skip;  /* instructions to pass over */
    uint64_t limit; /* and the most after those */
} selection;

static inline unsigned path_traits(const guest *of, const code_path *in, size_t index) {
    return of->traits(in->instrs[index].bytes, in->instrs[index].size);
}

/* Passes over the whole visits within `skip`, and leaves the one after them in `first`. */
bool selection_seek(selection *self, visit *first, const char *name, cw_error *error);

/* The visits that lie wholly within `part`. */
visit_source *selection_source(selection part, cw_arena *arena);

/* Keeps the visits from each entry of `function` to its return. */
visit_source *function_filter(visit_source *from, const char *function, const guest *of,
                              const symbol_table *symbols, cw_arena *arena);

#endif
