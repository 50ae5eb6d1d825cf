/* The branch target buffer: where each recently taken branch last went. It learns a target as soon
 * as decode or execution has found it, which is before fetch goes on. */
#include <corewire/predictor.h>

enum { TAG_BITS = 16, TARGET_BITS = 48, KIND_BITS = 3 };

typedef struct btb_entry {
    uint64_t tag, target;
    bool unconditional;
} btb_entry;

typedef struct btb {
    cw_predictor base;
    unsigned entries, ways, granule;
    unsigned set_bits, granule_bits;
    /* The most recently taken entry of every set, then the second of every set, and so on. Few sets
     * fill up, so what is in use lies together. */
    btb_entry *table;
    btb_entry *first, *found; /* of the look-up under way; on a miss, the entry to give up */
} btb;

static uint64_t target(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    btb *p = self;
    uint64_t tag = branch->pc >> p->granule_bits;
    size_t sets = CW_BIT(p->set_bits);
    btb_entry *entry = p->first = &p->table[cw_pc_hash(tag, p->set_bits)];
    for (unsigned left = p->ways; entry->tag != tag && entry->target && --left;) {
        entry += sets;
    }
    p->found = entry;
    bool hit = entry->tag == tag;
    p->base.unconditional = hit & entry->unconditional;
    return entry->target & -(uint64_t)hit;
}

static void learn(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    btb *p = self;
    if (!branch->taken || !branch->target) {
        return;
    }
    size_t sets = CW_BIT(p->set_bits);
    for (btb_entry *entry = p->found; entry != p->first; entry -= sets) {
        *entry = *(entry - sets);
    }
    *p->first =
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
