#include "replay/diagnosis/graph.h"

#include <stdlib.h>

#include "engine/base/memory.h"

struct graph_vertex {
    uint32_t missing;    /* Live inputs that it still needs. */
    uint32_t first_edge; /* Edges are numbered from 1. */
    bool needs_all;
};

struct graph_edge {
    graph_node dependant;
    uint32_t next;
};

static graph_node add_vertex(struct graph *graph, bool needs_all)
{
    if (graph->vertex_count == graph->vertex_capacity) {
        graph->vertex_capacity = 2 * graph->vertex_capacity + 64;
        graph->vertices =
            memory_resize(graph->vertices, graph->vertex_capacity, sizeof(*graph->vertices));
    }
    graph->vertices[graph->vertex_count] =
        (struct graph_vertex){.missing = needs_all ? 0 : 1, .needs_all = needs_all};
    return (graph_node)graph->vertex_count++;
}

void graph_reset(struct graph *graph)
{
    graph->vertex_count = graph->edge_count = 0;
    add_vertex(graph, true);
    add_vertex(graph, false);
}

void graph_fini(struct graph *graph)
{
    free(graph->vertices);
    free(graph->edges);
}

graph_node graph_add_any(struct graph *graph, size_t count)
{
    graph_node first = (graph_node)graph->vertex_count;
    for (size_t i = 0; i < count; i++) {
        add_vertex(graph, false);
    }
    return first;
}

graph_node graph_add_all(struct graph *graph)
{
    return add_vertex(graph, true);
}

void graph_depend(struct graph *graph, graph_node node, graph_node input)
{
    if (graph->edge_count == graph->edge_capacity) {
        graph->edge_capacity = 2 * graph->edge_capacity + 64;
        graph->edges = memory_resize(graph->edges, graph->edge_capacity, sizeof(*graph->edges));
    }
    graph->edges[graph->edge_count++] =
        (struct graph_edge){.dependant = node, .next = graph->vertices[input].first_edge};
    graph->vertices[input].first_edge = (uint32_t)graph->edge_count;
    graph->vertices[node].missing += graph->vertices[node].needs_all;
}

void graph_solve(struct graph *graph)
{
    graph_node *pending = memory_zeroed(graph->vertex_count, sizeof(*pending));
    size_t count = 0;
    for (graph_node node = 0; node < graph->vertex_count; node++) {
        if (graph_is_live(graph, node)) {
            pending[count++] = node;
        }
    }
    while (count > 0) {
        uint32_t edge = graph->vertices[pending[--count]].first_edge;
        for (; edge != 0; edge = graph->edges[edge - 1].next) {
            graph_node node = graph->edges[edge - 1].dependant;
            if (graph->vertices[node].missing > 0 && --graph->vertices[node].missing == 0) {
                pending[count++] = node;
            }
        }
    }
    free(pending);
}

bool graph_is_live(const struct graph *graph, graph_node node)
{
    return graph->vertices[node].missing == 0;
}
