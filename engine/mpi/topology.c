/* What topologies share, and distributed graphs. */
#include "engine/mpi/topology.h"

#include <limits.h>
#include <stdlib.h>

#include "engine/base/collective_tags.h"
#include "engine/base/memory.h"
#include "engine/mpi/info.h"

/* Only their values matter: nothing reads through them. */
int *const MPI_UNWEIGHTED = (int *)4;
int *const MPI_WEIGHTS_EMPTY = (int *)8;

struct mpi_topology *mpi_topology_create(int kind, int source_count, int destination_count,
                                         int ndims)
{
    size_t numbers = 2 * ((size_t)source_count + (size_t)destination_count + (size_t)ndims);
    struct mpi_topology *topology = memory_zeroed(1, sizeof *topology + numbers * sizeof(int));
    *topology = (struct mpi_topology){1, kind, source_count, destination_count, .ndims = ndims};
    topology->sources = topology->numbers;
    topology->source_weights = topology->sources + source_count;
    topology->destinations = topology->source_weights + source_count;
    topology->destination_weights = topology->destinations + destination_count;
    topology->dims = topology->destination_weights + destination_count;
    topology->periods = topology->dims + ndims;
    return topology;
}

struct mpi_topology *mpi_topology_hold(struct mpi_topology *topology)
{
    if (topology != NULL) {
        topology->users++;
    }
    return topology;
}

void mpi_topology_release(struct mpi_topology *topology)
{
    if (topology != NULL && --topology->users == 0) {
        free(topology);
    }
}

struct coll_neighbours mpi_neighbours_of(const struct mpi_comm *comm)
{
    const struct mpi_topology *topology = comm != NULL ? comm->topology : NULL;
    if (topology == NULL) {
        return (struct coll_neighbours){0};
    }
    return (struct coll_neighbours){topology->source_count, topology->destination_count,
                                    topology->sources, topology->destinations,
                                    topology->kind == MPI_CART};
}

const struct mpi_topology *mpi_check_topology(struct mpi_call *call, int kind)
{
    const struct mpi_topology *topology = call->comm->topology;
    if (topology != NULL && (kind == MPI_UNDEFINED || kind == topology->kind)) {
        return topology;
    }
    mpi_fail(call, MPI_ERR_TOPOLOGY, "comm has no %stopology",
             kind == MPI_CART         ? "Cartesian "
             : kind == MPI_DIST_GRAPH ? "distributed graph "
                                      : "");
    return NULL;
}

int PMPI_Topo_test(MPI_Comm comm, int *kind)
{
    MPI_CALL(call, CALL_MPI_TOPO_TEST);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, kind, true);
    if (mpi_begin(&call)) {
        *kind = call.comm->topology != NULL ? call.comm->topology->kind : MPI_UNDEFINED;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Topo_test);

/* ---- Distributed graphs. ---- */

/* The edges into a rank, or out of it. */
struct edges {
    int count;
    const int *ranks, *weights;
};

static bool has_weights(const int *weights)
{
    return weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY;
}

static void record_edges(struct mpi_call *call, struct edges edges, bool weighted)
{
    mpi_record(call, edges.count);
    mpi_record_array(call, edges.ranks, edges.count);
    mpi_record_array(call, has_weights(edges.weights) ? edges.weights : NULL,
                     weighted ? edges.count : 0);
}

static bool check_edges(struct mpi_call *call, const char *degree, const char *end,
                        struct edges edges)
{
    bool valid = mpi_check_range(call, MPI_ERR_ARG, degree, edges.count, 0, INT_MAX);
    for (int i = 0; valid && i < edges.count; i++) {
        valid = mpi_check_rank(call, MPI_ERR_RANK, end, edges.ranks[i], "");
    }
    return valid;
}

static void copy_edges(struct edges from, bool weighted, int room, int *ranks, int *weights)
{
    for (int i = 0; i < from.count && i < room; i++) {
        ranks[i] = from.ranks[i];
        if (weighted) {
            weights[i] = from.weights[i];
        }
    }
}

