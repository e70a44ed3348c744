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

    /* A communicator's non-blocking collectives count down from here, and wrap. */
    TAG_FIRST_NONBLOCKING = -(1 << 10),
    TAG_NONBLOCKING_COUNT = 1 << 20,

    /* MPI_Comm_create_group uses this minus the program's tag. */
    TAG_FIRST_CREATE_GROUP = -(1 << 21),
};

/* The call that sends messages with this tag; NULL for a program's own tag or a wildcard. */
static inline const char *collective_tag_name(int32_t tag)
{
    static const char names[][20] = {
        "MPI_Barrier",        "MPI_Bcast",     "MPI_Gather",    "MPI_Gatherv",
        "MPI_Scatter",        "MPI_Scatterv",  "MPI_Allgather", "MPI_Allgatherv",
        "MPI_Alltoall",       "MPI_Alltoallv", "MPI_Reduce",    "MPI_Allreduce",
        "MPI_Reduce_scatter", "MPI_Scan",      "MPI_Comm_dup",  "MPI_Comm_split",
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
