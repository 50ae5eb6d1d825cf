#include <corewire/base.h>

#include <string.h>

typedef struct cw_map_entry {
    const void *key;
    void *value;
    uint32_t hash, length;
} entry;

static uint32_t hash_of(const unsigned char *key, size_t length) {
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, key + at, CW_MIN(length - at, 8));
        hash ^= word;
        hash = cw_random(&hash);
    }
    return (uint32_t)hash;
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
