/* Replaces the line that was used longest ago. */
#include <corewire/cache.h>

static unsigned victim(void *state, const cw_set *set) {
    (void)state;
    unsigned oldest = 0;
    uint64_t least = set->marks[0];
    for (unsigned way = 1; way < set->ways; way++) {
        oldest = set->marks[way] < least ? way : oldest;
        least = CW_MIN(set->marks[way], least);
    }
    return oldest;
}

static const cw_replacement_hooks hooks = {.victim = victim, .stamps = true};

CW_REPLACEMENT_TYPE(lru, cw_component, &hooks, .help = "replaces the least recently used line");
