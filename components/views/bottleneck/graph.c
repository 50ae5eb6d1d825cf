#include "graph.h"

#include <stdlib.h>

typedef struct graph_node {
    edge_list out;
    const graph_edge *critical; /* the last edge of the costliest path to here */
    uint64_t cost;
    size_t unseen, depth;
} graph_node;

/* The edges into a row lie together, so that a long block walks through the table in order. */
static uint32_t *bucket_of(const dependency_graph *graph, uint32_t from, uint32_t to,
                           uint64_t label) {
    uint64_t scatter = (from + label * 0x10003) * UINT64_C(0x9e3779b97f4a7c15) >> 58;
    return &graph->buckets[(to * UINT64_C(8) + scatter) & graph->bucket_mask];
}

static void make_buckets(dependency_graph *graph, size_t count) {
    graph->buckets = CW_NEW(graph->arena, uint32_t, count);
    graph->bucket_mask = count - 1;
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        graph_edge *edge = &graph->edges.at[i];
        uint32_t *bucket = bucket_of(graph, edge->from, edge->to, edge->label);
        edge->next = *bucket;
        *bucket = i + 1;
    }
}

void dependency_graph_init(dependency_graph *graph, cw_arena *arena) {
    *graph = (dependency_graph){.arena = arena};
    make_buckets(graph, 256);
}

__attribute__((noinline)) static void add_edge(dependency_graph *graph, edge_type type,
                                               uint32_t from, uint32_t to, uint64_t label,
                                               uint64_t cost) {
    uint32_t *bucket = bucket_of(graph, from, to, label);
    *CW_PUSH(graph->arena, graph->edges) = (graph_edge){from, to, *bucket, type, label, cost, 1};
    *bucket = (uint32_t)graph->edges.count;
    if (graph->edges.count > graph->bucket_mask / 2) {
        make_buckets(graph, 4 * (graph->bucket_mask + 1));
    }
}

void dependency_graph_add(dependency_graph *graph, edge_type type, uint32_t from, uint32_t to,
                          uint64_t label, uint64_t cost) {
    for (uint32_t at = *bucket_of(graph, from, to, label); at;) {
        graph_edge *edge = &graph->edges.at[at - 1];
        if (edge->from == from && edge->to == to && edge->label == label) {
            edge->cost += cost;
            edge->count++;
            return;
        }
        at = edge->next;
    }
    add_edge(graph, type, from, to, label, cost);
}

static void lay_edge(cw_arena *arena, graph_node *nodes, graph_edge edge, size_t from, size_t to) {
    edge.from += (uint32_t)from;
    edge.to += (uint32_t)to;
    *CW_PUSH(arena, nodes[edge.from].out) = edge;
    nodes[edge.to].unseen++;
}

/* Drops edges seen in at most a tenth of the iterations. As in llvm-mca, the edge that fills the
 * gap is not examined. */
static void prune(graph_node *nodes, edge_list *out, uint64_t iterations) {
    for (size_t i = 0; i < out->count; i++) {
        if (out->at[i].count * 10 <= iterations) {
            nodes[out->at[i].to].unseen--;
            out->at[i] = out->at[--out->count];
        }
    }
}

static void find_longest_paths(cw_arena *arena, graph_node *nodes, size_t count) {
    size_t *queue = CW_NEW(arena, size_t, count), queued = 0;
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i].unseen) {
            queue[queued++] = i;
        }
    }
    for (size_t visited = 0; visited < queued; visited++) {
        const graph_node *from = &nodes[queue[visited]];
        for (size_t i = 0; i < from->out.count; i++) {
            const graph_edge *edge = &from->out.at[i];
            graph_node *to = &nodes[edge->to];
            if (from->cost + edge->cost > to->cost) {
                to->cost = from->cost + edge->cost;
                to->critical = edge;
                to->depth = from->depth + 1;
            }
            if (!--to->unseen) {
                queue[queued++] = edge->to;
            }
        }
    }
}

edge_list dependency_graph_sequence(const dependency_graph *graph, size_t rows,
                                    uint64_t iterations) {
    cw_arena *scratch = cw_arena_new();
    graph_node *nodes = CW_NEW(scratch, graph_node, 3 * rows + 1), *end = nodes;
    for (size_t i = 0; i < graph->edges.count; i++) {
        graph_edge edge = graph->edges.at[i];
        bool carried = edge.from >= edge.to;
        if (carried) {
            lay_edge(scratch, nodes, edge, 0, rows);
        }
        lay_edge(scratch, nodes, edge, rows, carried ? 2 * rows : rows);
    }
    for (size_t i = 0; i < 3 * rows; i++) {
        prune(nodes, &nodes[i].out, iterations);
    }
    find_longest_paths(scratch, nodes, 3 * rows);
    for (size_t i = 0; i < 3 * rows; i++) {
        end = nodes[i].cost > end->cost ? &nodes[i] : end;
    }
    edge_list sequence = {CW_NEW(graph->arena, graph_edge, end->depth), end->depth, end->depth};
    for (size_t i = sequence.count; i--; end = &nodes[end->critical->from]) {
        sequence.at[i] = *end->critical;
    }
    cw_arena_free(scratch);
    return sequence;
}

static int by_cost(const void *left, const void *right) {
    const graph_edge *a = left, *b = right;
    if (a->cost != b->cost) {
        return a->cost < b->cost ? 1 : -1;
    }
    return (a->next > b->next) - (a->next < b->next);
}

edge_list dependency_graph_costliest(const dependency_graph *graph, size_t most) {
    size_t count = graph->edges.count;
    edge_list sorted = {CW_NEW(graph->arena, graph_edge, count), CW_MIN(count, most), count};
    for (uint32_t i = 0; i < count; i++) {
        sorted.at[i] = graph->edges.at[i];
        sorted.at[i].next = i; /* ties go to the first seen */
    }
    qsort(sorted.at, count, sizeof(graph_edge), by_cost);
    return sorted;
}
