/* Barrier, bcast, allreduce and alltoall follow the fixed rules of Open MPI 3.1, unless a parameter
 * forces an algorithm. */
#include "engine/coll/choose.h"

#include <stdio.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/meter.h"
#include "engine/base/params.h"
#include "engine/base/verbose.h"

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

/* Names the algorithm as the parameter that would force it does. */
static void log_choice(const char *operation, const struct coll_forced *forced, int algorithm,
                       int32_t ranks, size_t bytes, size_t segment_bytes)
{
    METERED(meter_algorithm(operation, algorithm));
    if (!verbose_wants(VERBOSE_COLL, VERBOSE_EVENTS)) {
        return;
    }
    char parameter[64];
    char segments[64] = "";
    snprintf(parameter, sizeof(parameter), "coll_tuned_%s_algorithm", operation);
    if (segment_bytes > 0) {
        snprintf(segments, sizeof(segments), " in segments of %zu bytes", segment_bytes);
    }
    const char *name = param_find(parameter)->names;
    for (int number = 0; number < algorithm; number++) {
        name = strchr(name, ',') + 1;
    }
    const char *reason = !is_forced(forced)               ? "by the fixed rules"
                         : forced->algorithm == algorithm ? "as forced"
                                                          : "since the forced one does not apply";
    verbose_log(VERBOSE_COLL, VERBOSE_EVENTS, "%s of %zu bytes on %d ranks: %.*s (%d)%s, %s",
                operation, bytes, ranks, (int)strcspn(name, ","), name, algorithm, segments,
                reason);
}

static enum barrier_algorithm fixed_barrier(int32_t ranks)
{
    if (ranks == 2) {
        return BARRIER_TWO_PROC;
    }
    return (ranks & (ranks - 1)) == 0 ? BARRIER_RECURSIVE_DOUBLING : BARRIER_BRUCK;
}

enum barrier_algorithm choose_barrier(int32_t ranks)
{
    const struct coll_forced *forced = &choose_params()->barrier;
    enum barrier_algorithm algorithm = is_forced(forced) ? forced->algorithm : fixed_barrier(ranks);
    log_choice("barrier", forced, algorithm, ranks, 0, 0);
    return algorithm;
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

static struct bcast_choice forced_bcast(const struct coll_forced *forced, bool divisible)
{
    if (forced->algorithm >= BCAST_SCATTER_ALLGATHER && !divisible) {
        return (struct bcast_choice){BCAST_BASIC_LINEAR, 0};
    }
    bool segmented = forced->algorithm >= BCAST_CHAIN && forced->algorithm <= BCAST_KNOMIAL;
    return (struct bcast_choice){forced->algorithm, segmented ? (size_t)forced->segment_bytes : 0};
}

struct bcast_choice choose_bcast(int32_t ranks, size_t bytes, size_t elements)
{
    const struct coll_forced *forced = &choose_params()->bcast;
    struct bcast_choice choice = is_forced(forced) ? forced_bcast(forced, elements >= (size_t)ranks)
                                                   : fixed_bcast(ranks, bytes, elements);
    log_choice("bcast", forced, choice.algorithm, ranks, bytes, choice.segment_bytes);
    return choice;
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

static struct allreduce_choice fixed_allreduce(int32_t ranks, size_t bytes, size_t elements,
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

struct allreduce_choice choose_allreduce(int32_t ranks, size_t bytes, size_t elements,
                                         bool commutative)
{
    const struct coll_forced *forced = &choose_params()->allreduce;
    struct allreduce_choice choice =
        is_forced(forced) ? forced_allreduce(forced, commutative && elements >= (size_t)ranks)
                          : fixed_allreduce(ranks, bytes, elements, commutative);
    log_choice("allreduce", forced, choice.algorithm, ranks, bytes, choice.segment_bytes);
    return choice;
}

static enum alltoall_algorithm fixed_alltoall(int32_t ranks, size_t block_bytes)
{
    const struct coll_params *params = choose_params();
    if (ranks == 2) {
        return ALLTOALL_TWO_PROC;
    }
    if (block_bytes < (size_t)params->alltoall_small_bytes && ranks > 12) {
        return ALLTOALL_MODIFIED_BRUCK;
    }
    return block_bytes < (size_t)params->alltoall_intermediate_bytes ? ALLTOALL_LINEAR
                                                                     : ALLTOALL_PAIRWISE;
}

enum alltoall_algorithm choose_alltoall(int32_t ranks, size_t block_bytes)
{
    const struct coll_forced *forced = &choose_params()->alltoall;
    enum alltoall_algorithm algorithm =
        is_forced(forced) ? forced->algorithm : fixed_alltoall(ranks, block_bytes);
    log_choice("alltoall", forced, algorithm, ranks, block_bytes, 0);
    return algorithm;
}

bool choose_rooted_tree(int32_t ranks, size_t block_bytes)
{
    return ranks > 10 && block_bytes < KIB;
}

bool choose_allgather_bruck(size_t block_bytes)
{
    return block_bytes < KIB;
}
