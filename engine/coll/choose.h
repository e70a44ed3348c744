/* Which algorithm runs. Every rank must reach the same answer, so a choice depends only on the
 * parameters, the number of ranks and the type signature. */
#ifndef HANGAR_COLL_CHOOSE_H
#define HANGAR_COLL_CHOOSE_H

#include <stddef.h>

#include "engine/base/params/coll.h"

/* For these four, the numbers are those of Open MPI's coll_tuned_*_algorithm. */

enum barrier_algorithm {
    BARRIER_LINEAR = 1,
    BARRIER_DOUBLE_RING,
    BARRIER_RECURSIVE_DOUBLING,
    BARRIER_BRUCK,
    BARRIER_TWO_PROC,
    BARRIER_TREE,
};

enum bcast_algorithm {
    BCAST_BASIC_LINEAR = 1,
    BCAST_CHAIN,
    BCAST_PIPELINE,
    BCAST_SPLIT_BINARY_TREE,
    BCAST_BINARY_TREE,
    BCAST_BINOMIAL,
    BCAST_KNOMIAL,
    BCAST_SCATTER_ALLGATHER,
    BCAST_SCATTER_ALLGATHER_RING,
};

enum allreduce_algorithm {
    ALLREDUCE_BASIC_LINEAR = 1,
    ALLREDUCE_NONOVERLAPPING,
    ALLREDUCE_RECURSIVE_DOUBLING,
    ALLREDUCE_RING,
    ALLREDUCE_SEGMENTED_RING,
    ALLREDUCE_RABENSEIFNER,
};

enum alltoall_algorithm {
    ALLTOALL_LINEAR = 1,
    ALLTOALL_PAIRWISE,
    ALLTOALL_MODIFIED_BRUCK,
    ALLTOALL_LINEAR_SYNC,
    ALLTOALL_TWO_PROC,
};

struct bcast_choice {
    enum bcast_algorithm algorithm;
    size_t segment_bytes; /* 0 is unsegmented. */
};

struct allreduce_choice {
    enum allreduce_algorithm algorithm;
    size_t segment_bytes;
};

const struct coll_params *choose_params(void);

enum barrier_algorithm choose_barrier(int32_t ranks);
struct bcast_choice choose_bcast(int32_t ranks, size_t bytes, size_t elements);
struct allreduce_choice choose_allreduce(int32_t ranks, size_t bytes, size_t elements,
                                         bool commutative);
enum alltoall_algorithm choose_alltoall(int32_t ranks, size_t block_bytes);

/* For gather and scatter: a binomial tree, or else straight between the root and each rank. */
bool choose_rooted_tree(int32_t ranks, size_t block_bytes);

/* Bruck's algorithm, or else a ring. */
bool choose_allgather_bruck(size_t block_bytes);

#endif
