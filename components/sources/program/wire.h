/* What the QEMU plug-in tells the simulator. It goes through shared memory, so that nothing is lost
 * when the program crashes, and the program cannot close it. */
#ifndef SOURCES_PROGRAM_WIRE_H
#define SOURCES_PROGRAM_WIRE_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

enum { WIRE_CHUNKS = 8, WIRE_CHUNK_WORDS = 16 * 1024 };
enum { WIRE_AHEAD = 128 }; /* words to prefetch, as the other process's core has them */
enum { BLOCK_LIMIT = 512, ENCODING_LIMIT = 15 }; /* instructions of a block, and bytes of one */

enum { ADDRESS_BITS = 56 }; /* the top byte is a tag, which memory ignores */

/* A message is one or more words within one chunk. The first has the kind in its low 2 bits, then
 * 30 bits of `small`, then 32 of `large`. */
typedef enum wire_kind {
    WIRE_ENTER,  /* block number `small` starts, with `large` instructions begun before it */
    WIRE_ACCESS, /* by instruction `small` of the block; `large` is 2 * size + store; the address */
    WIRE_BLOCK,  /* the next block number; `large` words: its pc, then a wire_instr for each */
    WIRE_MAPPING /* code from here on may lie in this file; `large` words: a wire_mapping */
} wire_kind;

static inline uint64_t wire_word(wire_kind kind, uint32_t small, uint32_t large) {
    return kind | small << 2 | (uint64_t)large << 32;
}
static inline wire_kind wire_kind_of(uint64_t word) { return (wire_kind)(word & 3); }
static inline uint32_t wire_small(uint64_t word) { return (uint32_t)word >> 2; }
static inline uint32_t wire_large(uint64_t word) { return (uint32_t)(word >> 32); }

typedef struct wire_instr {
    uint8_t size, bytes[ENCODING_LIMIT];
} wire_instr;

typedef struct wire_mapping {
    uint64_t start, end, offset;
    char path[]; /* empty for memory that is of no file */
} wire_mapping;

typedef struct wire_chunk {
    uint64_t used, words[WIRE_CHUNK_WORDS];
} wire_chunk;

/* Why the trace ends before the program does. */
typedef enum wire_stop { STOP_NONE, STOP_THREAD, STOP_FORK, STOP_EXEC } wire_stop;

/* Their numbers in the guest. */
typedef struct system_calls {
    uint32_t execve, execveat, getrandom;
} system_calls;

typedef struct wire {
    sem_t free;                /* chunks that the plug-in may go on to */
    _Atomic uint64_t complete; /* how many it has filled; the next one is in use */
    _Atomic wire_stop stop;
    system_calls calls;
    uint64_t address_mask; /* QEMU extends the sign of a 32-bit program's arguments */
    uint64_t seed;         /* for what getrandom returns; 0 leaves that alone */
    int bell;              /* a socket that wakes the simulator */
    _Alignas(64) uint64_t instructions;
    _Alignas(64) wire_chunk chunks[WIRE_CHUNKS];
} wire;

#endif
