#include "transports/ofi/fabric.h"

#include <dlfcn.h>
#include <errno.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/node.h"
#include "engine/base/verbose.h"

#define LIBRARY "libfabric.so.1"

/* What the user has not set otherwise. */
static const char *const settings[][2] = {
    {"IPATH_NO_BACKTRACE", "1"}, /* Or libraries that it loads catch SIGSEGV and SIGTERM. */
    {"HFI_NO_BACKTRACE", "1"},
    {"FI_MR_CACHE_MONITOR", "disabled"}, /* Ours is the only registration cache. */
    {"FI_SOCKETS_PE_WAITTIME", "0"},     /* Or its thread spins for 10 ms after each message. */
    {"FI_OFI_RXM_CM_PROGRESS_INTERVAL", "0"}, /* Or a connection takes 10 ms for each step. */
};

static enum hangar_status load_library(struct ofi_library *library, struct hangar_error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
        setenv(settings[i][0], settings[i][1], 0);
    }
    const char *cause = NULL;
    size_t loaded_before = gate_count_libraries();
    void *handle = world_load_library(LIBRARY, &cause);
    gate_hide_libraries_after(loaded_before);
    if (handle == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "ofi: cannot load libfabric: %s", cause);
    }
    *library = (struct ofi_library){dlsym(handle, "fi_getinfo"), dlsym(handle, "fi_dupinfo"),
                                    dlsym(handle, "fi_freeinfo"), dlsym(handle, "fi_fabric"),
                                    dlsym(handle, "fi_strerror")};
    if (library->getinfo == NULL || library->dupinfo == NULL || library->freeinfo == NULL ||
        library->fabric == NULL || library->strerror == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM,
                                "ofi: " LIBRARY " lacks functions that libfabric has");
    }
    return HANGAR_OK;
}

static bool place_endpoint(struct ofi_interface *interface, const char *wanted)
{
    if (!ofi_interface_choose(interface, wanted)) {
        return false;
    }
    if (wanted[0] != '\0' && strcmp(wanted, interface->name) != 0 && gate_place()->rank == 0) {
        fprintf(stderr,
                "hangar: ignoring %s in btl_ofi_interface: rank 0's host has no such "
                "interface with an IPv4 address\n",
                wanted);
    }
    return true;
}

/* Without its thread, the sockets provider has no descriptor for a wait to block on. */
static enum fi_progress choose_progress(const struct ofi_params *params, const char *provider)
{
    bool threaded = params->progress_mode == OFI_PROGRESS_AUTO || strcmp(provider, "sockets") == 0;
    return threaded ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL;
}

static void fill_hints(struct fi_info *hints, const struct ofi_params *params, const char *provider)
{
    hints->caps = FI_MSG | FI_RMA;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = FI_ORDER_SAS;
    hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->tx_attr->iov_limit = 3;
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->data_progress = choose_progress(params, provider);
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->fabric_attr->prov_name = memory_copy_text(provider);
}

static enum hangar_status find_provider(struct ofi_fabric *fabric, const struct ofi_params *params,
                                        struct hangar_error *error)
{
    const struct ofi_library *library = &fabric->library;
    const char *provider = ofi_params_provider(params);
    const char *address = fabric->interface.address;
    if (!place_endpoint(&fabric->interface, params->interface)) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "ofi: this host has no IPv4 address");
    }
    struct fi_info *hints = library->dupinfo(NULL);
    int result = -FI_ENOMEM;
    if (hints != NULL) {
        fill_hints(hints, params, provider);
        result = library->getinfo(FI_VERSION(1, 9), address, NULL, FI_SOURCE, hints, &fabric->info);
        library->freeinfo(hints);
    }
    return result == 0 ? HANGAR_OK
                       : hangar_error_set(error, HANGAR_ERR_SYSTEM,
                                          "ofi: libfabric offers no %s provider on %s: %s%s",
                                          provider, address, library->strerror(-result),
                                          getenv("FI_PROVIDER") != NULL ? "; see FI_PROVIDER" : "");
}

