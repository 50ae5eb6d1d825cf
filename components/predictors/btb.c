/* The branch target buffer: where each recently taken branch last went. It learns a target as soon
 * as decode or execution has found it, which is before fetch goes on. */
#include <corewire/predictor.h>

#include <string.h>

enum { TAG_BITS = 16, TARGET_BITS = 48, KIND_BITS = 3 };

typedef struct btb_entry {
    uint64_t tag, target;
    bool unconditional;
} btb_entry;

typedef struct btb {
    cw_predictor base;
    unsigned entries, ways, granule;
    unsigned set_bits, granule_bits;
    btb_entry *table; /* each set from the most recently taken to the least */
    btb_entry *set;   /* and the way that the look-up under way found, or else the last one */
    unsigned way;
} btb;

static uint64_t target(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    btb *p = self;
    uint64_t tag = branch->pc >> p->granule_bits;
    p->set = &p->table[(size_t)cw_pc_hash(tag, p->set_bits) * p->ways];
    unsigned way = 0;
    while (p->set[way].tag != tag && p->set[way].target && way + 1 < p->ways) {
        way++;
    }
    p->way = way;
    bool hit = p->set[way].tag == tag;
    p->base.unconditional = hit && p->set[way].unconditional;
    return hit ? p->set[way].target : 0;
}

static void learn(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    btb *p = self;
    if (!branch->taken || !branch->target) {
        return;
    }
    if (p->way) {
        memmove(p->set + 1, p->set, p->way * sizeof(btb_entry));
    }
    p->set[0] =
        (btb_entry){branch->pc >> p->granule_bits, branch->target, branch->kind != CW_CONDITIONAL};
}

static uint64_t storage(const void *self) {
    return (uint64_t)((const btb *)self)->entries * (TAG_BITS + TARGET_BITS + KIND_BITS);
}

static bool init(void *self) {
    btb *p = self;
    p->ways = CW_MIN(p->ways, p->entries);
    p->set_bits = cw_highest_bit(p->entries / p->ways);
    p->table = CW_NEW(p->base.component.arena, btb_entry, p->entries);
    if (!cw_index_bits(self, "granule", p->granule, &p->granule_bits)) {
        return false;
    }
    return p->entries == p->ways << p->set_bits ||
           cw_refuse(self, "entries", "entries / ways must be a power of two; try entries = %u",
                     p->ways << p->set_bits);
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(btb, entries, .init = 4096, .min = 1, .help = "branches"),
    CW_UINT(btb, ways, .init = 4, .min = 1, .max = 4096, .help = "entries in a set"),
    CW_UINT(btb, granule, .init = 1, .min = 1,
            .help = "bytes within which branches share an entry, and so mislead each other"),
};
static const cw_predictor_hooks hooks = {
    .target = target, .speculate = learn, .storage = storage, .kinds = CW_ALL_BRANCHES};

CW_PREDICTOR_TYPE(btb, btb, &hooks, CW_PARAMS(params), .init = init,
                  .help = "the branch target buffer");
