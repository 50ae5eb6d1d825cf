/* From a program's command line to the one that runs it under QEMU. */
#ifndef SOURCES_PROGRAM_LAUNCH_H
#define SOURCES_PROGRAM_LAUNCH_H

#include "guests.h"

typedef struct launch_settings {
    const char *sysroot;
    cw_words environment;
    unsigned seed;
} launch_settings;

typedef struct launch {
    const char *name; /* the program as the user gave it */
    const guest *guest;
    const char *qemu, *plugin;
    unsigned seed;
    cw_words arguments;   /* QEMU's, but for its name and the plug-in */
    cw_words environment; /* ends with NULL */
} launch;

bool launch_prepare(launch *self, const cw_input *input, const launch_settings *settings,
                    const cw_formats *with, cw_error *error);

#endif
