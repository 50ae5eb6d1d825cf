/* Set-associative tags, for caches and TLBs. */
#include <corewire/cache.h>
#include <corewire/core.h>

bool cw_tags_init(cw_tags *tags, cw_component *host, size_t sets, unsigned ways,
                  const cw_policy *replacement) {
    if (!replacement->hooks) {
        return cw_refuse(host, "replacement", "%s needs a replacement policy; use lru", host->name);
    }
    size_t slots = sets * ways;
    size_t hints = cw_round_up(2 * slots);
    *tags = (cw_tags){.keys = CW_NEW(host->arena, uint64_t, slots),
                      .marks = CW_NEW(host->arena, uint64_t, slots),
                      .hints = CW_NEW(host->arena, uint8_t, hints),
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
    cw_set set = cw_tags_set(tags, key);
    unsigned way = choose_way(tags, &set);
    size_t slot = set.index * set.ways + way;
    *evicted = tags->keys[slot];
    tags->keys[slot] = key + 1;
    tags->hints[key & tags->hint_mask] = (uint8_t)way;
    if (tags->hooks.fill) {
        tags->hooks.fill(tags->policy, &set, way, access);
    }
    return slot;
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
