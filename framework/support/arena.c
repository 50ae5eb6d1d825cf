#include <corewire/base.h>

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* Chunks double from the first size, since many arenas stay small and all of a chunk is zeroed. */
enum { FIRST_CHUNK = 2048, LARGEST_CHUNK = 32 * 1024 };

/* Only there under AddressSanitizer, which sees an overrun only at the end of a block of malloc. */
extern void __asan_init(void) __attribute__((weak)); /* NOLINT: the name is the sanitizer's */

typedef struct chunk {
    struct chunk *next;
    void *adopted;
    max_align_t data[];
} chunk;

struct cw_arena {
    chunk *chunks;
    char *free;
    size_t left, chunk_size;
};

void cw_out_of_memory(void) {
    fputs("corewire: out of memory; use a smaller core or input, or allow it more\n", stderr);
    _Exit(1);
}

static void *checked(void *memory) {
    if (!memory) {
        cw_out_of_memory();
    }
    return memory;
}

cw_arena *cw_arena_new(void) { return checked(calloc(1, sizeof(cw_arena))); }

void cw_arena_free(cw_arena *arena) {
    while (arena && arena->chunks) {
        chunk *first = arena->chunks;
        arena->chunks = first->next;
        free(first->adopted);
        free(first);
    }
    free(arena);
}

static void *add_chunk(cw_arena *arena, size_t size) {
    chunk *added = checked(calloc(1, sizeof(chunk) + size));
    added->next = arena->chunks;
    arena->chunks = added;
    return added->data;
}

void *cw_adopt(cw_arena *arena, void *block) {
    add_chunk(arena, 0);
    return arena->chunks->adopted = block;
}

void *cw_alloc(cw_arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        return checked(NULL);
    }
    if (__asan_init) {
        return add_chunk(arena, bytes);
    }
    bytes = (CW_MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->left) {
        size_t room = CW_MIN(CW_MAX(2 * arena->chunk_size, FIRST_CHUNK), LARGEST_CHUNK);
        if (bytes > room / 4) {
            return add_chunk(arena, bytes);
        }
        arena->free = add_chunk(arena, room);
        arena->left = arena->chunk_size = room;
    }
    void *memory = arena->free;
    arena->free += bytes;
    arena->left -= bytes;
    return memory;
}

void *cw_copy(cw_arena *arena, const void *from, size_t size) {
    void *copy = cw_alloc(arena, 1, size);
    return size ? memcpy(copy, from, size) : copy;
}

char *cw_strndup(cw_arena *arena, const char *text, size_t length) {
    return memcpy(cw_alloc(arena, 1, length + 1), text, length);
}

char *cw_strdup(cw_arena *arena, const char *text) { return cw_strndup(arena, text, strlen(text)); }

char *cw_format(cw_arena *arena, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = cw_strndup(arena, checked(length < 0 ? NULL : text), (size_t)length);
    free(text);
    return copy;
}

void cw_grow(cw_arena *arena, void *array_pointer, size_t count, size_t *room, size_t size) {
    void *array = NULL;
    memcpy(&array, array_pointer, sizeof array);
    *room = CW_MAX(4, 2 * count);
    void *grown = cw_alloc(arena, *room, size);
    array = count ? memcpy(grown, array, count * size) : grown;
    memcpy(array_pointer, &array, sizeof array);
}
