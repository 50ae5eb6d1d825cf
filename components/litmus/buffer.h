/* Text that is printed now and kept for later. Running out of memory aborts, as in an arena. */
#ifndef COMPONENTS_LITMUS_BUFFER_H
#define COMPONENTS_LITMUS_BUFFER_H

#include <corewire/base.h>

#include <stdlib.h>

typedef struct litmus_buffer {
    FILE *file;
    char *text;
    size_t size;
} litmus_buffer;

static inline FILE *litmus_buffer_open(litmus_buffer *buffer) {
    buffer->file = open_memstream(&buffer->text, &buffer->size);
    if (!buffer->file) {
        abort();
    }
    return buffer->file;
}

/* The text, in `arena`; without one it is thrown away. */
static inline char *litmus_buffer_close(litmus_buffer *buffer, cw_arena *arena) {
    if (fclose(buffer->file) != 0) {
        abort();
    }
    char *kept = arena ? cw_strndup(arena, buffer->text, buffer->size) : NULL;
    free(buffer->text);
    return kept;
}

#endif
