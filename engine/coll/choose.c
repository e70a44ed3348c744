/* Barrier, bcast, allreduce and alltoall follow the fixed rules of Open MPI 3.1, unless a parameter
 * forces an algorithm. */
#include "engine/coll/choose.h"

#include "engine/base/gate.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

const struct coll_params *choose_params(void)
{
    return &gate_place()->board->job.params.coll;
}

static bool is_forced(const struct coll_forced *forced)
{
    return forced->algorithm != 0 && choose_params()->use_dynamic_rules;
}

enum barrier_algorithm choose_barrier(int32_t ranks)
{
    if (is_forced(&choose_params()->barrier)) {
        return choose_params()->barrier.algorithm;
    }
    if (ranks == 2) {
        return BARRIER_TWO_PROC;
    }
    return (ranks & (ranks - 1)) == 0 ? BARRIER_RECURSIVE_DOUBLING : BARRIER_BRUCK;
}

static struct bcast_choice fixed_bcast(int32_t ranks, size_t bytes, size_t elements)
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

struct bcast_choice choose_bcast(int32_t ranks, size_t bytes, size_t elements)
{
    const struct coll_forced *forced = &choose_params()->bcast;
    if (!is_forced(forced)) {
        return fixed_bcast(ranks, bytes, elements);
    }
    if (forced->algorithm >= BCAST_SCATTER_ALLGATHER && elements < (size_t)ranks) {
        return (struct bcast_choice){BCAST_BASIC_LINEAR, 0};
    }
    return (struct bcast_choice){forced->algorithm, (size_t)forced->segment_bytes};
}

/* The algorithms that share out the elements need one for each rank, and combine out of order. */
static struct allreduce_choice forced_allreduce(const struct coll_forced *forced, bool divisible)
{
    if (forced->algorithm >= ALLREDUCE_RING && !divisible) {
        return (struct allreduce_choice){ALLREDUCE_RECURSIVE_DOUBLING, 0};
    }
    bool segmented = forced->algorithm == ALLREDUCE_SEGMENTED_RING;
    return (struct allreduce_choice){forced->algorithm,
                                     segmented ? (size_t)forced->segment_bytes : 0};
}

struct allreduce_choice choose_allreduce(int32_t ranks, size_t bytes, size_t elements,
                                         bool commutative)
{
    if (is_forced(&choose_params()->allreduce)) {
        return forced_allreduce(&choose_params()->allreduce,
                                commutative && elements >= (size_t)ranks);
    }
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
    const struct coll_params *params = choose_params();
    if (is_forced(&params->alltoall)) {
        return params->alltoall.algorithm;
    }
    if (ranks == 2) {
        return ALLTOALL_TWO_PROC;
    }
    if (block_bytes < (size_t)params->alltoall_small_bytes && ranks > 12) {
        return ALLTOALL_MODIFIED_BRUCK;
    }
    return block_bytes < (size_t)params->alltoall_intermediate_bytes ? ALLTOALL_LINEAR
                                                                     : ALLTOALL_PAIRWISE;
}

bool choose_rooted_tree(int32_t ranks, size_t block_bytes)
{
    return ranks > 10 && block_bytes < KIB;
}

bool choose_allgather_bruck(size_t block_bytes)
{
    return block_bytes < KIB;
}
