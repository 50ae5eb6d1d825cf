/* A non-blocking, write-back, set-associative cache, for any level. A request takes a port, waits
 * out the latency, and is then looked up and answered in one step: a hit is one event. */
#include "cache.h"

#include <corewire/model.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_LINES = 1 << 24 };

static void on_snoop_due(void *state, cw_msg msg) { cache_snoop(state, msg.data); }

static void on_notice_due(void *state, cw_msg msg) {
    cache *self = state;
    cw_pending *notice = msg.data;
    if (notice->access.op == CW_ACCESS_WRITE_BACK) {
        cache_take_write_back(self, &notice->access);
    } else {
        cache_take_answer(self, notice);
    }
    cw_pending_free(&self->spare, notice);
}

/* The first cycle with a free port, which it takes. */
static inline cw_cycle take_port(cache *self) {
    cw_cycle now = cw_now(&self->base);
    uint64_t first = now * self->ports;
    uint64_t ahead = CW_MAX(self->free_port, first) - first;
    self->free_port = first + ahead + 1;
    if (CW_LIKELY(ahead < self->ports)) {
        return now;
    }
    cw_cycle wait = ahead / self->ports; /* NOLINT(clang-analyzer-core.DivideZero): at least 1 */
    self->port_waits += wait;
    return now + wait;
}

static inline cw_pending *hold(cache *self, const cw_access *access, unsigned wire) {
    cw_pending *request = cw_pending_new(&self->spare, self->base.arena, access);
    request->wire = wire;
    self->snoopers |= (uint64_t)access->snoops << wire;
    self->watchers |= (uint64_t)access->watches << wire;
    return request;
}

static inline void look_up_later(cache *self, cw_pending *request, uint64_t key, bool store,
                                 cw_cycle jitter) {
    cw_cycle due = take_port(self) + (store ? self->write_latency : self->latency) + jitter;
    /* The host can fetch what the look-up will read while other events run. */
    size_t slot = cw_tags_guess(&self->tags, key);
    __builtin_prefetch(&self->tags.keys[slot]);
    __builtin_prefetch(&self->lines[slot]);
    cw_at(self->base.kernel, due, CW_RELEASE, cache_on_due, self, cw_msg_of(request, slot));
}

__attribute__((noinline)) static void take_any_request(cache *self, const cw_access *access) {
    size_t wire = cw_wire_back(&self->base, &self->response, access);
    if (wire >= CACHE_MAX_REQUESTERS) {
        return;
    }
    cw_pending *request = hold(self, access, (unsigned)wire);
    request->access.address ^= self->spaces[wire];
    if (access->op < CW_ACCESS_WRITE_BACK) {
        look_up_later(self, request, cache_key(self, &request->access),
                      access->op == CW_ACCESS_WRITE,
                      self->jitter ? cw_random(&self->seed) % (self->jitter + 1) : 0);
        return;
    }
    /* The others take effect at once and in order, so that no later request finds older data. */
    cw_kernel *kernel = self->base.kernel;
    take_port(self);
    cw_at(kernel, cw_soonest(kernel, CW_RELEASE), CW_RELEASE, on_notice_due, self,
          cw_msg_of(request, 0));
}

/* Nearly all requests are to a first level, from its only requester, and then call nothing. */
static void on_request(void *state, cw_msg msg) {
    cache *self = state;
    const cw_access *access = cw_access_of(msg);
    unsigned op = access->op;
    if (CW_LIKELY(access->from == self->usual && op < CW_ACCESS_WRITE_BACK && self->spare)) {
        look_up_later(self, hold(self, access, 0), cache_key(self, access), op == CW_ACCESS_WRITE,
                      0);
    } else {
        take_any_request(self, access);
    }
}

static void on_fill(void *state, cw_msg msg) {
    cache *self = state;
    const cw_access *access = cw_access_of(msg);
    if (access->op < CW_ACCESS_INVALIDATE) {
        cache_fill(self, access);
        return;
    }
    cw_pending *snoop = cw_pending_new(&self->spare, self->base.arena, access);
    cw_at(self->base.kernel, take_port(self) + self->latency, CW_RELEASE, on_snoop_due, self,
          cw_msg_of(snoop, 0));
}

