/* An AND/OR graph and its least fixpoint, in time linear in its nodes and edges. */
#ifndef HANGAR_DIAGNOSIS_GRAPH_H
#define HANGAR_DIAGNOSIS_GRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t graph_node;

enum {
    GRAPH_ALWAYS, /* Two nodes that every graph has. */
    GRAPH_NEVER
};

/* All zeroes is ready for graph_reset(). */
struct graph {
    struct graph_vertex *vertices;
    struct graph_edge *edges;
    size_t vertex_count, vertex_capacity, edge_count, edge_capacity;
};

void graph_reset(struct graph *graph);
void graph_fini(struct graph *graph);

/* Adds `count` consecutive nodes, each live when any of its inputs is, and gives the first. */
graph_node graph_add_any(struct graph *graph, size_t count);

/* Adds a node that is live when all of its inputs are. */
graph_node graph_add_all(struct graph *graph);

void graph_depend(struct graph *graph, graph_node node, graph_node input);

/* Call it once, after the last edge. */
void graph_solve(struct graph *graph);
bool graph_is_live(const struct graph *graph, graph_node node);

#endif
