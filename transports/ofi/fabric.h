/* libfabric, and this rank's one endpoint in it. The library takes long to load, so that happens
 * here and only for a job that uses it. */
#ifndef HANGAR_OFI_FABRIC_H
#define HANGAR_OFI_FABRIC_H

#include "engine/rcache/rcache.h"
#include "transports/ofi/interface.h"

/* After ours, since libfabric defines container_of() if nobody has. */
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

/* The functions that are not reached through an object. */
struct ofi_library {
    __typeof__(&fi_getinfo) getinfo;
    __typeof__(&fi_dupinfo) dupinfo;
    __typeof__(&fi_freeinfo) freeinfo;
    __typeof__(&fi_fabric) fabric;
    __typeof__(&fi_strerror) strerror;
};

struct ofi_fabric {
    struct ofi_library library;
    struct ofi_interface interface;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *cq;
    struct fid_ep *endpoint;
    int wait_fd;
    uint64_t address; /* The IPv4 address, then the port. */
    _Atomic(uint64_t) last_key;
};

/* `fabric` must be all zeroes. */
enum hangar_status ofi_fabric_open(struct ofi_fabric *fabric, const struct ofi_params *params,
                                   struct hangar_error *error);

/* Stops all traffic, so that buffers and registrations can go before the rest does. */
void ofi_fabric_stop(struct ofi_fabric *fabric);
void ofi_fabric_close(struct ofi_fabric *fabric);

struct sockaddr_in ofi_address_unpack(uint64_t address);

/* FI_ADDR_NOTAVAIL if the provider refuses it. */
fi_addr_t ofi_fabric_insert(struct ofi_fabric *fabric, struct sockaddr_in name);

struct rcache_driver ofi_fabric_pinning(struct ofi_fabric *fabric);

/* How a peer reaches `base`, which `entry` covers. */
struct btl_window ofi_fabric_window(const struct ofi_fabric *fabric,
                                    const struct rcache_entry *entry, const void *base);

#endif
