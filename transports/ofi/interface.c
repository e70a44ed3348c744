#include "transports/ofi/interface.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/world.h"

static in_addr_t ipv4_of(const struct sockaddr *address)
{
    bool is_ipv4 = address != NULL && address->sa_family == AF_INET;
    return is_ipv4 ? ((const struct sockaddr_in *)address)->sin_addr.s_addr : INADDR_ANY;
}

static in_addr_t usual_address(void)
{
    if (strcmp(world_default_interface(), "lo") == 0) {
        return htonl(INADDR_LOOPBACK);
    }
    char host[HOST_NAME_MAX + 1] = "";
    struct addrinfo *found = NULL;
    if (gethostname(host, sizeof(host) - 1) != 0 ||
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0) {
        return INADDR_ANY;
    }
    in_addr_t address = ipv4_of(found->ai_addr);
    freeaddrinfo(found);
    return address;
}

static const struct ifaddrs *find(const struct ifaddrs *all, const char *name, in_addr_t address)
{
    for (; all != NULL; all = all->ifa_next) {
        in_addr_t own = ipv4_of(all->ifa_addr);
        if (own != INADDR_ANY && (own == address || strcmp(all->ifa_name, name) == 0)) {
            break;
        }
    }
    return all;
}

bool ofi_interface_choose(struct ofi_interface *interface, const char *wanted)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0) {
        return false;
    }
    const struct ifaddrs *chosen = find(all, wanted, INADDR_ANY);
    chosen = chosen != NULL ? chosen : find(all, "", usual_address());
    if (chosen != NULL) {
        in_addr_t address = ipv4_of(chosen->ifa_addr);
        snprintf(interface->name, sizeof(interface->name), "%s", chosen->ifa_name);
        inet_ntop(AF_INET, &address, interface->address, sizeof(interface->address));
    }
    freeifaddrs(all);
    return chosen != NULL;
}