/* Of two caches with a wire between them, one that sets its line size is blamed for a difference.
 */
static bool lines_agree(cache *self) {
    const cw_design *design = cw_model_design(self->base.model);
    bool given = cw_section_key(self->base.section, "line");
    for (size_t i = 0; given && i < design->wires.count; i++) {
        const cw_part *from = &design->parts.at[design->wires.at[i].from];
        const cw_part *to = &design->parts.at[design->wires.at[i].to];
        const cache *other = to->state;
        if (from->section == self->base.section && to->type == from->type &&
            other->line != self->line) {
            return cw_refuse(&self->base, "line",
                             "%s has lines of %u bytes and %s of %u; make them equal",
                             self->base.name, self->line, to->name, other->line);
        }
    }
    return true;
}

static bool init(void *state) {
    cache *self = state;
    if (!cw_check_granule(&self->base, "line", self->line, "64")) {
        return false;
    }
    uint64_t set_size = (uint64_t)self->line * self->ways;
    if (self->size % set_size) {
        return cw_refuse(&self->base, "size",
                         "%" PRIu64 " bytes do not make whole sets of %u ways of %u bytes; give "
                         "%s a size that is a multiple of %" PRIu64 ", or other ways",
                         self->size, self->ways, self->line, self->base.name, set_size);
    }
    if (self->size / self->line > MOST_LINES) {
        return cw_refuse(&self->base, "size",
                         "%s has more than %d lines; make them fewer or longer", self->base.name,
                         MOST_LINES);
    }
    const cw_prefetcher_hooks *prefetcher = self->prefetcher.hooks;
    if (prefetcher && !prefetcher->observe) {
        return cw_refuse(&self->base, "prefetcher", "%s has no observe hook; give it one",
                         self->prefetcher.name);
    }
    self->shift = cw_lowest_bit(self->line);
    self->seed += cw_name_hash(&self->base);
    self->lines = CW_NEW(self->base.arena, cache_line, self->size / self->line);
    self->misses_out = CW_NEW(self->base.arena, cache_mshr, self->mshrs);
    self->spaces = CW_NEW(self->base.arena, uint64_t, CACHE_MAX_REQUESTERS);
    return lines_agree(self) && cw_tags_init(&self->tags, &self->base, self->size / set_size,
                                             self->ways, &self->replacement);
}

/* Moves each core's addresses to pages of its own, which fall in other sets too. */
static void set_apart(cache *self) {
    cw_component *const *peers = self->response.peers;
    for (size_t wire = 1; wire < cw_wires(&self->response); wire++) {
        bool same_core = peers[wire]->core == peers[wire - 1]->core && peers[wire]->core->isa;
        self->spaces[wire] = same_core ? self->spaces[wire - 1] : wire << 56 | wire * 0x9e37 << 12;
    }
}

static void start(void *state) {
    cache *self = state;
    if (cw_wires(&self->response) > CACHE_MAX_REQUESTERS) {
        cw_refuse(&self->base, NULL, "%s answers more than %d requesters; put a level between",
                  self->base.name, CACHE_MAX_REQUESTERS);
        return;
    }
    self->shared = cw_level_shared(&self->response);
    self->usual = self->jitter ? NULL : self->response.peers[0];
    if (self->addresses == CACHE_APART) {
        set_apart(self);
    }
}

static void settle(void *state, cw_cycle cycle) {
    (void)cycle;
    cache *self = state;
    for (size_t op = 0; op < CW_COUNT(self->demands); op++) {
        self->accesses += self->demands[op];
    }
    self->load_accesses += self->demands[CW_ACCESS_READ];
    self->store_accesses += self->demands[CW_ACCESS_WRITE] + self->demands[CW_ACCESS_OWN];
    memset(self->demands, 0, sizeof self->demands);
}

