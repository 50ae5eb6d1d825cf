/* Turns visits into the records that a core reads. */
#ifndef SOURCES_PROGRAM_PLAYBACK_H
#define SOURCES_PROGRAM_PLAYBACK_H

#include "visits.h"

#include <corewire/machine.h>

typedef struct playback playback;

/* Makes `stream` give the selected instructions. All of it lives in the core's arena. */
playback *playback_start(selection part, cw_decoder *decoder, cw_core *core, cw_stream *stream);
/* Warns if many loads and stores came without an address. */
void playback_warn(const playback *self, FILE *out);

#endif
