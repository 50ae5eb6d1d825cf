/* Hits, misses, fills and evictions. */
#include "cache.h"

#include <corewire/values.h>

static cache_mshr *mshr_of(const cache *self, uint64_t key) {
    for (unsigned i = 0; i < self->miss_count; i++) {
        if (self->misses_out[i].key == key) {
            return &self->misses_out[i];
        }
    }
    return NULL;
}

void cache_write_back(cache *self, uint64_t key, cw_datum *data) {
    cache_mshr *mshr = mshr_of(self, key);
    if (mshr) {
        mshr->stale = true;
    }
    cw_access message = cache_message(self, CW_ACCESS_WRITE_BACK, key);
    message.data = data;
    self->write_backs++;
    cw_send_access(&self->miss, &message);
}

/* Clean lines leave silently, so a directory below goes on snooping this core for them. That is
 * how a load that has run ahead hears of a write even after its line has been evicted. */
static cache_line *find_or_install(cache *self, uint64_t key, const cw_access *access) {
    size_t slot = cw_tags_find(&self->tags, key, NULL);
    if (slot != CW_ABSENT) {
        return &self->lines[slot];
    }
    uint64_t evicted = 0;
    cache_line *line = &self->lines[cw_tags_insert(&self->tags, key, access, &evicted)];
    cache_line old = *line;
    *line = (cache_line){0};
    if (evicted && old.dirty) {
        cache_write_back(self, evicted - 1, old.data);
    }
    if (evicted && old.holders) {
        cache_recall(self, evicted - 1, old.holders);
    }
    return line;
}

void cache_take_write_back(cache *self, const cw_access *access) {
    uint64_t key = cache_key(self, access);
    cache_probe *probe = cache_probe_of(self, key);
    if (probe) {
        probe->data = access->data;
        probe->dirty = true;
        return;
    }
    cache_line *line = find_or_install(self, key, access);
    line->data = access->data;
    line->writable = line->dirty = true;
}

static void miss(cache *self, uint64_t key, cw_pending *request) {
    const cw_access *access = &request->access;
    cache_mshr *mshr = mshr_of(self, key);
    bool full = self->miss_count == self->mshrs;
    if (mshr && !cw_access_answered(access)) {
        cw_pending_free(&self->spare, request);
    } else if (mshr) {
        self->merges += !access->prefetch;
        cw_pending_push(&mshr->waiting, request);
    } else if (full) {
        self->mshr_waits++;
        cw_pending_push(&self->blocked, request);
    } else {
        mshr = &self->misses_out[self->miss_count++];
        *mshr = (cache_mshr){.key = key};
        cw_pending_push(&mshr->waiting, request);
        cw_access down =
            cache_message(self, cw_access_writes(access) ? CW_ACCESS_OWN : access->op, key);
        down.pc = access->pc;
        down.prefetch = access->prefetch;
        self->prefetches += !cw_access_answered(access);
        cw_send_access(&self->miss, &down);
    }
}

static inline void perform(cache_line *line, const cw_access *access) {
    if (access->op == CW_ACCESS_WRITE) {
        line->dirty = true;
        if (CW_UNLIKELY(access->data != NULL)) {
            cw_datum_perform(&line->data, access->data);
        }
    }
}

static inline void respond(cache *self, cache_line *line, cw_pending *request) {
    self->useful_prefetches += line->prefetched;
    line->prefetched = false;
    request->access.data = line->data;
    cw_send_to(&self->response, request->wire, cw_msg_of(&request->access, 0));
}

static void serve(cache *self, cache_line *line, cw_pending *request) {
    cw_access *access = &request->access;
    access->exclusive = line->writable;
    if (self->shared && !cache_grant(self, line, request)) {
        return;
    }
    perform(line, access);
    if (cw_access_answered(access)) {
        access->server = access->server ? access->server : &self->base;
        access->address ^= self->spaces[request->wire];
        respond(self, line, request);
    }
    cw_pending_free(&self->spare, request);
}

static void fetch_ahead(cache *self, const cw_access *cause, const cw_prefetches *wanted) {
    /* The last MSHR is left for a miss that something waits for. */
    for (unsigned i = 0; i < wanted->count && self->miss_count + 1 < self->mshrs; i++) {
        uint64_t key = wanted->at[i] >> self->shift;
        if (!cw_tags_holds(&self->tags, cw_tags_guess(&self->tags, key), key) &&
            !cache_find(self, key, NULL) && !cache_probe_of(self, key)) {
            cw_access access = {.address = wanted->at[i],
                                .pc = cause->pc,
                                .op = cause->op == CW_ACCESS_FETCH ? cause->op : CW_ACCESS_READ,
                                .prefetch = true};
            miss(self, key, cw_pending_new(&self->spare, self->base.arena, &access));
        }
    }
}

