/* A replacement policy: first in, first out. Each way has a mark for the policy's own use, and a
 * `hit` hook could update it too. See corewire/cache.h. */
#include <corewire/cache.h>

typedef struct policy {
    cw_component base;
    uint64_t clock, evictions;
} policy;

static void fill(void *self, const cw_set *set, unsigned way, const cw_access *access) {
    set->marks[way] = ++((policy *)self)->clock;
}

static unsigned victim(void *self, const cw_set *set) {
    unsigned oldest = 0;
    for (unsigned way = 1; way < set->ways; way++) {
        oldest = set->marks[way] < set->marks[oldest] ? way : oldest;
    }
    ((policy *)self)->evictions++;
    return oldest;
}

static const cw_counter counters[] = {CW_COUNTER(policy, evictions, "victims chosen")};
static const cw_replacement_hooks hooks = {.fill = fill, .victim = victim};

CW_REPLACEMENT_TYPE(mine, policy, &hooks, CW_COUNTERS(counters),
                    .help = "replaces the line that came first");
CW_PLUGIN(&cw_type_mine);
