#include "engine/base/params/vader.h"

#include "engine/base/params/group.h"

static const struct param table[] = {
    SEND_LIMITS("btl_vader", vader.limits, 4096, 32768, 32768),
    RDMA_LIMITS("btl_vader", vader.limits, 4096, 4096, 2147483647),
    RANKING("btl_vader", vader.limits, 65536, 1, 40000, 15),
    FREE_LIST("btl_vader", vader.limits.free_list, 8, 512, 64),
    INTEGER("btl_vader_fifo_size", vader.fifo_size, 4096, 1, 1 << 20,
            "Messages that can wait for one rank; rounded up to a power of two"),
    INTEGER("btl_vader_segment_size", vader.segment_size, 4194304, 0, INT64_MAX,
            "Bytes of shared buffers that one rank may have waiting at another"),
    ENUMERATION("btl_vader_single_copy_mechanism", vader.mechanism, "cma",
                "xpmem,cma,knem,none,emulated",
                "How get and put cross processes; xpmem and knem mean cma, emulated means none"),
};

static enum hangar_status resolve(struct params *params, struct hangar_error *error)
{
    (void)error;
    int64_t fifo_size = 1;
    while (fifo_size < params->vader.fifo_size) {
        fifo_size *= 2;
    }
    params->vader.fifo_size = fifo_size;
    params_resolve_limits(&params->vader.limits);
    return HANGAR_OK;
}

const struct param_group params_vader = {table, ARRAY_LENGTH(table), resolve};
