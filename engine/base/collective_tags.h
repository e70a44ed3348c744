/* The tags of collectives' messages. They show in traces and reports: only append. */
#ifndef HANGAR_BASE_COLLECTIVE_TAGS_H
#define HANGAR_BASE_COLLECTIVE_TAGS_H

#include <stddef.h>
#include <stdint.h>

enum collective_tag {
    TAG_BARRIER = -10,
    TAG_BCAST = -11,
    TAG_GATHER = -12,
    TAG_GATHERV = -13,
    TAG_SCATTER = -14,
    TAG_SCATTERV = -15,
    TAG_ALLGATHER = -16,
    TAG_ALLGATHERV = -17,
    TAG_ALLTOALL = -18,
    TAG_ALLTOALLV = -19,
    TAG_REDUCE = -20,
    TAG_ALLREDUCE = -21,
    TAG_REDUCE_SCATTER = -22,
    TAG_SCAN = -23,
    TAG_COMM_DUP = -24,
    TAG_COMM_SPLIT = -25,
    TAG_ALLTOALLW = -26,
    TAG_REDUCE_SCATTER_BLOCK = -27,
    TAG_EXSCAN = -28,
    TAG_NEIGHBOR_ALLGATHER = -29,
    TAG_NEIGHBOR_ALLGATHERV = -30,
    TAG_NEIGHBOR_ALLTOALL = -31,
    TAG_NEIGHBOR_ALLTOALLV = -32,
    TAG_NEIGHBOR_ALLTOALLW = -33,
    TAG_COMM_CREATE = -34,
    TAG_COMM_SPLIT_TYPE = -35,
    TAG_INTERCOMM_CREATE = -36,
    TAG_INTERCOMM_MERGE = -37,
    TAG_CART_CREATE = -38,
    TAG_CART_SUB = -39,
    TAG_DIST_GRAPH_CREATE_ADJACENT = -40,

    /* A communicator's non-blocking collectives count down from here, and wrap. */
    TAG_FIRST_NONBLOCKING = -(1 << 10),
    TAG_NONBLOCKING_COUNT = 1 << 20,

    /* MPI_Comm_create_group uses this minus the program's tag. */
    TAG_FIRST_CREATE_GROUP = -(1 << 21),
};

/* The call that sends messages with this tag; NULL for a program's own tag or a wildcard. */
static inline const char *collective_tag_name(int32_t tag)
{
    static const char names[][32] = {
        "MPI_Barrier",
        "MPI_Bcast",
        "MPI_Gather",
        "MPI_Gatherv",
        "MPI_Scatter",
        "MPI_Scatterv",
        "MPI_Allgather",
        "MPI_Allgatherv",
        "MPI_Alltoall",
        "MPI_Alltoallv",
        "MPI_Reduce",
        "MPI_Allreduce",
        "MPI_Reduce_scatter",
        "MPI_Scan",
        "MPI_Comm_dup",
        "MPI_Comm_split",
        "MPI_Alltoallw",
        "MPI_Reduce_scatter_block",
        "MPI_Exscan",
        "MPI_Neighbor_allgather",
        "MPI_Neighbor_allgatherv",
        "MPI_Neighbor_alltoall",
        "MPI_Neighbor_alltoallv",
        "MPI_Neighbor_alltoallw",
        "MPI_Comm_create",
        "MPI_Comm_split_type",
        "MPI_Intercomm_create",
        "MPI_Intercomm_merge",
        "MPI_Cart_create",
        "MPI_Cart_sub",
        "MPI_Dist_graph_create_adjacent",
    };
    if (tag <= TAG_FIRST_CREATE_GROUP) {
        return "MPI_Comm_create_group";
    }
    if (tag <= TAG_FIRST_NONBLOCKING) {
        return "a non-blocking collective";
    }
    if (tag <= TAG_BARRIER && (size_t)(TAG_BARRIER - tag) < sizeof names / sizeof names[0]) {
        return names[TAG_BARRIER - tag];
    }
    return NULL;
}

#endif
