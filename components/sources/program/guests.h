/* The instruction sets whose programs can run, and the few facts about their encodings that are
 * needed where there is no core to decode for. */
#ifndef SOURCES_PROGRAM_GUESTS_H
#define SOURCES_PROGRAM_GUESTS_H

#include <corewire/formats.h>

#include "wire.h"

enum {
    TRAIT_CALL = 1 << 0,
    TRAIT_RETURN = 1 << 1,
    TRAIT_DELAYED = 1 << 2,  /* a transfer with a delay slot */
    TRAIT_REPEATS = 1 << 3,  /* QEMU runs it once for each element, and once more to leave */
    TRAIT_RESTARTS = 1 << 4, /* QEMU may trap on it, and then run it again */
    TRAIT_CLEARS = 1 << 5,   /* it zeroes a block of memory, though its description has no store */
};

typedef struct guest {
    const char *isa; /* as cw_decoder_open knows it */
    unsigned machine, bits;
    bool big_endian, delay_slots;
    const char *qemu, *cpu, *sysroot;
    system_calls calls;
    unsigned (*traits)(const uint8_t *bytes, size_t size);
} guest;

/* Both may return NULL. */
const guest *guest_of_file(const cw_elf_file *file);
const guest *guest_named(const char *isa);

#endif
