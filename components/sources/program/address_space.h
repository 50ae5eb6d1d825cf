/* The files that a running program has mapped, which give its code symbols. */
#ifndef SOURCES_PROGRAM_ADDRESS_SPACE_H
#define SOURCES_PROGRAM_ADDRESS_SPACE_H

#include <corewire/formats.h>

#include "symbols.h"
#include "wire.h"

typedef struct address_space {
    const cw_formats *formats;
    symbol_table *symbols;
    CW_LIST(struct mapping) mappings;
    cw_map files; /* cw_elf_file, by path */
} address_space;

void address_space_map(address_space *self, const wire_mapping *added);
/* Adds the symbol that holds `pc` to the table, and returns where it ends. */
uint64_t address_space_name(address_space *self, uint64_t pc);

#endif
