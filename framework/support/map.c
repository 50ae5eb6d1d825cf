#include <corewire/base.h>

#include <string.h>

typedef struct cw_map_entry {
    const void *key;
    void *value;
    uint32_t hash, length;
} entry;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint32_t hash_of(const unsigned char *key, size_t length) {
    uint64_t hash = length;
    uint64_t word = 0;
    for (size_t at = 0; length < sizeof word && at < length; at++) {
        word = word << 8 | key[at];
    }
    /* The last word overlaps the one before it, so that each is one load. */
    for (size_t at = 0; length >= sizeof word && at < length; at += sizeof word) {
        hash = mix(hash, word);
        memcpy(&word, key + CW_MIN(at, length - sizeof word), sizeof word);
    }
    return (uint32_t)mix(mix(hash, word), 0);
}

static entry *probe(const cw_map *map, const void *key, size_t length, uint32_t hash) {
    for (size_t at = hash;; at++) {
        entry *found = &map->entries[at & (map->room - 1)];
        if (!found->key || (found->hash == hash && found->length == length &&
                            memcmp(found->key, key, length) == 0)) {
            return found;
        }
    }
}

void *cw_map_get(const cw_map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length, hash_of(key, length))->value : NULL;
}

static void grow(cw_arena *arena, cw_map *map) {
    cw_map old = *map;
    map->room = CW_MAX(16, 2 * old.room);
    map->entries = CW_NEW(arena, entry, map->room);
    for (size_t i = 0; i < old.room; i++) {
        const entry *moved = &old.entries[i];
        if (moved->key) {
            *probe(map, moved->key, moved->length, moved->hash) = *moved;
        }
    }
}

void **cw_map_put(cw_arena *arena, cw_map *map, const void *key, size_t length) {
    if (4 * map->count >= 3 * map->room) {
        grow(arena, map);
    }
    uint32_t hash = hash_of(key, length);
    entry *found = probe(map, key, length, hash);
    if (!found->key) {
        *found = (entry){cw_copy(arena, key, length), NULL, hash, (uint32_t)length};
        map->count++;
    }
    return &found->value;
}
