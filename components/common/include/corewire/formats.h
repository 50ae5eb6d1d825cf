/* Compressed files and ELF files. Their libraries are slow to load, so they sit in a module that
 * only a run of a trace or a program opens. */
#ifndef COREWIRE_FORMATS_H
#define COREWIRE_FORMATS_H

#include <corewire/design.h>

#include <string.h>
#include <sys/types.h>

CW_BEGIN_DECLS

typedef enum cw_compression { CW_PLAIN, CW_GZIP, CW_XZ, CW_BZIP2, CW_ZSTD } cw_compression;

cw_compression cw_compression_of(const cw_input *input);

/* One pass over an input's bytes, head included. Passes over a regular file are independent. */
typedef struct cw_file_cursor {
    const cw_input *input;
    off_t origin; /* where the head lies in the file; -1 for a pipe */
    size_t at;
} cw_file_cursor;

typedef struct cw_unpacker cw_unpacker;

enum { CW_UNPACK_MARGIN = 8192 };

/* Unread bytes in an unpacker's own memory, followed by CW_UNPACK_MARGIN zeros. */
typedef struct cw_unpacked {
    const unsigned char *at, *end;
    bool last; /* the file ends with them */
} cw_unpacked;

typedef struct cw_elf_symbol {
    uint64_t start, end;
    const char *names; /* the best first, then its aliases, separated by spaces; "" if none */
} cw_elf_symbol;

typedef struct cw_elf_segment {
    uint64_t offset, size, address;
} cw_elf_segment;

typedef struct cw_elf_file {
    unsigned machine, bits;
    bool big_endian, executable;
    const char *interpreter;          /* NULL if it is linked statically */
    CW_LIST(cw_elf_segment) segments; /* those that hold code */
    CW_LIST(cw_elf_symbol) symbols;   /* of code, by address and without overlaps */
} cw_elf_file;

typedef struct cw_formats {
    cw_file_cursor (*cursor)(const cw_input *input);
    /* Reads all of `size` unless the file ends or it sets error->status. */
    size_t (*read)(cw_file_cursor *cursor, void *into, size_t size, cw_error *error);
    /* Decompresses ahead of its reader, on a thread of its own. */
    cw_unpacker *(*unpacker_new)(const cw_input *input, cw_error *error);
    /* Extends `bytes`, which is zeros at first and then at most CW_UNPACK_MARGIN long. */
    bool (*unpack)(cw_unpacker *from, cw_unpacked *bytes, cw_error *error);
    void (*unpacker_free)(cw_unpacker *from); /* accepts NULL */

    /* One checksummed zstd frame. Both return the size written, or 0 on failure. */
    size_t (*compress)(void *into, size_t room, const void *from, size_t size);
    size_t (*expand)(void *into, size_t room, const void *from, size_t size);

    /* False if the file cannot be read or is no ELF file. */
    bool (*read_elf)(const char *path, bool with_symbols, cw_arena *arena, cw_elf_file *file);
} cw_formats;

const cw_formats *cw_formats_load(const cw_registry *registry, cw_error *error);

CW_END_DECLS
#endif
