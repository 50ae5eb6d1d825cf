/* What the analysis finds, in either pipeline, and its report. */
#ifndef VIEWS_BOTTLENECK_FINDINGS_H
#define VIEWS_BOTTLENECK_FINDINGS_H

#include "graph.h"

#include <corewire/view.h>

/* The last instruction to take an instance. */
typedef struct unit_taker {
    uint32_t row, cycles;
    cw_cycle completes;
    bool lingers; /* it completed while still dispatching, and keeps the blame afterwards */
} unit_taker;

typedef struct pressure_cycles {
    uint64_t any, resource, data, registers, memory;
    uint64_t write_back; /* in order only */
    uint64_t units[CW_MAX_UNITS];
} pressure_cycles;

typedef struct bottleneck_findings {
    const cw_component *view;
    cw_rows rows;
    dependency_graph graph;
    pressure_cycles cycles;
    unit_taker takers[CW_MAX_INSTANCES];
    uint64_t warm_instructions;
    bool stalled; /* without a stall, nothing was a bottleneck */
} bottleneck_findings;

/* Scores each plain unit in `busy`, and each member of a group in it. */
void findings_blame_units(bottleneck_findings *found, uint64_t busy, uint64_t cycles);
void findings_report(const bottleneck_findings *found, FILE *out);
struct json_t *findings_json(const bottleneck_findings *found);

#endif
