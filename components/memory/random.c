/* Replaces any line, by a seeded sequence. */
#include <corewire/cache.h>

typedef struct random_way {
    cw_component base;
    uint64_t seed;
} random_way;

static unsigned victim(void *state, const cw_set *set) {
    random_way *self = state;
    return (unsigned)(cw_random(&self->seed) % set->ways);
}

static const cw_param params[] = {
    CW_SIZE(random_way, seed, .init = 1, .max = UINT64_MAX, .help = "starts the sequence"),
};
static const cw_replacement_hooks hooks = {.victim = victim};

CW_REPLACEMENT_TYPE(random, random_way, &hooks, CW_PARAMS(params),
                    .help = "replaces a line at random");
