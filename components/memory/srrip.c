/* Static re-reference interval prediction. A line's mark guesses how far off its next use is. New
 * lines start far off, so a scan cannot push out the lines that have hit. */
#include <corewire/cache.h>

typedef struct srrip {
    cw_component base;
    unsigned bits;
} srrip;

static uint64_t distant(const srrip *self) { return CW_BIT(self->bits) - 1; }

static void hit(void *state, const cw_set *set, unsigned way, const cw_access *access) {
    (void)state;
    (void)access;
    set->marks[way] = 0;
}

static void fill(void *state, const cw_set *set, unsigned way, const cw_access *access) {
    (void)access;
    set->marks[way] = distant(state) - 1;
}

/* Takes the farthest line, and ages the whole set until that one is distant. */
static unsigned victim(void *state, const cw_set *set) {
    unsigned farthest = 0;
    for (unsigned way = 1; way < set->ways; way++) {
        farthest = set->marks[way] > set->marks[farthest] ? way : farthest;
    }
    uint64_t age = distant(state) - set->marks[farthest];
    for (unsigned way = 0; way < set->ways; way++) {
        set->marks[way] += age;
    }
    return farthest;
}

static const cw_param params[] = {
    CW_UINT(srrip, bits, .init = 2, .min = 1, .max = 8, .help = "of each line's prediction"),
};
static const cw_replacement_hooks hooks = {.hit = hit, .fill = fill, .victim = victim};

CW_REPLACEMENT_TYPE(srrip, srrip, &hooks, CW_PARAMS(params),
                    .help = "static re-reference interval prediction, which resists scans");
