#include "transports/openib/port.h"

#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>

enum {
    HOP_LIMIT = 64,
    GIDS_SEARCHED = 16
};

static uint32_t ipv4_of(const union ibv_gid *gid)
{
    static const uint8_t prefix[12] = {[10] = 0xff, [11] = 0xff};
    uint32_t address = 0;
    if (memcmp(gid->raw, prefix, sizeof(prefix)) == 0) {
        memcpy(&address, gid->raw + sizeof(prefix), sizeof(address));
    }
    return address;
}

uint32_t openib_port_ipv4(const struct openib_port *port)
{
    return ipv4_of(&port->gid);
}

static bool is_listed(const char *list, const char *device, uint8_t number)
{
    char port[IBV_SYSFS_NAME_MAX + 8];
    snprintf(port, sizeof(port), "%s:%u", device, number);
    return list[0] != '\0' && (params_selects(list, device) || params_selects(list, port));
}

static bool choose_gid(struct openib_port *port, int64_t wanted)
{
    port->gid_index = wanted >= 0 ? (uint8_t)wanted : 0;
    for (uint8_t index = 0; wanted < 0 && index < GIDS_SEARCHED; index++) {
        if (ibv_query_gid(port->device, port->number, index, &port->gid) == 0 &&
            ipv4_of(&port->gid) != 0) {
            port->gid_index = index;
            break;
        }
    }
    return ibv_query_gid(port->device, port->number, port->gid_index, &port->gid) == 0 &&
           (port->gid.global.subnet_prefix | port->gid.global.interface_id) != 0;
}

static bool choose_port(struct openib_port *port, const struct openib_params *params,
                        const char *include)
{
    const char *name = ibv_get_device_name(port->device->device);
    if (ibv_query_device(port->device, &port->limits) != 0) {
        return false;
    }
    for (port->number = 1; port->number <= port->limits.phys_port_cnt; port->number++) {
        if ((include[0] == '\0' || is_listed(include, name, port->number)) &&
            !is_listed(params->if_exclude, name, port->number) &&
            ibv_query_port(port->device, port->number, &port->attributes) == 0 &&
            port->attributes.state == IBV_PORT_ACTIVE && choose_gid(port, params->gid_index)) {
            return true;
        }
    }
    return false;
}

static bool open_own(struct openib_port *port, const struct openib_params *params,
                     const char *include)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    for (size_t i = 0; devices != NULL && devices[i] != NULL && port->device == NULL; i++) {
        port->device = ibv_open_device(devices[i]);
        if (port->device != NULL && !choose_port(port, params, include)) {
            ibv_close_device(port->device);
            port->device = NULL;
        }
    }
    if (devices != NULL) {
        ibv_free_device_list(devices);
    }
    return port->device != NULL;
}

static bool open_borrowed(struct openib_port *port, const struct openib_params *params,
                          const char *include)
{
    struct ibv_context **devices = rdma_get_devices(NULL);
    for (size_t i = 0; devices != NULL && devices[i] != NULL && port->device == NULL; i++) {
        port->device = devices[i];
        if (!choose_port(port, params, include)) {
            port->device = NULL;
        }
    }
    if (devices != NULL) {
        rdma_free_devices(devices);
    }
    return port->device != NULL;
}

/* A pasted command line names the reporter's adapter, which need not be here. */
static bool find_port(struct openib_port *port, const struct btl_context *context)
{
    const struct openib_params *params = &context->params->openib;
    bool (*open)(struct openib_port *, const struct openib_params *, const char *) =
        port->borrowed ? open_borrowed : open_own;
    if (open(port, params, params->if_include)) {
        return true;
    }
    if (params->if_include[0] == '\0' || !open(port, params, "")) {
        return false;
    }
    if (context->place.rank == 0) {
        fprintf(stderr, "hangar: btl_openib_if_include %s names no active port here; using %s:%u\n",
                params->if_include, ibv_get_device_name(port->device->device), port->number);
    }
    return true;
}

enum hangar_status openib_port_open(struct openib_port *port, const struct btl_context *context,
                                    bool for_rdmacm, struct hangar_error *error)
{
    const struct openib_params *params = &context->params->openib;
    *port = (struct openib_port){.borrowed = for_rdmacm};
    if (!find_port(port, context)) {
        bool narrowed = params->if_exclude[0] != '\0' || params->gid_index >= 0;
        return hangar_error_set(error, HANGAR_ERR_UNREACHABLE, "%s",
                                narrowed ? "no active RDMA port fits btl_openib_if_exclude and "
                                           "btl_openib_gid_index"
                                         : "this machine has no active RDMA port; use --on roce or "
                                           "--on sim");
    }
    port->pd = ibv_alloc_pd(port->device);
    if (port->pd == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot make a protection domain: %s",
                                strerror(errno));
    }
    return HANGAR_OK;
}

void openib_port_close(struct openib_port *port)
{
    if (port->pd != NULL) {
        ibv_dealloc_pd(port->pd);
    }
    if (port->device != NULL && !port->borrowed) {
        ibv_close_device(port->device);
    }
}

struct ibv_ah_attr openib_port_path(const struct openib_port *port, const uint8_t gid[16],
                                    uint16_t lid)
{
    struct ibv_ah_attr path = {.dlid = lid, .port_num = port->number};
    if (port->attributes.link_layer == IBV_LINK_LAYER_ETHERNET) {
        path.is_global = 1;
        path.grh.sgid_index = port->gid_index;
        path.grh.hop_limit = HOP_LIMIT;
        memcpy(path.grh.dgid.raw, gid, sizeof(path.grh.dgid.raw));
    }
    return path;
}
