/* Learns the step, in lines, between the accesses of each instruction, and runs ahead of those that
 * take the same step twice. */
#include <corewire/cache.h>

typedef struct stream {
    uint64_t pc, line, step;
} stream;

typedef struct stride {
    cw_component base;
    unsigned entries, degree;
    stream *streams;
} stride;

static bool init(void *state) {
    stride *self = state;
    self->streams = CW_NEW(self->base.arena, stream, self->entries);
    return true;
}

static void observe(void *state, const cw_access *access, cw_outcome outcome,
                    cw_prefetches *wanted) {
    (void)outcome;
    stride *self = state;
    uint64_t hash = (access->pc * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    stream *known = &self->streams[hash * self->entries >> 32];
    uint64_t line = access->address & ~(uint64_t)(wanted->line - 1);
    uint64_t step = line - known->line;
    if (known->pc != access->pc) {
        *known = (stream){.pc = access->pc, .line = line};
    } else if (step) {
        for (uint64_t ahead = 1; step == known->step && ahead <= self->degree; ahead++) {
            cw_prefetch(wanted, line + ahead * step);
        }
        known->line = line;
        known->step = step;
    }
}

static const cw_param params[] = {
    CW_UINT(stride, entries, .init = 256, .min = 1, .help = "instructions that it follows"),
    CW_UINT(stride, degree, .init = 4, .min = 1, .max = CW_MAX_PREFETCHES,
            .help = "steps to fetch ahead"),
};
static const cw_prefetcher_hooks hooks = {.observe = observe};

CW_PREFETCHER_TYPE(stride, stride, &hooks, CW_PARAMS(params), .init = init,
                   .help = "prefetches along each instruction's constant stride");
