/* Replaces the line that was used longest ago. */
#include <corewire/cache.h>

typedef struct lru {
    cw_component base;
    uint64_t clock;
} lru;

static void stamp(void *state, const cw_set *set, unsigned way, const cw_access *access) {
    (void)access;
    lru *self = state;
    set->marks[way] = ++self->clock;
}

static unsigned victim(void *state, const cw_set *set) {
    (void)state;
    unsigned oldest = 0;
    for (unsigned way = 1; way < set->ways; way++) {
        oldest = set->marks[way] < set->marks[oldest] ? way : oldest;
    }
    return oldest;
}

static const cw_replacement_hooks hooks = {.hit = stamp, .fill = stamp, .victim = victim};

CW_REPLACEMENT_TYPE(lru, lru, &hooks, .help = "replaces the least recently used line");
