/* A first-in, first-out queue that grows in an arena; all zeros is an empty one. */
#ifndef COREWIRE_FIFO_H
#define COREWIRE_FIFO_H

#include <corewire/base.h>

#include <string.h>

#define CW_FIFO(type)                                                                              \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t head, count, room;                                                                  \
    }

/* Element `n` from the front. */
#define CW_FIFO_AT(fifo, n) (&(fifo).at[((fifo).head + (n)) & ((fifo).room - 1)])
#define CW_FIFO_FRONT(fifo) CW_FIFO_AT(fifo, 0)
#define CW_FIFO_POP(fifo) ((fifo).head++, (fifo).count--)
/* The place of a new last element. */
#define CW_FIFO_PUSH(arena, fifo)                                                                  \
    ((fifo).count == (fifo).room ? (void)((fifo).at = (__typeof__((fifo).at))cw_fifo_grow(         \
                                              arena, (fifo).at, &(fifo).room, sizeof *(fifo).at))  \
                                 : (void)0,                                                        \
     CW_FIFO_AT(fifo, (fifo).count++))

/* Two copies side by side keep every element at its index, wherever the head is. */
static inline void *cw_fifo_grow(cw_arena *arena, const void *full, size_t *room, size_t size) {
    size_t bytes = *room * size;
    *room = *room ? 2 * *room : 4;
    char *grown = (char *)cw_alloc(arena, *room, size);
    if (bytes) {
        memcpy(grown, full, bytes);
        memcpy(grown + bytes, full, bytes);
    }
    return grown;
}

#endif
