#include <corewire/base.h>

#include <stdlib.h>

FILE *cw_buffer_open(cw_buffer *buffer) {
    buffer->file = open_memstream(&buffer->text, &buffer->size);
    if (!buffer->file) {
        cw_out_of_memory();
    }
    return buffer->file;
}

char *cw_buffer_close(cw_buffer *buffer, cw_arena *arena) {
    bool failed = ferror(buffer->file);
    if (fclose(buffer->file) != 0 || failed || !buffer->text) {
        cw_out_of_memory();
    }
    if (!arena) {
        free(buffer->text);
        return NULL;
    }
    return cw_adopt(arena, buffer->text);
}
