#include "engine/base/params/tcp.h"

#include "engine/base/params/group.h"

static const struct param table[] = {
    SEND_LIMITS("btl_tcp", tcp.limits, 65536, 65536, 131072),
    RDMA_LIMITS("btl_tcp", tcp.limits, 131072, 2147482624, 0),
    RANKING("btl_tcp", tcp.limits, 100, 100, 100, 11),
    FREE_LIST("btl_tcp", tcp.limits.free_list, 8, -1, 32),
    {"btl_tcp_if_include", PARAM_TEXT, FIELD(tcp.if_include), "",
     "Interfaces to use, by name or CIDR; by default loopback, or eth0 in sim", .local = true},
    {"btl_tcp_if_exclude", PARAM_TEXT, FIELD(tcp.if_exclude), "",
     "Interfaces not to use, by name or CIDR", .local = true},
    {"btl_tcp_port_min_v4", PARAM_INTEGER, FIELD(tcp.port_min_v4), "1024",
     "Lowest port to listen on", 1, 65535, .local = true},
    {"btl_tcp_port_range_v4", PARAM_INTEGER, FIELD(tcp.port_range_v4), "64511",
     "Number of ports to choose from", 1, 65535, .local = true},
    INTEGER("btl_tcp_sndbuf", tcp.sndbuf, 0, 0, INT32_MAX, "SO_SNDBUF; 0 leaves it to the kernel"),
    INTEGER("btl_tcp_rcvbuf", tcp.rcvbuf, 0, 0, INT32_MAX, "SO_RCVBUF; 0 leaves it to the kernel"),
    INTEGER("btl_tcp_endpoint_cache", tcp.endpoint_cache, 30720, 0, 1 << 24,
            "Bytes to read ahead on a connection"),
    BOOLEAN("btl_tcp_use_nagle", tcp.use_nagle, false, "Leave TCP_NODELAY off"),
};

static enum hangar_status resolve(struct params *params, struct hangar_error *error)
{
    if (params->tcp.if_include[0] != '\0' && params->tcp.if_exclude[0] != '\0') {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "set btl_tcp_if_include or btl_tcp_if_exclude, not both");
    }
    params_resolve_limits(&params->tcp.limits);
    return HANGAR_OK;
}

const struct param_group params_tcp = {table, ARRAY_LENGTH(table), resolve};
