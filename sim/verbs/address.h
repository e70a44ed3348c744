/* GIDs and address handles. */
#ifndef HANGAR_SIM_VERBS_ADDRESS_H
#define HANGAR_SIM_VERBS_ADDRESS_H

#include "sim/verbs/device.h"
#include "sim/verbs/lane.h"

#define SIM_GID_TABLE_LENGTH 1024

enum {
    SIM_GID_LINK_LOCAL,
    SIM_GID_IPV4, /* The host's main address. */
    SIM_GID_COUNT,
};

struct sim_ah {
    struct ibv_ah verbs;
    struct sim_object object;
    struct ibv_global_route route;
    size_t host;
    struct sim_lane *lane; /* NULL until it is used. */
};

__be64 sim_host_guid(size_t host);
union ibv_gid sim_host_gid(size_t host, int index);

/* Finds the host that an address vector leads to. Returns 0 or an errno value. */
int sim_address_resolve(size_t from, const struct ibv_ah_attr *vector, size_t *host);

struct sim_lane *sim_ah_lane(struct sim_ah *ah);

/* The network header that precedes a datagram in its receive buffer. */
struct ibv_grh sim_address_header(size_t from, const struct ibv_global_route *route,
                                  uint32_t payload_bytes);

#endif
