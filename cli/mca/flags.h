/* llvm-mca's command line. */
#ifndef CLI_MCA_FLAGS_H
#define CLI_MCA_FLAGS_H

#include "cli/common/context.h"

/* Of two that bear on one view, the later wins. */
typedef struct mca_switch {
    bool on;
    int position; /* 0 if it was not given */
} mca_switch;

typedef enum mca_tables { MCA_NO_TABLES, MCA_TABLES, MCA_FULL_TABLES } mca_tables;

typedef struct mca_flags {
    const char *input, *output, *triple, *march, *cpu, *core, *variant;
    cw_words attributes, sets, views;
    unsigned dispatch, iterations, load_queue, store_queue, registers, call_latency;
    unsigned micro_op_queue, decoder_throughput, timeline_cycles, timeline_iterations;
    unsigned tables, skip, syntax; /* positions in their lists of choices */
    mca_switch help, version, json, noalias, hex, no_extras, no_instruments;
    mca_switch barriers, encodings, all_views, all_stats;
    mca_switch summary, bottleneck, info, dispatch_stats, scheduler_stats, retire_stats;
    mca_switch register_stats, pressure, timeline;
    mca_switch color; /* accepted for scripts that give it; reports have no colour */
} mca_flags;

extern const char *const mca_skip_choices[];

/* False once every mistake has been reported on standard error. */
bool mca_flags_read(cli_context *cli, mca_flags *flags);
void mca_flags_help(FILE *out);

#endif