__attribute__((always_inline)) static inline void prefetch(cache *self, const cw_access *cause,
                                                           cw_outcome outcome) {
    const cw_prefetcher_hooks *hooks = self->prefetcher.hooks;
    cw_prefetches wanted;
    wanted.line = self->line;
    wanted.count = 0;
    hooks->observe(self->prefetcher.state, cause, outcome, &wanted);
    if (wanted.count) {
        fetch_ahead(self, cause, &wanted);
    }
}

static bool suffices(const cache_line *line, const cw_access *access) {
    return line->writable || !cw_access_writes(access);
}

static cw_outcome hit_on(const cache_line *line) {
    return line->prefetched ? CW_PREFETCH_HIT : CW_HIT;
}

static void count_miss(cache *self, const cw_access *access, const cache_line *line) {
    self->misses++;
    self->load_misses += access->op == CW_ACCESS_READ;
    self->store_misses += cw_access_writes(access);
    self->upgrades += line != NULL;
}

void cache_look_up(cache *self, cw_pending *request) {
    const cw_access *access = &request->access;
    uint64_t key = cache_key(self, access);
    cache_probe *probe = cache_probe_of(self, key);
    if (CW_UNLIKELY(probe != NULL)) {
        cw_pending_push(&probe->waiting, request);
        return;
    }
    /* A request comes here again after each wait, but is one use of the line. */
    bool demand = !request->seen && !access->prefetch;
    request->seen = true;
    cache_line *line = cache_find(self, key, demand ? access : NULL);
    cw_access cause = *access;
    cw_outcome outcome = line && suffices(line, access) ? hit_on(line) : CW_MISS;
    self->demands[access->op] += demand;
    if (outcome != CW_MISS) {
        serve(self, line, request);
    } else {
        if (demand) {
            count_miss(self, access, line);
        }
        miss(self, key, request);
    }
    if (demand && self->prefetcher.hooks) {
        prefetch(self, &cause, outcome);
    }
}

/* The usual request finds its line at the first guess, in a private cache that nobody snoops. */
void cache_on_due(void *state, cw_msg msg) {
    cache *self = state;
    cw_pending *request = msg.data;
    cw_access *access = &request->access;
    size_t slot = msg.value;
    if (CW_UNLIKELY(!cw_tags_holds(&self->tags, slot, cache_key(self, access)) || self->shared ||
                    self->probes || access->prefetch || !suffices(&self->lines[slot], access))) {
        cache_look_up(self, request);
        return;
    }
    cache_line *line = &self->lines[slot];
    cw_outcome outcome = hit_on(line);
    cw_tags_stamp(&self->tags, slot);
    self->demands[access->op]++;
    access->exclusive = line->writable;
    access->server = &self->base;
    perform(line, access);
    respond(self, line, request);
    if (self->prefetcher.hooks) {
        prefetch(self, access, outcome);
    }
    cw_pending_free(&self->spare, request);
}

static void accept(cache *self, uint64_t key, const cw_access *fill, const cw_access *cause) {
    cache_line *line = find_or_install(self, key, cause);
    if (!line->writable) { /* or else a write-back from above has brought newer data */
        line->data = fill->data;
        line->writable = fill->exclusive;
        line->prefetched = !cw_access_answered(cause);
    }
}

void cache_fill(cache *self, const cw_access *fill) {
    uint64_t key = cache_key(self, fill);
    cache_mshr *mshr = mshr_of(self, key);
    if (!mshr) {
        cw_refuse(&self->base, NULL,
                  "%s got a line that it did not ask for; check what %s.fill "
                  "is wired to",
                  self->base.name, self->base.name);
        return;
    }
    cache_mshr done = *mshr;
    *mshr = self->misses_out[--self->miss_count];
    if (!done.stale) {
        accept(self, key, fill, &done.waiting.first->access);
    }
    for (cw_pending *request; (request = cw_pending_pop(&done.waiting));) {
        request->access.server = fill->server;
        request->access.depth = fill->depth + 1;
        cache_look_up(self, request);
    }
    while (self->blocked.first && self->miss_count < self->mshrs) {
        cache_look_up(self, cw_pending_pop(&self->blocked));
    }
}
