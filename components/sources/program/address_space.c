#include "address_space.h"

#include <inttypes.h>

typedef struct mapping {
    uint64_t start, end, offset;
    const cw_elf_file *file;
    const char *title;
} mapping;

void address_space_map(address_space *self, const wire_mapping *added) {
    cw_arena *arena = self->symbols->arena;
    void **file = cw_map_put(arena, &self->files, added->path, strlen(added->path) + 1);
    if (!*file) {
        *file = CW_NEW(arena, cw_elf_file, 1);
        self->formats->read_elf(added->path, true, arena, *file); /* or else it has no symbols */
    }
    /* Those that it overlaps are gone, or are the same again. */
    size_t kept = 0;
    for (size_t i = 0; i < self->mappings.count; i++) {
        const mapping *old = &self->mappings.at[i];
        if (old->start == added->start && old->end == added->end && old->file == *file &&
            old->offset == added->offset) {
            return;
        }
        if (old->end <= added->start || old->start >= added->end) {
            self->mappings.at[kept++] = *old;
        }
    }
    self->mappings.count = kept;
    const char *title =
        cw_format(arena, "[%s]", *added->path ? basename(added->path) : "anonymous");
    *CW_PUSH(arena, self->mappings) =
        (mapping){added->start, added->end, added->offset, *file, title};
}

/* How far the file lies from the addresses that it was linked for. */
static uint64_t bias_of(const mapping *in, uint64_t pc) {
    uint64_t offset = pc - in->start + in->offset;
    for (size_t i = 0; i < in->file->segments.count; i++) {
        const cw_elf_segment *segment = &in->file->segments.at[i];
        if (offset - segment->offset < segment->size) {
            return pc - (offset - segment->offset + segment->address);
        }
    }
    return in->start;
}

enum { NAME_ROOM = 512 };

/* The symbol around `pc`, or else the gap between two. */
static symbol look_up(const mapping *in, uint64_t pc, char name[static NAME_ROOM]) {
    uint64_t bias = bias_of(in, pc);
    symbol gap = {in->start, in->end, bias, in->title};
    for (size_t low = 0, high = in->file->symbols.count; low < high;) {
        size_t middle = (low + high) / 2;
        const cw_elf_symbol *probe = &in->file->symbols.at[middle];
        if (probe->end <= pc - bias) {
            gap.start = CW_MAX(gap.start, probe->end + bias);
            low = middle + 1;
        } else if (probe->start > pc - bias) {
            gap.end = CW_MIN(gap.end, probe->start + bias);
            high = middle;
        } else {
            uint64_t start = probe->start + bias, end = CW_MIN(probe->end + bias, in->end);
            if (!*probe->names) {
                snprintf(name, NAME_ROOM, "%.*s:0x%" PRIx64, (int)strlen(in->title) - 2,
                         in->title + 1, probe->start);
            }
            return (symbol){start, end, start, *probe->names ? probe->names : name};
        }
    }
    return gap;
}

uint64_t address_space_name(address_space *self, uint64_t pc) {
    for (size_t i = 0; i < self->mappings.count; i++) {
        const mapping *in = &self->mappings.at[i];
        if (pc >= in->start && pc < in->end) {
            char name[NAME_ROOM];
            return symbol_add(self->symbols, look_up(in, pc, name))->end;
        }
    }
    return UINT64_MAX;
}
