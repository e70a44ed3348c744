#include "engine/base/params/openib.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/params/group.h"

#define SMALL_QUEUES "S,128,256,192,128:S,2048,1024,1008,64:S,12288,1024,1008,64"
#define DEFAULT_QUEUES(last_bytes) SMALL_QUEUES ":S," last_bytes ",1024,1008,64"

static const struct param table[] = {
    SEND_LIMITS("btl_openib", openib.limits, 12288, 12288, 65536),
    RDMA_LIMITS("btl_openib", openib.limits, 1048576, 1048576, 0),
    RANKING("btl_openib", openib.limits, 1024, 4, 10000, 7),
    FREE_LIST("btl_openib", openib.limits.free_list, 8, -1, 32),
    {"btl_openib_receive_queues", PARAM_TEXT, FIELD(openib.receive_queues), DEFAULT_QUEUES("65536"),
     "Queues by buffer size: P,size,num,low,window,reserve or S,size,num,low,sends,init,limit",
     .local = false},
    BOOLEAN("btl_openib_enable_srq_resize", openib.enable_srq_resize, true,
            "Start a shared queue with init buffers, and double it as it runs low"),
    {"btl_openib_cpc_include", PARAM_TEXT, FIELD(openib.cpc_include), "",
     "Connection methods to choose from: udcm, rdmacm", .local = false},
    {"btl_openib_cpc_exclude", PARAM_TEXT, FIELD(openib.cpc_exclude), "",
     "Connection methods not to use, unless btl_openib_cpc_include is set", .local = false},
    INTEGER("btl_openib_connect_udcm_priority", openib.udcm_priority, 63, 0, 100,
            "The usable connection method of the highest priority is chosen"),
    INTEGER("btl_openib_connect_rdmacm_priority", openib.rdmacm_priority, 30, 0, 100,
            "The usable connection method of the highest priority is chosen"),
    INTEGER("btl_openib_connect_rdmacm_resolve_timeout", openib.rdmacm_resolve_timeout_ms, 30000, 1,
            INT32_MAX, "Milliseconds in which to resolve an address or a route"),
    INTEGER("btl_openib_connect_rdmacm_retry_count", openib.rdmacm_retry_count, 20, 0, INT32_MAX,
            "How often a route is resolved again after an error"),
    {"btl_openib_connect_rdmacm_port", PARAM_INTEGER, FIELD(openib.rdmacm_port), "0",
     "Port to listen on; 0 is any", 0, 65535, .local = true},
    INTEGER("btl_openib_ib_rnr_retry", openib.rnr_retry, 7, 0, 7,
            "Retries when a shared queue has no buffer; 7 is for ever"),
    INTEGER("btl_openib_ib_min_rnr_timer", openib.min_rnr_timer, 25, 0, 31,
            "InfiniBand's code for the pause before such a retry; 25 is 61 ms"),
    INTEGER("btl_openib_ib_retry_count", openib.retry_count, 7, 0, 7,
            "Retries when the peer does not answer"),
    INTEGER("btl_openib_ib_timeout", openib.timeout, 20, 0, 31,
            "Such a retry comes after 4.096 us times two to this power; 0 is never"),
    INTEGER("btl_openib_ib_qp_ous_rd_atom", openib.outstanding_reads, 4, 1, 16,
            "RDMA reads in flight to one peer"),
    {"btl_openib_cq_size", PARAM_INTEGER, FIELD(openib.cq_size), "8192",
     "Least size of the completion queue", 1, INT32_MAX, .local = true},
    {"btl_openib_if_include", PARAM_TEXT, FIELD(openib.if_include), "",
     "Ports to choose from, as device or device:port", .local = true},
    {"btl_openib_if_exclude", PARAM_TEXT, FIELD(openib.if_exclude), "",
     "Ports not to use, as device or device:port", .local = true},
    {"btl_openib_gid_index", PARAM_INTEGER, FIELD(openib.gid_index), "-1",
     "GID to use; -1 is the first that holds an IPv4 address, or else 0", -1, 255, .local = true},
    BOOLEAN("btl_openib_want_cuda_gdr", openib.device.direct_rdma, false,
            "GPUDirect: read and write device memory by RDMA"),
    BOOLEAN("btl_openib_cuda_async_send", openib.device.async_send, true,
            "Copy the fragments of a long message out of device memory asynchronously"),
    BOOLEAN("btl_openib_cuda_async_recv", openib.device.async_recv, true,
            "Copy the fragments of a long message into device memory asynchronously"),
    INTEGER("btl_openib_cuda_eager_limit", openib.device.eager_limit, 56, 0, 1 << 30,
            "With GPUDirect, the eager limit for device memory"),
    INTEGER("btl_openib_cuda_rdma_limit", openib.device.rdma_limit, 30000, 0, INT64_MAX,
            "With GPUDirect, the largest device message, with its header, that goes by RDMA"),
};

