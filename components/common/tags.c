/* Set-associative tags, for caches and TLBs. */
#include <corewire/cache.h>
#include <corewire/core.h>

/* More would only crowd the host's caches. A slot too high for a hint is just searched for. */
enum { MOST_HINTS = 1 << 12 };

bool cw_tags_init(cw_tags *tags, cw_component *host, size_t sets, unsigned ways,
                  const cw_policy *replacement) {
    if (!replacement->hooks) {
        return cw_refuse(host, "replacement", "%s needs a replacement policy; use lru", host->name);
    }
    size_t slots = sets * ways;
    size_t hints = CW_MIN(cw_round_up(2 * slots), (uint64_t)MOST_HINTS);
    *tags = (cw_tags){.keys = CW_NEW(host->arena, uint64_t, slots),
                      .marks = CW_NEW(host->arena, uint64_t, slots),
                      .hints = CW_NEW(host->arena, uint16_t, hints),
                      .sets = sets,
                      .hint_mask = hints - 1,
                      .ways = ways,
                      .host = host,
                      .hooks = *(const cw_replacement_hooks *)replacement->hooks,
                      .policy = replacement->state};
    return tags->hooks.victim ||
           cw_refuse(host, "replacement", "policy %s has no victim hook; give it one",
                     replacement->name);
}

static cw_set set_of(const cw_tags *tags, uint64_t key) {
    size_t sets = tags->sets;
    size_t index = CW_LIKELY(!(sets & (sets - 1))) ? key & (sets - 1) : key % sets;
    return (cw_set){&tags->marks[index * tags->ways], tags->ways, index, sets};
}

static inline size_t touch(cw_tags *tags, const cw_set *set, unsigned way, cw_way_hook *hook,
                           const cw_access *access) {
    size_t slot = set->index * set->ways + way;
    tags->hints[(tags->keys[slot] - 1) & tags->hint_mask] = (uint16_t)slot;
    if (access && tags->hooks.stamps) {
        cw_tags_stamp(tags, slot);
    } else if (access && hook) {
        hook(tags->policy, set, way, access);
    }
    return slot;
}

size_t cw_tags_find(cw_tags *tags, uint64_t key, const cw_access *use) {
    cw_set set = set_of(tags, key);
    const uint64_t *keys = &tags->keys[set.index * set.ways];
    size_t way = tags->hints[key & tags->hint_mask] - set.index * set.ways;
    if (way >= set.ways || keys[way] != key + 1) {
        for (way = 0; keys[way] != key + 1;) {
            if (++way == set.ways) {
                return CW_ABSENT;
            }
        }
    }
    return touch(tags, &set, (unsigned)way, tags->hooks.hit, use);
}

static unsigned choose_way(cw_tags *tags, const cw_set *set) {
    const uint64_t *keys = &tags->keys[set->index * set->ways];
    for (unsigned way = 0; way < set->ways; way++) {
        if (!keys[way]) {
            return way;
        }
    }
    unsigned way = tags->hooks.victim(tags->policy, set);
    if (way >= set->ways) {
        cw_refuse(tags->host, "replacement",
                  "the replacement policy of %s chose way %u; it must choose one below %u",
                  tags->host->name, way, set->ways);
        return 0;
    }
    return way;
}

size_t cw_tags_insert(cw_tags *tags, uint64_t key, const cw_access *access, uint64_t *evicted) {
    cw_set set = set_of(tags, key);
    unsigned way = choose_way(tags, &set);
    size_t slot = set.index * set.ways + way;
    *evicted = tags->keys[slot];
    tags->keys[slot] = key + 1;
    return touch(tags, &set, way, tags->hooks.fill, access);
}

bool cw_level_shared(const cw_out *response) {
    for (size_t wire = 1; wire < cw_wires(response); wire++) {
        /* A file that runs nothing only joins cores, so its caches may stand for any of them. */
        const cw_core *core = response->peers[wire]->core;
        if (core != response->peers[0]->core || !core->isa) {
            return true;
        }
    }
    return false;
}
