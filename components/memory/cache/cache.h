/* The state of a cache, which its three files share: cache.c declares it and times its ports,
 * lookup.c serves hits and misses, and coherence.c keeps the copies above it in step. */
#ifndef MEMORY_CACHE_H
#define MEMORY_CACHE_H

#include <corewire/cache.h>

/* MESI: a line without a tag is I, and one with a tag is S, E if `writable`, or M if `dirty`. */
typedef struct cache_line {
    cw_datum *data;
    uint64_t holders; /* of a shared cache: the wires above that may have a copy */
    bool writable, dirty;
    bool lent;       /* its one holder may have written it */
    bool prefetched; /* and not used since */
} cache_line;

typedef struct cache_mshr {
    uint64_t key;
    cw_pending_queue waiting;
    bool stale; /* newer data went down meanwhile, so the fill is of no use */
} cache_mshr;

/* Snoops that are on their way up. Everything else for the line waits until all are answered. */
typedef struct cache_probe {
    struct cache_probe *next;
    uint64_t key, targets, unanswered;
    cw_access_op op;
    cw_pending *snoop; /* from below, if that is the cause */
    cw_pending_queue waiting;
    cw_datum *data;
    bool dirty;
} cache_probe;

enum { CACHE_MAX_REQUESTERS = 64 };
enum { CACHE_SHARED, CACHE_APART };

typedef struct cache {
    cw_component base;
    uint64_t size, seed;
    unsigned ways, line, latency, write_latency, mshrs, ports, addresses, jitter;
    cw_policy replacement, prefetcher;
    cw_out response, miss;

    cw_tags tags;
    cache_line *lines;
    unsigned shift;
    uint64_t free_port; /* the first, counting those of every cycle since the start */
    cw_pending *spare;
    const cw_component *usual; /* the requester on wire 0; NULL with jitter */

    cache_mshr *misses_out;
    unsigned miss_count;
    cw_pending_queue blocked; /* for want of an MSHR */

    bool shared;                 /* several cores lie above, so it is inclusive and a directory */
    uint64_t snoopers, watchers; /* wires above, by what their requests have asked for */
    uint64_t *spaces;            /* by wire: what sets its addresses apart */
    cache_probe *probes, *spare_probes;

    uint64_t demands[CW_ACCESS_WRITE_BACK]; /* by op; `settle` adds them to the next three */
    uint64_t accesses, load_accesses, store_accesses, misses, load_misses, store_misses;
    uint64_t merges, mshr_waits, port_waits, write_backs, prefetches, useful_prefetches;
    uint64_t upgrades, invalidations, downgrades, recalls;
} cache;

static inline uint64_t cache_key(const cache *self, const cw_access *access) {
    return access->address >> self->shift;
}

static inline cache_line *cache_find(cache *self, uint64_t key, const cw_access *use) {
    size_t slot = cw_tags_find(&self->tags, key, use);
    return slot == CW_ABSENT ? NULL : &self->lines[slot];
}

/* A message of this cache's own about a whole line. */
static inline cw_access cache_message(const cache *self, cw_access_op op, uint64_t key) {
    return (cw_access){.address = key << self->shift,
                       .from = &self->base,
                       .size = self->line,
                       .op = (uint8_t)op,
                       .snoops = true};
}

static inline cache_probe *cache_probe_of(const cache *self, uint64_t key) {
    cache_probe *probe = self->probes;
    while (probe && probe->key != key) {
        probe = probe->next;
    }
    return probe;
}

/* lookup.c. Whoever is handed a cw_pending frees it or passes it on. */
cw_handler cache_on_due; /* first looks up the request at `data`; `value` is a guessed slot */
void cache_look_up(cache *self, cw_pending *request);
void cache_fill(cache *self, const cw_access *fill);
void cache_take_write_back(cache *self, const cw_access *access);
void cache_write_back(cache *self, uint64_t key, cw_datum *data);

/* coherence.c */
/* Of a shared cache: true if the request may have the line now; if not, it waits for snoops. */
bool cache_grant(cache *self, cache_line *line, cw_pending *request);
/* Of a shared cache: takes an evicted line away from its holders. */
void cache_recall(cache *self, uint64_t key, uint64_t holders);
void cache_snoop(cache *self, cw_pending *snoop);
void cache_take_answer(cache *self, const cw_pending *answer);

#endif