/* Each of these three returns 0 or a negated libfabric error. */
static int open_domain(struct ofi_fabric *fabric)
{
    struct fi_av_attr addresses = {.type = FI_AV_TABLE};
    struct fi_cq_attr cq = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    int result = fabric->library.fabric(fabric->info->fabric_attr, &fabric->fabric, NULL);
    result = result != 0 ? result : fi_domain(fabric->fabric, fabric->info, &fabric->domain, NULL);
    result =
        result != 0 ? result : fi_av_open(fabric->domain, &addresses, &fabric->addresses, NULL);
    result = result != 0 ? result : fi_cq_open(fabric->domain, &cq, &fabric->cq, NULL);
    return result != 0 ? result : fi_control(&fabric->cq->fid, FI_GETWAIT, &fabric->wait_fd);
}

static int open_endpoint(struct ofi_fabric *fabric)
{
    int result = fi_endpoint(fabric->domain, fabric->info, &fabric->endpoint, NULL);
    result = result != 0 ? result : fi_ep_bind(fabric->endpoint, &fabric->addresses->fid, 0);
    result = result != 0 ? result
                         : fi_ep_bind(fabric->endpoint, &fabric->cq->fid, FI_TRANSMIT | FI_RECV);
    return result != 0 ? result : fi_enable(fabric->endpoint);
}

static int learn_address(struct ofi_fabric *fabric)
{
    struct sockaddr_in name = {0};
    size_t bytes = sizeof(name);
    int result = fi_getname(&fabric->endpoint->fid, &name, &bytes);
    fabric->address = (uint64_t)name.sin_addr.s_addr << 16 | name.sin_port;
    return result;
}

enum hangar_status ofi_fabric_open(struct ofi_fabric *fabric, const struct ofi_params *params,
                                   struct hangar_error *error)
{
    if (load_library(&fabric->library, error) != HANGAR_OK ||
        find_provider(fabric, params, error) != HANGAR_OK) {
        return HANGAR_ERR_SYSTEM;
    }
    int result = open_domain(fabric);
    result = result != 0 ? result : open_endpoint(fabric);
    result = result != 0 ? result : learn_address(fabric);
    if (result != 0) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM,
                         "ofi: cannot open an endpoint of provider %s: %s",
                         fabric->info->fabric_attr->prov_name, fabric->library.strerror(-result));
        ofi_fabric_close(fabric);
        return HANGAR_ERR_SYSTEM;
    }
    verbose_log(VERBOSE_BTL, VERBOSE_CHOICES, "ofi uses provider %s on %s (%s)",
                fabric->info->fabric_attr->prov_name, fabric->interface.name,
                fabric->interface.address);
    return HANGAR_OK;
}

/* Every object starts with its fid. */
static void close_object(void *object)
{
    if (object != NULL) {
        fi_close(object);
    }
}

void ofi_fabric_stop(struct ofi_fabric *fabric)
{
    close_object(fabric->endpoint);
    fabric->endpoint = NULL;
}

void ofi_fabric_close(struct ofi_fabric *fabric)
{
    ofi_fabric_stop(fabric);
    close_object(fabric->cq);
    close_object(fabric->addresses);
    close_object(fabric->domain);
    close_object(fabric->fabric);
    fabric->library.freeinfo(fabric->info);
}

struct sockaddr_in ofi_address_unpack(uint64_t address)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = (uint16_t)address,
                                .sin_addr.s_addr = (uint32_t)(address >> 16)};
}

fi_addr_t ofi_fabric_insert(struct ofi_fabric *fabric, struct sockaddr_in name)
{
    fi_addr_t inserted = FI_ADDR_NOTAVAIL;
    bool done = fi_av_insert(fabric->addresses, &name, 1, &inserted, 0, NULL) == 1;
    return done ? inserted : FI_ADDR_NOTAVAIL;
}

static void *pin(void *owner, void *base, size_t bytes)
{
    struct ofi_fabric *fabric = owner;
    struct fid_mr *region = NULL;
    int result = fi_mr_reg(fabric->domain, base, bytes,
                           FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
                           ++fabric->last_key, 0, &region, NULL);
    errno = -result;
    return result == 0 ? region : NULL;
}

static void unpin(void *owner, void *region)
{
    (void)owner;
    close_object(region);
}

struct rcache_driver ofi_fabric_pinning(struct ofi_fabric *fabric)
{
    return (struct rcache_driver){pin, unpin, fabric};
}

struct btl_window ofi_fabric_window(const struct ofi_fabric *fabric,
                                    const struct rcache_entry *entry, const void *base)
{
    bool by_address = (fabric->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0;
    return (struct btl_window){(uintptr_t)base - (by_address ? 0 : entry->start),
                               fi_mr_key(entry->handle)};
}
