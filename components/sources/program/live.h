/* The visits of a program that is running under QEMU. */
#ifndef SOURCES_PROGRAM_LIVE_H
#define SOURCES_PROGRAM_LIVE_H

#include "emulator.h"
#include "visits.h"

/* `ended` is set once the program has run to its end, and all of it has been read. */
visit_source *live_source(emulator *from, const launch *what, const cw_formats *with,
                          symbol_table *symbols, bool *ended);

#endif
