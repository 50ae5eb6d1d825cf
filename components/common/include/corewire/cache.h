/* What caches and TLBs are made of: replacement policies and prefetchers, which are plug-in kinds,
 * set-associative tags, and queues of accesses. */
#ifndef COREWIRE_CACHE_H
#define COREWIRE_CACHE_H

#include <corewire/memory.h>

CW_BEGIN_DECLS

/* ---- Replacement policies ---- */

typedef struct cw_set {
    uint64_t *marks; /* one for each way: the policy's own, and 0 at first */
    unsigned ways;
    size_t index, count; /* this set, and how many there are */
} cw_set;

typedef void cw_way_hook(void *self, const cw_set *set, unsigned way, const cw_access *access);

typedef struct cw_replacement_hooks {
    cw_way_hook *hit, *fill;                           /* either may be NULL */
    unsigned (*victim)(void *self, const cw_set *set); /* asked only of a full set */
    /* In place of `hit` and `fill`, and quicker: each of those gives the way a mark above all
     * earlier ones. */
    bool stamps;
} cw_replacement_hooks;

#define CW_REPLACEMENT_TYPE(name, state, hooks_, ...)                                              \
    CW_TYPE(name, state, .kind = "replacement", .hooks = CW_HOOKS(cw_replacement_hooks, hooks_),   \
            .policy = true, __VA_ARGS__)

/* ---- Prefetchers ---- */

enum { CW_MAX_PREFETCHES = 32 };

typedef struct cw_prefetches {
    unsigned line; /* the cache's line size in bytes */
    unsigned count;
    uint64_t at[CW_MAX_PREFETCHES];
} cw_prefetches;

/* Asks for the line of `address`. The cache drops it if it has the line, or no free MSHR. */
static inline void cw_prefetch(cw_prefetches *wanted, uint64_t address) {
    if (wanted->count < CW_MAX_PREFETCHES) {
        wanted->at[wanted->count++] = address;
    }
}

typedef enum cw_outcome {
    CW_MISS,
    CW_HIT,
    CW_PREFETCH_HIT /* the first use of a prefetched line */
} cw_outcome;

typedef struct cw_prefetcher_hooks {
    /* Sees every access but prefetches and write-backs. */
    void (*observe)(void *self, const cw_access *access, cw_outcome outcome, cw_prefetches *wanted);
} cw_prefetcher_hooks;

#define CW_PREFETCHER_TYPE(name, state, hooks_, ...)                                               \
    CW_TYPE(name, state, .kind = "prefetcher", .hooks = CW_HOOKS(cw_prefetcher_hooks, hooks_),     \
            .policy = true, __VA_ARGS__)

/* ---- Tags. A key is a line or page number; a slot is set * ways + way. ---- */

#define CW_ABSENT SIZE_MAX

typedef struct cw_tags {
    uint64_t *keys; /* by slot: the key plus one, or 0 */
    uint64_t *marks;
    uint16_t *hints; /* by the low bits of a key, the slot where it last was */
    size_t hint_mask;
    uint64_t stamp;
    cw_replacement_hooks hooks;
    size_t sets;
    unsigned ways;
    cw_component *host;
    void *policy;
} cw_tags;

/* Refuses the host's key "replacement" if it is none. */
bool cw_tags_init(cw_tags *tags, cw_component *host, size_t sets, unsigned ways,
                  const cw_policy *replacement);
/* Gives `key` a slot. `evicted` gets the slot's old key plus one, or 0 if it was free. */
size_t cw_tags_insert(cw_tags *tags, uint64_t key, const cw_access *access, uint64_t *evicted);

/* The slot of `key`, or CW_ABSENT. With `use`, the replacement policy hears of a hit. */
size_t cw_tags_find(cw_tags *tags, uint64_t key, const cw_access *use);

/* Most hits need no search and no call: cw_tags_holds is true of the slot that cw_tags_guess gave,
 * however long ago, and cw_tags_stamp then tells the policy. Where it is false, ask cw_tags_find.
 */
static inline size_t cw_tags_guess(const cw_tags *tags, uint64_t key) {
    return tags->hints[key & tags->hint_mask];
}

static inline bool cw_tags_holds(const cw_tags *tags, size_t slot, uint64_t key) {
    return tags->keys[slot] == key + 1 && tags->hooks.stamps;
}

static inline void cw_tags_stamp(cw_tags *tags, size_t slot) { tags->marks[slot] = ++tags->stamp; }

/* ---- Accesses that a level holds on to ---- */

typedef struct cw_pending {
    struct cw_pending *next;
    cw_access access;
    unsigned wire; /* these two are the holder's own */
    bool seen;
} cw_pending;

typedef struct cw_pending_queue {
    cw_pending *first, *last;
} cw_pending_queue;

/* A copy of `access`, from the list at `spare` if that has one. */
static inline cw_pending *cw_pending_new(cw_pending **spare, cw_arena *arena,
                                         const cw_access *access) {
    cw_pending *pending = CW_LIKELY(*spare) ? *spare : CW_NEW(arena, cw_pending, 1);
    *spare = pending->next;
    pending->access = *access;
    pending->seen = false;
    return pending;
}

static inline void cw_pending_free(cw_pending **spare, cw_pending *pending) {
    pending->next = *spare;
    *spare = pending;
}

static inline void cw_pending_push(cw_pending_queue *queue, cw_pending *pending) {
    pending->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = pending;
    queue->last = pending;
}

/* The oldest, or NULL. */
static inline cw_pending *cw_pending_pop(cw_pending_queue *queue) {
    cw_pending *pending = queue->first;
    if (pending) {
        queue->first = pending->next;
    }
    return pending;
}

/* Whether the requesters on `response` belong to more than one core. From `start` on. */
bool cw_level_shared(const cw_out *response);

CW_END_DECLS
#endif