static void explain(void *state, FILE *out) {
    const cache *self = state;
    for (unsigned i = 0; i < self->miss_count; i++) {
        fprintf(out, "line 0x%" PRIx64 " waits for its fill\n",
                self->misses_out[i].key << self->shift);
    }
    for (const cache_probe *probe = self->probes; probe; probe = probe->next) {
        fprintf(out, "line 0x%" PRIx64 " waits for %s to answer a snoop\n",
                probe->key << self->shift,
                self->response.peers[cw_lowest_bit(probe->unanswered)]->name);
    }
}

static const cw_param params[] = {
    CW_SIZE(cache, size, .init = 32 << 10, .min = 8, .max = 1 << 30, .help = "bytes of data"),
    CW_UINT(cache, ways, .init = 8, .min = 1, .max = 256, .help = "lines in a set"),
    CW_UINT(cache, line, .init = 64, .min = 8, .max = 4096,
            .help = "bytes in a line, the same at every level"),
    CW_UINT(cache, latency, .init = 4, .min = 1,
            .help = "cycles of a look-up, which add to those of the levels above"),
    CW_UINT(cache, write_latency, .init = 1, .min = 1,
            .help = "cycles until a store that hits has performed"),
    CW_UINT(cache, mshrs, .init = 16, .min = 1, .max = 1024,
            .help = "lines that may be missing at once"),
    CW_UINT(cache, ports, .init = 2, .min = 1, .help = "requests that start in a cycle"),
    CW_POLICY(cache, replacement, .kind = "replacement", .text = "lru",
              .help = "chooses the line to evict"),
    CW_POLICY(cache, prefetcher, .kind = "prefetcher", .text = "none",
              .help = "fetches lines before they are asked for"),
    CW_CHOICE(cache, addresses, .choices = "shared|apart",
              .help = "whether one address means the same memory to all the cores above"),
    CW_UINT(cache, jitter, .help = "the most cycles added at random to a request"),
    CW_SIZE(cache, seed, .init = 1, .max = UINT64_MAX, .help = "of the jitter"),
};

static const cw_port ports[] = {
    CW_IN(request, cw_request_msg, on_request, .flags = CW_LATCHED | CW_MANY,
          .help = "from the levels above"),
    CW_OUT(cache, response, cw_response_msg, .help = "answers and snoops, to each requester"),
    CW_OUT(cache, miss, cw_request_msg, .help = "misses and write-backs, to the level below"),
    CW_IN(fill, cw_response_msg, on_fill, .help = "lines and snoops from the level below"),
};

static const cw_counter counters[] = {
    CW_COUNTER(cache, accesses, "requests, without prefetches and write-backs"),
    CW_COUNTER(cache, misses, "those that had to wait for the level below"),
    CW_COUNTER(cache, load_accesses, "accesses that read data"),
    CW_COUNTER(cache, load_misses, "those that missed"),
    CW_COUNTER(cache, store_accesses, "accesses that write, or ask for the right to"),
    CW_COUNTER(cache, store_misses, "those that missed"),
    CW_COUNTER(cache, merges, "misses to a line that was on its way already"),
    CW_COUNTER(cache, upgrades, "misses that lacked only the right to write"),
    CW_COUNTER(cache, mshr_waits, "misses that found every MSHR taken"),
    CW_COUNTER(cache, port_waits, "cycles that requests waited for a port, summed"),
    CW_COUNTER(cache, write_backs, "dirty lines sent down"),
    CW_COUNTER(cache, prefetches, "lines asked for ahead of use"),
    CW_COUNTER(cache, useful_prefetches, "those that were then used, in time or late"),
    CW_COUNTER(cache, invalidations, "lines lost to a snoop"),
    CW_COUNTER(cache, downgrades, "lines that a snoop made shared"),
    CW_COUNTER(cache, recalls, "evictions that took the line from the cores above"),
};

CW_TYPE(cache, cache, .kind = "cache", CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters),
        .init = init, .start = start, .settle = settle, .explain = explain,
        .help = "a non-blocking write-back cache; shared by cores, it keeps them coherent");
