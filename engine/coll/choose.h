/* Which algorithm runs. Every rank must reach the same answer, so a choice depends only on the
 * number of ranks and the type signature. */
#ifndef HANGAR_COLL_CHOOSE_H
#define HANGAR_COLL_CHOOSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For these four, the numbers are those of Open MPI's coll_tuned_*_algorithm. */

enum barrier_algorithm {
    BARRIER_RECURSIVE_DOUBLING = 3,
    BARRIER_BRUCK = 4,
    BARRIER_TWO_PROC = 5,
};

struct bcast_choice {
    enum {
        BCAST_PIPELINE = 3,
        BCAST_SPLIT_BINARY_TREE = 4,
        BCAST_BINOMIAL = 6,
    } algorithm;
    size_t segment_bytes; /* 0 is unsegmented. */
};

struct allreduce_choice {
    enum {
        ALLREDUCE_NONOVERLAPPING = 2,
        ALLREDUCE_RECURSIVE_DOUBLING = 3,
        ALLREDUCE_RING = 4,
        ALLREDUCE_SEGMENTED_RING = 5,
    } algorithm;
    size_t segment_bytes;
};

enum alltoall_algorithm {
    ALLTOALL_LINEAR = 1,
    ALLTOALL_PAIRWISE = 2,
    ALLTOALL_MODIFIED_BRUCK = 3,
    ALLTOALL_TWO_PROC = 5,
};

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
