/* The one RDMA port that a rank uses. */
#ifndef HANGAR_OPENIB_PORT_H
#define HANGAR_OPENIB_PORT_H

#include <infiniband/verbs.h>

#include "engine/btl/btl.h"

struct openib_port {
    struct ibv_context *device;
    bool borrowed; /* From librdmacm, whose queue pairs need its own context. */
    struct ibv_pd *pd;
    uint8_t number, gid_index;
    union ibv_gid gid;
    struct ibv_device_attr limits;
    struct ibv_port_attr attributes;
};

/* The first active port that the parameters allow. */
enum hangar_status openib_port_open(struct openib_port *port, const struct btl_context *context,
                                    bool for_rdmacm, struct hangar_error *error);
void openib_port_close(struct openib_port *port);

/* The address of the port's GID, in network byte order, or 0 if it holds none. */
uint32_t openib_port_ipv4(const struct openib_port *port);

struct ibv_ah_attr openib_port_path(const struct openib_port *port, const uint8_t gid[16],
                                    uint16_t lid);

#endif
