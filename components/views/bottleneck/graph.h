/* Who held up whom, summed over a run, and the costliest chain of such edges through a loop. */
#ifndef VIEWS_BOTTLENECK_GRAPH_H
#define VIEWS_BOTTLENECK_GRAPH_H

#include <corewire/base.h>

/* The numbers are those of llvm-mca's JSON. */
typedef enum edge_type { EDGE_REGISTER = 1, EDGE_MEMORY, EDGE_RESOURCE } edge_type;

typedef struct graph_edge {
    uint32_t from, to; /* rows; in a sequence, nodes */
    uint32_t next;     /* in its bucket, plus one */
    edge_type type;
    uint64_t label; /* a register, a unit's bit, or 0 */
    uint64_t cost, count;
} graph_edge;

typedef CW_LIST(graph_edge) edge_list;

typedef struct dependency_graph {
    cw_arena *arena;
    edge_list edges;
    uint32_t *buckets;
    uint64_t bucket_mask;
} dependency_graph;

void dependency_graph_init(dependency_graph *graph, cw_arena *arena);
/* Edges with the same ends and label merge. */
void dependency_graph_add(dependency_graph *graph, edge_type type, uint32_t from, uint32_t to,
                          uint64_t label, uint64_t cost);
/* The block is laid out three times, so a node is a row plus a multiple of `rows`. */
edge_list dependency_graph_sequence(const dependency_graph *graph, size_t rows,
                                    uint64_t iterations);
edge_list dependency_graph_costliest(const dependency_graph *graph, size_t most);

#endif
