/* Parameters of the collectives. */
#ifndef HANGAR_PARAMS_COLL_H
#define HANGAR_PARAMS_COLL_H

#include "engine/base/params/limits.h"

enum {
    COLL_MAX_FANOUT = 32
};

/* What the coll_tuned_<operation>_algorithm parameters force. */
struct coll_forced {
    int64_t algorithm; /* 0 leaves it to the fixed rules. */
    int64_t segment_bytes, tree_fanout, chain_fanout;
};

struct coll_params {
    bool use_dynamic_rules;
    struct coll_forced barrier, bcast, allreduce, alltoall;
    int64_t bcast_radix;
    int64_t alltoall_max_requests, alltoall_small_bytes, alltoall_intermediate_bytes;
};

#endif
