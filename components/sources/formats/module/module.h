/* What the files of the formats module share. */
#ifndef SOURCES_FORMATS_MODULE_H
#define SOURCES_FORMATS_MODULE_H

#include <corewire/formats.h>

#pragma GCC visibility push(hidden)

/* The bytes still to be read, and the room still to be filled. */
typedef struct transfer {
    unsigned char *in, *out;
    size_t in_size, out_size;
} transfer;

typedef enum codec_result { CODEC_MORE, CODEC_END, CODEC_DAMAGED } codec_result;

/* Decodes one member of a file, which may have several. */
typedef struct codec {
    const char *name;
    void *(*open)(void);
    codec_result (*step)(void *state, transfer *bytes);
    void (*close)(void *state);
} codec;

extern const codec codecs[]; /* by cw_compression; none for CW_PLAIN */

size_t frame_compress(void *into, size_t room, const void *from, size_t size);
size_t frame_expand(void *into, size_t room, const void *from, size_t size);

cw_file_cursor cursor_new(const cw_input *input);
size_t cursor_read(cw_file_cursor *cursor, void *into, size_t size, cw_error *error);
cw_unpacker *unpacker_new(const cw_input *input, cw_error *error);
bool unpacker_next(cw_unpacker *from, cw_unpacked *bytes, cw_error *error);
void unpacker_free(cw_unpacker *from);

bool elf_file_read(const char *path, bool with_symbols, cw_arena *arena, cw_elf_file *file);

#pragma GCC visibility pop

#endif
