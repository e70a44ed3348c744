/* Every MCA parameter, with its default and meaning. */
#include "engine/base/params.h"

#include "engine/base/memory.h"

#define FIELD(member) offsetof(struct params, member)
#define INTEGER(name, member, value, least, most, meaning) \
    { \
        name, PARAM_INTEGER, FIELD(member), #value, meaning, least, most, NULL, false \
    }
#define BOOLEAN(name, member, value, meaning) \
    { \
        name, PARAM_BOOLEAN, FIELD(member), #value, meaning, 0, 0, NULL, false \
    }

#define FREE_LIST(prefix, member, initial_items, max_items, step) \
    INTEGER(prefix "_free_list_num", member.initial, initial_items, 0, 1 << 20, \
            "Items that each free list starts with"), \
        INTEGER(prefix "_free_list_max", member.max, max_items, -1, INT32_MAX, \
                "Most items in each free list; -1 or 0 is unlimited"), \
        INTEGER(prefix "_free_list_inc", member.increment, step, 1, 1 << 20, \
                "Items by which a free list grows")

#define SEND_LIMITS(prefix, member, eager, rndv_eager, max_send) \
    INTEGER(prefix "_eager_limit", member.eager_limit, eager, PARAM_HEADER_ALLOWANCE, 1 << 30, \
            "Largest message, with a 56-byte header, that is sent without waiting for a receive"), \
        INTEGER(prefix "_rndv_eager_limit", member.rndv_eager_limit, rndv_eager, 0, 1 << 30, \
                "Most data that goes with a rendezvous header"), \
        INTEGER(prefix "_max_send_size", member.max_send_size, max_send, PARAM_HEADER_ALLOWANCE, \
                1 << 30, "Largest fragment of a long message, with its header")

#define RDMA_LIMITS(prefix, member, send_length, frag_size, min_size) \
    INTEGER(prefix "_rdma_pipeline_send_length", member.rdma_pipeline_send_length, send_length, 0, \
            UINT32_MAX, "Bytes at the end of a pipelined message that go by copy"), \
        INTEGER(prefix "_rdma_pipeline_frag_size", member.rdma_pipeline_frag_size, frag_size, 1, \
                UINT32_MAX, "Most bytes in one RDMA operation of the pipeline"), \
        INTEGER(prefix "_min_rdma_pipeline_size", member.min_rdma_pipeline_size, min_size, 0, \
                INT64_MAX, "Longer messages may use the RDMA pipeline")

#define RANKING(prefix, member, exclusive, latency, bandwidth, capabilities) \
    INTEGER(prefix "_exclusivity", member.exclusivity, exclusive, 0, INT32_MAX, \
            "Of the transports that reach a peer, the highest is used"), \
        INTEGER(prefix "_latency", member.latency_us, latency, 0, INT32_MAX, \
                "Microseconds; among equals, the lowest carries first fragments"), \
        INTEGER(prefix "_bandwidth", member.bandwidth_mbps, bandwidth, 0, INT32_MAX, \
                "Mbit/s; among equals, its share of long messages"), \
        INTEGER(prefix "_flags", member.flags, capabilities, 1, INT32_MAX, \
                "Capabilities to use: send 1, put 2, get 4, in-place send 8")

static const struct param table[] = {
    {"pml", PARAM_COMPONENTS, FIELD(pml), "", "Point-to-point layer", .components = "ob1"},
    {"btl", PARAM_COMPONENTS, FIELD(btl), "self,tcp", "Transports to use, or with ^ to leave out",
     .components = "self,tcp"},
    INTEGER("mpi_add_procs_cutoff", add_procs_cutoff, 0, 0, UINT32_MAX,
            "A job with fewer ranks sets up every peer in MPI_Init; others on first use"),
    BOOLEAN("mpi_preconnect_all", preconnect_all, false, "Connect to every peer in MPI_Init"),
    BOOLEAN("mpi_yield_when_idle", yield_when_idle, false, "Block at once instead of spinning"),
    BOOLEAN("pmix_base_async_modex", async_modex, false,
            "Do not wait in MPI_Init for the exchange of addresses"),
    BOOLEAN("pmix_base_collect_data", collect_data, true,
            "With an asynchronous exchange, still run its fence, in the background"),

    FREE_LIST("pml_ob1", ob1.free_list, 4, -1, 64),
    INTEGER("pml_ob1_send_pipeline_depth", ob1.send_pipeline_depth, 3, 1, INT32_MAX,
            "Fragments in flight for one send"),
    INTEGER("pml_ob1_recv_pipeline_depth", ob1.recv_pipeline_depth, 4, 1, INT32_MAX,
            "PUT requests in flight for one receive"),
    INTEGER("pml_ob1_unexpected_limit", ob1.unexpected_limit, 128, 0, 1 << 20,
            "An unexpected message up to this size is kept inside its receive fragment"),

    SEND_LIMITS("btl_self", self, 1024, 131072, 16384),
    RDMA_LIMITS("btl_self", self, 2147483647, 2147483647, 0),
    RANKING("btl_self", self, 65536, 0, 100, 15),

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

const struct param *param_at(size_t index)
{
    return index < ARRAY_LENGTH(table) ? &table[index] : NULL;
}
