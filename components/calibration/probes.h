/* The microbenchmarks, each of which isolates one thing. */
#ifndef CALIBRATION_PROBES_H
#define CALIBRATION_PROBES_H

#include <corewire/base.h>

typedef enum probe_isa { PROBE_X86, PROBE_AARCH64, PROBE_RISCV, PROBE_ISAS } probe_isa;

/* The parameter that a figure reveals. */
typedef enum probe_shows {
    SHOWS_KEY,     /* the one in `key`, if any */
    SHOWS_LATENCY, /* that of the pattern's last instruction */
    SHOWS_UNITS    /* how many units take that instruction, or for how long */
} probe_shows;

typedef struct probe {
    const char *name;
    const char *per; /* what its cycles are counted for: one copy of the pattern */
    /* Instructions between semicolons, or NULL if the instruction set has none for it. A pattern
     * with @ (0 to 7), ~ (8 to 15) or ^ (0 to 56 by 8) has eight different copies in a row. */
    const char *patterns[PROBE_ISAS];
    probe_shows shows;
    const char *key; /* as for --set, with its value left off */
    unsigned low, high;

    const char *listing; /* for the model, in the pattern's place, where branch outcomes matter */
    size_t ring;         /* bytes that its pointer chase covers */
    unsigned gap;        /* if not 0, a slow chain and nops that make up so many instructions */
} probe;

extern const probe probes[];
extern const size_t probe_count;
extern const char *const probe_isa_names[PROBE_ISAS];

/* What the registers that the patterns read hold, besides 1 and 1.0. */
#define PROBE_SEED UINT64_C(0x12345678)
#define PROBE_MULTIPLIER UINT64_C(6364136223846793005)

unsigned probe_copies(const probe *which, probe_isa isa);
/* That many copies, one instruction a line. */
void probe_write_body(const probe *which, probe_isa isa, FILE *out);

/* Writes a file for each microbenchmark, and reference.csv, into a folder that it may create. */
bool probes_emit(const char *folder, probe_isa isa, cw_arena *arena, cw_error *error);

#endif
