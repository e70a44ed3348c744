/* What a process can learn of its host's interfaces. */
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "sim/core/base.h"
#include "sim/io/socket.h"
#include "sim/net/host.h"
#include "sim/net/platform.h"

#define MBPS_PER_BYTE_PER_NS 8000

/* One block holds the whole list, which is what libc's freeifaddrs() expects. */
struct interface_entry {
    struct ifaddrs entry;
    struct sockaddr_in6 address, netmask;
};

static void fill_entry(struct interface_entry *filled, const struct sim_interface *interface)
{
    int family = sim_address_is_ipv4(interface->address) ? AF_INET : AF_INET6;
    struct spec_subnet subnet = {interface->address, interface->prefix_bits};
    sim_socket_name(family, interface->address, 0, &filled->address);
    sim_socket_name(family, spec_subnet_mask(&subnet), 0, &filled->netmask);
    filled->entry = (struct ifaddrs){
        .ifa_name = (char *)interface->name,
        .ifa_flags = IFF_UP | IFF_RUNNING | (interface->is_loopback ? IFF_LOOPBACK : 0),
        .ifa_addr = (struct sockaddr *)&filled->address,
        .ifa_netmask = (struct sockaddr *)&filled->netmask,
    };
}

SIM_EXPORT int getifaddrs(struct ifaddrs **list)
{
    if (sim_self == NULL) {
        return SIM_REAL(getifaddrs)(list);
    }
    struct sim_interface interfaces[SIM_MAX_INTERFACES];
    size_t count = sim_host_interfaces(sim_self->process->host, interfaces);
    struct interface_entry *entries = sim_alloc(count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        fill_entry(&entries[i], &interfaces[i]);
        entries[i].entry.ifa_next = i + 1 < count ? &entries[i + 1].entry : NULL;
    }
    *list = &entries->entry;
    return 0;
}

static bool find_interface(const char *name, struct sim_interface *found)
{
    struct sim_interface interfaces[SIM_MAX_INTERFACES];
    size_t count = sim_host_interfaces(sim_self->process->host, interfaces);
    for (size_t i = 0; i < count; i++) {
        if (strncmp(interfaces[i].name, name, IFNAMSIZ) == 0) {
            *found = interfaces[i];
            return true;
        }
    }
    return false;
}

SIM_EXPORT unsigned if_nametoindex(const char *name)
{
    if (sim_self == NULL) {
        return SIM_REAL(if_nametoindex)(name);
    }
    struct sim_interface interface;
    if (!find_interface(name, &interface)) {
        errno = ENODEV;
        return 0;
    }
    return interface.index;
}

/* Only ETHTOOL_GSET, for the speed. */
int sim_interface_query(unsigned long request, void *argument)
{
    if (request != SIOCETHTOOL) {
        return -ENOTTY;
    }
    const struct ifreq *query = argument;
    struct sim_interface interface;
    if (!find_interface(query->ifr_name, &interface)) {
        return -ENODEV;
    }
    struct ethtool_cmd *command = (struct ethtool_cmd *)query->ifr_data;
    double bytes_per_ns = interface.network != SPEC_NO_NETWORK
                              ? sim_platform_link_bytes_per_ns(interface.network)
                              : 0;
    if (command->cmd != ETHTOOL_GSET || bytes_per_ns == 0) {
        return -EOPNOTSUPP;
    }
    *command = (struct ethtool_cmd){.cmd = ETHTOOL_GSET, .duplex = DUPLEX_FULL};
    ethtool_cmd_speed_set(command,
                          (uint32_t)sim_max(1, (uint64_t)(bytes_per_ns * MBPS_PER_BYTE_PER_NS)));
    return 0;
}
