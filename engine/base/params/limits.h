/* The kinds of value that several components have. */
#ifndef HANGAR_PARAMS_LIMITS_H
#define HANGAR_PARAMS_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PARAM_TEXT_BYTES = 256,
    PARAM_MAX_COUNT = 512,
    PARAM_HEADER_ALLOWANCE = 56, /* ob1's largest header, which an eager limit includes. */
};

struct pool_limits {
    int64_t initial, max, increment; /* A max of -1 is unlimited. */
};

struct btl_limits {
    int64_t eager_limit, rndv_eager_limit, max_send_size;
    int64_t rdma_pipeline_send_length, rdma_pipeline_frag_size, min_rdma_pipeline_size;
    int64_t latency_us, bandwidth_mbps, exclusivity, flags;
    struct pool_limits free_list;
};

#endif
