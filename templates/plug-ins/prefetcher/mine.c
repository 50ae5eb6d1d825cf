/* A prefetcher: after a miss, it asks for the lines that follow. See corewire/cache.h. */
#include <corewire/cache.h>

typedef struct prefetcher {
    cw_component base;
    unsigned degree;
    uint64_t triggers;
} prefetcher;

static void observe(void *self, const cw_access *access, cw_outcome outcome,
                    cw_prefetches *wanted) {
    prefetcher *p = self;
    if (outcome == CW_HIT) {
        return;
    }
    p->triggers++;
    for (uint64_t ahead = 1; ahead <= p->degree; ahead++) {
        cw_prefetch(wanted, access->address + ahead * wanted->line);
    }
}

static const cw_param params[] = {
    CW_UINT(prefetcher, degree, .init = 2, .max = CW_MAX_PREFETCHES, .help = "lines to ask for"),
};
static const cw_counter counters[] = {
    CW_COUNTER(prefetcher, triggers, "accesses that led to prefetches"),
};
static const cw_prefetcher_hooks hooks = {.observe = observe};

CW_PREFETCHER_TYPE(mine, prefetcher, &hooks, CW_PARAMS(params), CW_COUNTERS(counters),
                   .help = "prefetches the lines after a miss");
CW_PLUGIN(&cw_type_mine);
