/* Parameters of the openib BTL. */
#ifndef HANGAR_PARAMS_OPENIB_H
#define HANGAR_PARAMS_OPENIB_H

#include "engine/base/params/receive_queues.h"

/* How a transport treats device memory. */
struct device_params {
    bool direct_rdma, async_send, async_recv;
    int64_t eager_limit, rdma_limit; /* With direct_rdma. */
};

struct openib_params {
    struct btl_limits limits;
    char receive_queues[PARAM_TEXT_BYTES];
    char cpc_include[PARAM_TEXT_BYTES], cpc_exclude[PARAM_TEXT_BYTES];
    char if_include[PARAM_TEXT_BYTES], if_exclude[PARAM_TEXT_BYTES];
    int64_t udcm_priority, rdmacm_priority;
    int64_t rdmacm_resolve_timeout_ms, rdmacm_retry_count, rdmacm_port;
    int64_t rnr_retry, retry_count, timeout, min_rnr_timer, outstanding_reads;
    int64_t cq_size, gid_index;
    bool enable_srq_resize;
    struct device_params device;

    struct receive_queues queues; /* From receive_queues, if openib is selected. */
};

#endif
