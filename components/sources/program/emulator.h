/* QEMU as a child process: starts it, relays what the program prints, and hands over what the
 * plug-in writes. */
#ifndef SOURCES_PROGRAM_EMULATOR_H
#define SOURCES_PROGRAM_EMULATOR_H

#include "launch.h"
#include "wire.h"

#include <signal.h>

typedef struct emulator emulator;

/* If `cancelled` is not NULL, setting it ends even a program that is asleep. */
emulator *emulator_start(const launch *what, const volatile sig_atomic_t *cancelled,
                         cw_arena *arena, cw_error *error);
/* Gives back the previous chunk and waits for the next. NULL once there will be no more. */
const wire_chunk *emulator_next(emulator *self);
/* Ends the child if it still runs. Accepts NULL, and a second call. */
void emulator_stop(emulator *self);

/* These three are for after the last chunk. */
uint32_t emulator_instructions(const emulator *self);
/* False if the program never started, or went on where it cannot be followed. */
bool emulator_saw_all(const emulator *self, cw_error *error);
/* False if the program crashed, or exited with a status other than 0. */
bool emulator_succeeded(const emulator *self, cw_error *error);

#endif
