/* Barrier, bcast, allreduce and alltoall follow the fixed rules of Open MPI 3.1. */
#include "engine/coll/choose.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

enum barrier_algorithm choose_barrier(int32_t ranks)
{
    if (ranks == 2) {
        return BARRIER_TWO_PROC;
    }
    return (ranks & (ranks - 1)) == 0 ? BARRIER_RECURSIVE_DOUBLING : BARRIER_BRUCK;
}

struct bcast_choice choose_bcast(int32_t ranks, size_t bytes, size_t elements)
{
    double size = (double)bytes;
    if (bytes < 2048 || elements <= 1) {
        return (struct bcast_choice){BCAST_BINOMIAL, 0};
    }
    if (bytes < 370728) {
        return (struct bcast_choice){BCAST_SPLIT_BINARY_TREE, KIB};
    }
    if (ranks < 1.6134e-6 * size + 2.1102) {
        return (struct bcast_choice){BCAST_PIPELINE, 128 * KIB};
    }
    if (ranks < 13) {
        return (struct bcast_choice){BCAST_SPLIT_BINARY_TREE, 8 * KIB};
    }
    if (ranks < 2.3679e-6 * size + 1.1787) {
        return (struct bcast_choice){BCAST_PIPELINE, 64 * KIB};
    }
    if (ranks < 3.2118e-6 * size + 8.7936) {
        return (struct bcast_choice){BCAST_PIPELINE, 16 * KIB};
    }
    return (struct bcast_choice){BCAST_PIPELINE, 8 * KIB};
}

struct allreduce_choice choose_allreduce(int32_t ranks, size_t bytes, size_t elements,
                                         bool commutative)
{
    if (bytes < 10000) {
        return (struct allreduce_choice){ALLREDUCE_RECURSIVE_DOUBLING, 0};
    }
    if (!commutative || elements <= (size_t)ranks) {
        return (struct allreduce_choice){ALLREDUCE_NONOVERLAPPING, 0};
    }
    if (bytes <= (size_t)ranks * MIB) {
        return (struct allreduce_choice){ALLREDUCE_RING, 0};
    }
    return (struct allreduce_choice){ALLREDUCE_SEGMENTED_RING, MIB};
}

enum alltoall_algorithm choose_alltoall(int32_t ranks, size_t block_bytes)
{
    if (ranks == 2) {
        return ALLTOALL_TWO_PROC;
    }
    if (block_bytes < 200 && ranks > 12) {
        return ALLTOALL_MODIFIED_BRUCK;
    }
    return block_bytes < 3000 ? ALLTOALL_LINEAR : ALLTOALL_PAIRWISE;
}

bool choose_rooted_tree(int32_t ranks, size_t block_bytes)
{
    return ranks > 10 && block_bytes < KIB;
}

bool choose_allgather_bruck(size_t block_bytes)
{
    return block_bytes < KIB;
}
