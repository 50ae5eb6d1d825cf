/* Walks a radix page table through a cache, one dependent read for each level. It remembers recent
 * entries of the upper levels, so that most walks read only the last. */
#include <corewire/cache.h>

enum { INDEX_BITS = 9, ENTRY_SIZE = 8 };

typedef struct page_walker {
    cw_component base;
    unsigned levels, entries, walkers;
    uint64_t page;
    cw_policy replacement;
    cw_out response, miss;

    uint64_t tables; /* where they begin */
    cw_tags upper;
    cw_pending **active; /* by walker; `wire` is the level that each reads, 0 being the last */
    cw_pending_queue waiting;
    cw_pending *spare;
    uint64_t walks, reads;
} page_walker;

/* Each level is one flat array, far from any program's addresses and from other cores' tables. */
static uint64_t entry_address(const page_walker *self, uint64_t address, unsigned level) {
    uint64_t index = address / self->page >> INDEX_BITS * level;
    uint64_t table = self->tables | (uint64_t)level << 45;
    return table | (index * ENTRY_SIZE & (CW_BIT(45) - 1));
}

static void read_entry(page_walker *self, size_t walker) {
    const cw_pending *walk = self->active[walker];
    cw_access read = {.address = entry_address(self, walk->access.address, walk->wire),
                      .token = walker,
                      .from = &self->base,
                      .size = ENTRY_SIZE,
                      .op = CW_ACCESS_TRANSLATE};
    self->reads++;
    cw_send_access(&self->miss, &read);
}

static uint64_t upper_key(const page_walker *self, const cw_pending *walk, unsigned level) {
    return entry_address(self, walk->access.address, level) / ENTRY_SIZE;
}

static void begin_walks(page_walker *self) {
    for (size_t walker = 0; walker < self->walkers && self->waiting.first; walker++) {
        if (self->active[walker]) {
            continue;
        }
        cw_pending *walk = cw_pending_pop(&self->waiting);
        unsigned known = 1;
        while (known < self->levels && cw_tags_find(&self->upper, upper_key(self, walk, known),
                                                    &walk->access) == CW_ABSENT) {
            known++;
        }
        walk->wire = known - 1;
        self->active[walker] = walk;
        self->walks++;
        read_entry(self, walker);
    }
}

static void on_request(void *state, cw_msg msg) {
    page_walker *self = state;
    cw_pending_push(&self->waiting,
                    cw_pending_new(&self->spare, self->base.arena, cw_access_of(msg)));
    begin_walks(self);
}

static void on_fill(void *state, cw_msg msg) {
    page_walker *self = state;
    size_t walker = cw_access_of(msg)->token;
    cw_pending *walk = self->active[walker];
    if (walk->wire) {
        uint64_t key = upper_key(self, walk, walk->wire--);
        uint64_t evicted = 0;
        if (cw_tags_find(&self->upper, key, NULL) == CW_ABSENT) {
            cw_tags_insert(&self->upper, key, &walk->access, &evicted);
        }
        read_entry(self, walker);
        return;
    }
    self->active[walker] = NULL;
    cw_respond(&self->base, &self->response, &walk->access);
    cw_pending_free(&self->spare, walk);
    begin_walks(self);
}

static bool init(void *state) {
    page_walker *self = state;
    self->tables = CW_BIT(63) | cw_name_hash(&self->base) << 48;
    self->active = CW_NEW(self->base.arena, cw_pending *, self->walkers);
    return cw_tags_init(&self->upper, &self->base, 1, self->entries, &self->replacement);
}

static const cw_param params[] = {
    CW_UINT(page_walker, levels, .init = 4, .min = 1, .max = 6, .help = "of the page table"),
    CW_UINT(page_walker, entries, .init = 32, .min = 1, .max = 256,
            .help = "entries of the upper levels that it remembers"),
    CW_UINT(page_walker, walkers, .init = 4, .min = 1, .max = 256, .help = "walks at once"),
    CW_SIZE(page_walker, page, .init = 4 << 10, .min = 256, .max = 1 << 30,
            .help = "bytes in a page"),
    CW_POLICY(page_walker, replacement, .kind = "replacement", .text = "lru",
              .help = "chooses the entry to forget"),
};

static const cw_port ports[] = {
    CW_IN(request, cw_request_msg, on_request, .flags = CW_MANY, .help = "misses of the last TLB"),
    CW_OUT(page_walker, response, cw_response_msg, .help = "their translations"),
    CW_OUT(page_walker, miss, cw_request_msg, .help = "reads of the page table, to a cache"),
    CW_IN(fill, cw_response_msg, on_fill, .help = "the entries read"),
};

static const cw_counter counters[] = {
    CW_COUNTER(page_walker, walks, "translations"),
    CW_COUNTER(page_walker, reads, "page-table entries read"),
};

CW_TYPE(page_walker, page_walker, .kind = "page_walker", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .help = "walks the page table through a cache");