static enum hangar_status check_methods(const char *name, const char *list,
                                        struct hangar_error *error)
{
    while (*(list += strspn(list, ", ")) != '\0') {
        char method[PARAM_TEXT_BYTES];
        list += snprintf(method, sizeof(method), "%.*s", (int)strcspn(list, ", "), list);
        if (!params_selects("udcm,rdmacm", method)) {
            return hangar_error_set(error, HANGAR_ERR_INVALID,
                                    "%s names '%s'; the connection methods are udcm and rdmacm",
                                    name, method);
        }
    }
    return HANGAR_OK;
}

/* A limit that nobody set gives way to the last queue. */
static enum hangar_status fit_limit(const struct params *params, const char *name, int64_t *limit,
                                    struct hangar_error *error)
{
    const struct receive_queues *queues = &params->openib.queues;
    int64_t largest = queues->at[queues->count - 1].bytes;
    if (*limit <= largest) {
        return HANGAR_OK;
    }
    if (params_given(params, name) || largest < PARAM_HEADER_ALLOWANCE) {
        return hangar_error_set(
            error, HANGAR_ERR_INVALID,
            "the last entry of btl_openib_receive_queues has buffers of %" PRId64
            " bytes, and %s needs %" PRId64,
            largest, name, *limit);
    }
    *limit = largest;
    return HANGAR_OK;
}

static enum hangar_status check_free_list(const struct openib_params *openib,
                                          struct hangar_error *error)
{
    int64_t max = openib->limits.free_list.max;
    for (uint32_t i = 0; i < openib->queues.count; i++) {
        int64_t needed = (int64_t)openib->queues.at[i].count + openib->queues.at[i].reserve;
        if (max > 0 && max < needed) {
            return hangar_error_set(error, HANGAR_ERR_INVALID,
                                    "btl_openib_free_list_max is %" PRId64 ", below the %" PRId64
                                    " buffers of entry %u of btl_openib_receive_queues",
                                    max, needed, i + 1);
        }
    }
    return HANGAR_OK;
}

static enum hangar_status resolve_queues(struct params *params, struct hangar_error *error)
{
    struct openib_params *openib = &params->openib;
    struct btl_limits *limits = &openib->limits;
    if (!params_given(params, "btl_openib_receive_queues")) {
        snprintf(openib->receive_queues, sizeof(openib->receive_queues), DEFAULT_QUEUES("%zu"),
                 max_size((size_t)limits->eager_limit, (size_t)limits->max_send_size));
    }
    if (receive_queues_parse(openib->receive_queues, &openib->queues, error) != HANGAR_OK ||
        fit_limit(params, "btl_openib_eager_limit", &limits->eager_limit, error) != HANGAR_OK ||
        fit_limit(params, "btl_openib_max_send_size", &limits->max_send_size, error) != HANGAR_OK) {
        return HANGAR_ERR_INVALID;
    }
    params_resolve_limits(limits);
    return check_free_list(openib, error);
}

static enum hangar_status resolve(struct params *params, struct hangar_error *error)
{
    const struct openib_params *openib = &params->openib;
    if (!params_selects(params->btl, "openib")) {
        return HANGAR_OK;
    }
    if (openib->if_include[0] != '\0' && openib->if_exclude[0] != '\0') {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "set btl_openib_if_include or btl_openib_if_exclude, not both");
    }
    if (openib->device.direct_rdma && !params->rcache.leave_pinned) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "btl_openib_want_cuda_gdr needs mpi_leave_pinned");
    }
    if (check_methods("btl_openib_cpc_include", openib->cpc_include, error) != HANGAR_OK ||
        check_methods("btl_openib_cpc_exclude", openib->cpc_exclude, error) != HANGAR_OK) {
        return HANGAR_ERR_INVALID;
    }
    return resolve_queues(params, error);
}

const struct param_group params_openib = {table, ARRAY_LENGTH(table), resolve};