static MPI_Comm create_graph(struct mpi_call *call, struct edges in, struct edges out,
                             bool weighted, uint16_t context)
{
    struct mpi_topology *graph = mpi_topology_create(MPI_DIST_GRAPH, in.count, out.count, 0);
    graph->weighted = weighted;
    copy_edges(in, weighted, in.count, graph->sources, graph->source_weights);
    copy_edges(out, weighted, out.count, graph->destinations, graph->destination_weights);
    struct mpi_comm *comm =
        mpi_comm_create(call, mpi_members_hold(call->comm->members), NULL, context);
    comm->topology = graph;
    return comm->object.handle;
}

int PMPI_Dist_graph_create_adjacent(MPI_Comm comm, int indegree, const int *sources,
                                    const int *sourceweights, int outdegree,
                                    const int *destinations, const int *destweights, MPI_Info info,
                                    int reorder, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_DIST_GRAPH_CREATE_ADJACENT);
    struct edges in = {indegree, sources, sourceweights},
                 out = {outdegree, destinations, destweights};
    bool weighted = sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED;
    mpi_record_comm(&call, comm);
    record_edges(&call, in, weighted);
    record_edges(&call, out, weighted);
    mpi_record(&call, weighted);
    mpi_record_object(&call, OBJECT_INFO, info);
    mpi_record(&call, reorder != 0);
    mpi_record_pointer(&call, newcomm, true);
    uint16_t context;
    if (mpi_begin(&call) && mpi_check_intra(&call) && mpi_check_hints(&call, info) &&
        check_edges(&call, "indegree", "a source", in) &&
        check_edges(&call, "outdegree", "a destination", out) &&
        mpi_context_agree_on_child(&call, TAG_DIST_GRAPH_CREATE_ADJACENT, &context)) {
        *newcomm = create_graph(&call, in, out, weighted, context);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Dist_graph_create_adjacent);

int PMPI_Dist_graph_neighbors_count(MPI_Comm comm, int *indegree, int *outdegree, int *weighted)
{
    MPI_CALL(call, CALL_MPI_DIST_GRAPH_NEIGHBORS_COUNT);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, indegree, true);
    mpi_record_pointer(&call, outdegree, true);
    mpi_record_pointer(&call, weighted, true);
    const struct mpi_topology *graph =
        mpi_begin(&call) ? mpi_check_topology(&call, MPI_DIST_GRAPH) : NULL;
    if (graph != NULL) {
        *indegree = graph->source_count;
        *outdegree = graph->destination_count;
        *weighted = graph->weighted;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Dist_graph_neighbors_count);

static bool wants_weights(const struct mpi_topology *graph, const int *weights)
{
    return graph->weighted && weights != NULL && has_weights(weights);
}

int PMPI_Dist_graph_neighbors(MPI_Comm comm, int maxindegree, int *sources, int *sourceweights,
                              int maxoutdegree, int *destinations, int *destweights)
{
    MPI_CALL(call, CALL_MPI_DIST_GRAPH_NEIGHBORS);
    mpi_record_comm(&call, comm);
    mpi_record(&call, maxindegree);
    mpi_record(&call, maxoutdegree);
    mpi_record_pointer(&call, sources, maxindegree > 0);
    mpi_record_pointer(&call, destinations, maxoutdegree > 0);
    const struct mpi_topology *graph =
        mpi_begin(&call) ? mpi_check_topology(&call, MPI_DIST_GRAPH) : NULL;
    if (graph != NULL) {
        struct edges in = {graph->source_count, graph->sources, graph->source_weights};
        struct edges out = {graph->destination_count, graph->destinations,
                            graph->destination_weights};
        copy_edges(in, wants_weights(graph, sourceweights), maxindegree, sources, sourceweights);
        copy_edges(out, wants_weights(graph, destweights), maxoutdegree, destinations, destweights);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Dist_graph_neighbors);
