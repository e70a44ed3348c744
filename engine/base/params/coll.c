#include "engine/base/params/coll.h"

#include "engine/base/params/group.h"

#define ALGORITHM(operation, names) \
    ENUMERATION("coll_tuned_" #operation "_algorithm", coll.operation.algorithm, "ignore", \
                "ignore," names, \
                "With coll_tuned_use_dynamic_rules, forces an algorithm, by name or number")

#define SHAPE(operation) \
    INTEGER("coll_tuned_" #operation "_algorithm_segmentsize", coll.operation.segment_bytes, 0, 0, \
            INT32_MAX, "Bytes in a segment, if the forced algorithm has segments; 0 is no limit"), \
        INTEGER("coll_tuned_" #operation "_algorithm_tree_fanout", coll.operation.tree_fanout, 4, \
                0, INT32_MAX, "Accepted, but each algorithm's tree has a fan-out of its own"), \
        INTEGER("coll_tuned_" #operation "_algorithm_chain_fanout", coll.operation.chain_fanout, \
                4, 1, COLL_MAX_FANOUT, "Chains from the root, if the forced algorithm has chains")

static const struct param table[] = {
    BOOLEAN("coll_tuned_use_dynamic_rules", coll.use_dynamic_rules, false,
            "Obey the coll_tuned_*_algorithm parameters"),

    ALGORITHM(barrier, "linear,double_ring,recursive_doubling,bruck,two_proc,tree"),

    ALGORITHM(bcast, "basic_linear,chain,pipeline,split_binary_tree,binary_tree,binomial,knomial,"
                     "scatter_allgather,scatter_allgather_ring"),
    SHAPE(bcast),
    INTEGER("coll_tuned_bcast_algorithm_knomial_radix", coll.bcast_radix, 4, 2, COLL_MAX_FANOUT,
            "Radix of the knomial broadcast's tree"),

    ALGORITHM(allreduce,
              "basic_linear,nonoverlapping,recursive_doubling,ring,segmented_ring,rabenseifner"),
    SHAPE(allreduce),

    ALGORITHM(alltoall, "linear,pairwise,modified_bruck,linear_sync,two_proc"),
    SHAPE(alltoall),
    INTEGER("coll_tuned_alltoall_algorithm_max_requests", coll.alltoall_max_requests, 0, 0,
            INT32_MAX, "Sends, and receives, that linear_sync starts at a time; 0 is no limit"),
    INTEGER("coll_tuned_alltoall_small_msg", coll.alltoall_small_bytes, 200, 0, INT32_MAX,
            "With over 12 ranks, the fixed rules use modified_bruck for smaller blocks"),
    INTEGER("coll_tuned_alltoall_intermediate_msg", coll.alltoall_intermediate_bytes, 3000, 0,
            INT32_MAX, "The fixed rules use linear for smaller blocks, and otherwise pairwise"),
};

const struct param_group params_coll = {table, ARRAY_LENGTH(table), NULL};
