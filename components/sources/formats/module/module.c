#include "module.h"

const cw_formats corewire_formats = {
    .cursor = cursor_new,
    .read = cursor_read,
    .unpack = unpacker_next,
    .unpacker_new = unpacker_new,
    .unpacker_free = unpacker_free,
    .compress = frame_compress,
    .expand = frame_expand,
    .read_elf = elf_file_read,
};
