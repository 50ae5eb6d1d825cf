/* Reading a litmus test, and the values of its places. */
#ifndef COMPONENTS_LITMUS_TEST_H
#define COMPONENTS_LITMUS_TEST_H

#include <corewire/litmus.h>

/* Reads a file in herd's format. Everything goes in `arena`. */
const cw_litmus_test *litmus_read(const char *path, cw_arena *arena, cw_error *error);

/* A variable's value after a store of `size` bytes, which may be fewer than were declared. */
uint64_t litmus_stored(const cw_litmus_place *variable, unsigned size, uint64_t value);
/* A value as its place's type has it, so that equal values compare equal. */
uint64_t litmus_typed(const cw_litmus_place *place, uint64_t value);

#endif
