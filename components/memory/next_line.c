/* Fetches the lines after a miss, and keeps ahead for as long as they are used. */
#include <corewire/cache.h>

typedef struct next_line {
    cw_component base;
    unsigned degree;
} next_line;

static void observe(void *state, const cw_access *access, cw_outcome outcome,
                    cw_prefetches *wanted) {
    const next_line *self = state;
    for (uint64_t ahead = 1; outcome != CW_HIT && ahead <= self->degree; ahead++) {
        cw_prefetch(wanted, access->address + ahead * wanted->line);
    }
}

static const cw_param params[] = {
    CW_UINT(next_line, degree, .init = 1, .min = 1, .max = CW_MAX_PREFETCHES,
            .help = "lines to fetch ahead"),
};
static const cw_prefetcher_hooks hooks = {.observe = observe};

CW_PREFETCHER_TYPE(next_line, next_line, &hooks, CW_PARAMS(params),
                   .help = "prefetches the lines that follow a miss");
