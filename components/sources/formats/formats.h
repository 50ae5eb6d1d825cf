/* Compressed files and ELF files. Their libraries are slow to load, so they sit in a module that
 * only a run of a trace or a program opens. */
#ifndef SOURCES_FORMATS_H
#define SOURCES_FORMATS_H

#include <corewire/design.h>

#include <string.h>
#include <sys/types.h>

typedef enum compression { PLAIN, GZIP, XZ, BZIP2, ZSTD } compression;

static inline compression compression_of(const cw_input *input) {
    static const char *const magic[] = {[GZIP] = "\x1f\x8b\x08",
                                        [XZ] = "\xfd\x37zXZ",
                                        [BZIP2] = "BZh",
                                        [ZSTD] = "\x28\xb5\x2f\xfd"};
    for (compression kind = GZIP; kind <= ZSTD; kind++) {
        size_t length = strlen(magic[kind]);
        if (input->head_size >= length && memcmp(input->head, magic[kind], length) == 0) {
            return kind;
        }
    }
    return PLAIN;
}

/* One pass over an input's bytes, head included. Passes over a regular file are independent. */
typedef struct file_cursor {
    const cw_input *input;
    off_t origin; /* where the head lies in the file; -1 for a pipe */
    size_t at;
} file_cursor;

typedef struct unpacker unpacker;

typedef struct elf_symbol {
    uint64_t start, end;
    const char *names; /* the best first, then its aliases, separated by spaces; "" if none */
} elf_symbol;

typedef struct elf_segment {
    uint64_t offset, size, address;
} elf_segment;

typedef struct elf_file {
    unsigned machine, bits;
    bool big_endian, executable;
    const char *interpreter;       /* NULL if it is linked statically */
    CW_LIST(elf_segment) segments; /* those that hold code */
    CW_LIST(elf_symbol) symbols;   /* of code, by address and without overlaps */
} elf_file;

typedef struct formats {
    file_cursor (*cursor)(const cw_input *input);
    /* These two read all of `size` unless the file ends or they set error->status. */
    size_t (*read)(file_cursor *cursor, void *into, size_t size, cw_error *error);
    size_t (*unpack)(unpacker *from, void *into, size_t size, cw_error *error);
    /* Decompresses ahead of its reader, on a thread of its own. */
    unpacker *(*unpacker_new)(const cw_input *input, cw_error *error);
    void (*unpacker_free)(unpacker *from); /* accepts NULL */

    /* One checksummed zstd frame. Both return the size written, or 0 on failure. */
    size_t (*compress)(void *into, size_t room, const void *from, size_t size);
    size_t (*expand)(void *into, size_t room, const void *from, size_t size);

    /* False if the file cannot be read or is no ELF file. */
    bool (*read_elf)(const char *path, bool with_symbols, cw_arena *arena, elf_file *file);
} formats;

const formats *formats_load(const cw_registry *registry, cw_error *error);

#endif
