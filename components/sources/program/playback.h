/* Turns visits into the records that a core reads. */
#ifndef SOURCES_PROGRAM_PLAYBACK_H
#define SOURCES_PROGRAM_PLAYBACK_H

#include "visits.h"

#include <corewire/machine.h>

/* How many loads and stores came without an address. */
typedef struct playback_tally {
    uint64_t instructions, blind;
    char example[64];
} playback_tally;

/* Makes `stream` give the selected instructions. Its state lives in the core's arena. */
void playback_start(selection part, const guest *of, cw_decoder *decoder, cw_core *core,
                    cw_stream *stream, playback_tally *tally);
/* Warns if they are many. */
void playback_warn(const playback_tally *tally, const char *name, FILE *out);

#endif
