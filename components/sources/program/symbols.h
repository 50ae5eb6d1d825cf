/* The symbols of the code that a program has run. */
#ifndef SOURCES_PROGRAM_SYMBOLS_H
#define SOURCES_PROGRAM_SYMBOLS_H

#include <corewire/base.h>

#include <string.h>

/* A function without a name is called after its file and its address there, as "gzip:0x4290". Code
 * in no known function is "[gzip]", with offsets as in that file. */
typedef struct symbol {
    uint64_t start, end;
    uint64_t base;       /* what offsets count from */
    const char *aliases; /* every name, separated by spaces */
    const char *name;    /* the first of them */
} symbol;

typedef struct symbol_table {
    cw_arena *arena;
    CW_LIST(const symbol *) sorted;
} symbol_table;

/* It replaces those that it overlaps, whose library has been unloaded. */
const symbol *symbol_add(symbol_table *table, symbol added);
const symbol *symbol_at(const symbol_table *table, uint64_t pc); /* or NULL */

#endif
