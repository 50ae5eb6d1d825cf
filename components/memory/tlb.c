/* A translation look-aside buffer. The first level stands between a requester and its cache, and
 * passes hits on; the cache answers the requester itself. A later level has no `forward` wire, and
 * answers the TLB above. Translation costs time but changes no address. */
#include <corewire/cache.h>
#include <inttypes.h>

typedef struct walk {
    uint64_t page;
    cw_pending_queue waiting;
} walk;

typedef struct tlb {
    cw_component base;
    unsigned entries, ways, latency;
    uint64_t page;
    cw_policy replacement;
    cw_out forward, response, miss;

    cw_tags tags;
    unsigned shift;
    CW_LIST(walk) walks;
    cw_pending *spare;
    uint64_t accesses, misses, merges;
} tlb;

static inline void pass_on(tlb *self, const cw_access *access) {
    if (cw_wired(&self->forward)) {
        cw_send_access(&self->forward, access);
    } else {
        cw_respond(&self->base, &self->response, access);
    }
}

static walk *walk_of(const tlb *self, uint64_t page) {
    for (size_t i = 0; i < self->walks.count; i++) {
        if (self->walks.at[i].page == page) {
            return &self->walks.at[i];
        }
    }
    return NULL;
}

static void miss(tlb *self, uint64_t page, const cw_access *access) {
    walk *known = walk_of(self, page);
    walk *joined = known ? known : CW_PUSH(self->base.arena, self->walks);
    cw_pending_push(&joined->waiting, cw_pending_new(&self->spare, self->base.arena, access));
    self->misses++;
    self->merges += known != NULL;
    if (!known) {
        joined->page = page;
        cw_access down = {.address = page << self->shift,
                          .pc = access->pc,
                          .from = &self->base,
                          .op = CW_ACCESS_TRANSLATE};
        cw_send_access(&self->miss, &down);
    }
}

__attribute__((noinline)) static void search(tlb *self, uint64_t page, const cw_access *access) {
    if (cw_tags_find(&self->tags, page, access) != CW_ABSENT) {
        pass_on(self, access);
    } else {
        miss(self, page, access);
    }
}

static inline void look_up(tlb *self, const cw_access *access) {
    uint64_t page = access->address >> self->shift;
    size_t slot = cw_tags_guess(&self->tags, page);
    self->accesses++;
    if (CW_LIKELY(cw_tags_holds(&self->tags, slot, page))) {
        cw_tags_stamp(&self->tags, slot);
        pass_on(self, access);
    } else {
        search(self, page, access);
    }
}

static void on_due(void *state, cw_msg msg) {
    tlb *self = state;
    cw_pending *request = msg.data;
    look_up(self, &request->access);
    cw_pending_free(&self->spare, request);
}

__attribute__((noinline)) static void look_up_later(tlb *self, const cw_access *access) {
    cw_pending *request = cw_pending_new(&self->spare, self->base.arena, access);
    cw_at(self->base.kernel, cw_now(&self->base) + self->latency, CW_RELEASE, on_due, self,
          cw_msg_of(request, 0));
}

static void on_request(void *state, cw_msg msg) {
    tlb *self = state;
    if (CW_LIKELY(!self->latency)) {
        look_up(self, cw_access_of(msg));
    } else {
        look_up_later(self, cw_access_of(msg));
    }
}

static void on_translated(void *state, cw_msg msg) {
    tlb *self = state;
    walk *known = walk_of(self, msg.value);
    if (!known) {
        return;
    }
    walk done = *known;
    *known = self->walks.at[--self->walks.count];
    self->walks.at[self->walks.count] = (walk){0};
    uint64_t evicted = 0;
    cw_tags_insert(&self->tags, done.page, &done.waiting.first->access, &evicted);
    for (cw_pending *request; (request = cw_pending_pop(&done.waiting));) {
        pass_on(self, &request->access);
        cw_pending_free(&self->spare, request);
    }
}

static void on_fill(void *state, cw_msg msg) {
    tlb *self = state;
    cw_kernel *kernel = self->base.kernel;
    cw_at(kernel, cw_soonest(kernel, CW_RELEASE), CW_RELEASE, on_translated, self,
          cw_msg_of(NULL, cw_access_of(msg)->address >> self->shift));
}

static bool init(void *state) {
    tlb *self = state;
    if (!cw_check_granule(&self->base, "page", self->page, "4K or 2M")) {
        return false;
    }
    if (self->entries % self->ways) {
        return cw_refuse(&self->base, "entries",
                         "%u entries do not make whole sets of %u ways; use a multiple of %u",
                         self->entries, self->ways, self->ways);
    }
    self->shift = cw_lowest_bit(self->page);
    return cw_tags_init(&self->tags, &self->base, self->entries / self->ways, self->ways,
                        &self->replacement);
}

static void explain(void *state, FILE *out) {
    const tlb *self = state;
    for (size_t i = 0; i < self->walks.count; i++) {
        fprintf(out, "page 0x%" PRIx64 " waits for its translation\n",
                self->walks.at[i].page << self->shift);
    }
}

static const cw_param params[] = {
    CW_UINT(tlb, entries, .init = 64, .min = 1, .help = "pages that it holds"),
    CW_UINT(tlb, ways, .init = 4, .min = 1, .max = 256, .help = "entries in a set"),
    CW_UINT(tlb, latency, .help = "cycles of a look-up; 0 if it overlaps the cache's"),
    CW_SIZE(tlb, page, .init = 4 << 10, .min = 256, .max = 1 << 30, .help = "bytes in a page"),
    CW_POLICY(tlb, replacement, .kind = "replacement", .text = "lru",
              .help = "chooses the entry to evict"),
};

static const cw_port ports[] = {
    CW_IN(request, cw_request_msg, on_request, .flags = CW_MANY, .help = "accesses to translate"),
    CW_OUT(tlb, forward, cw_request_msg, .flags = CW_OPTIONAL,
           .help = "of a first level: translated accesses, to the cache"),
    CW_OUT(tlb, response, cw_response_msg, .flags = CW_OPTIONAL,
           .help = "of a later level: translations, to the TLBs above"),
    CW_OUT(tlb, miss, cw_request_msg, .help = "to the next TLB or the page walker"),
    CW_IN(fill, cw_response_msg, on_fill, .flags = CW_LATCHED, .help = "translations from there"),
};

static const cw_counter counters[] = {
    CW_COUNTER(tlb, accesses, "look-ups"),
    CW_COUNTER(tlb, misses, "those that had to wait for the level below"),
    CW_COUNTER(tlb, merges, "misses to a page that was on its way already"),
};

CW_TYPE(tlb, tlb, .kind = "tlb", CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters),
        .init = init, .explain = explain, .help = "a translation look-aside buffer of any level");
