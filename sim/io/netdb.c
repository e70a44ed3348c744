/* Names and interfaces. Only simulated hosts resolve, and no query leaves the process. */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/thread.h"
#include "sim/net/host.h"

/* One block holds the whole list, which is what libc's freeifaddrs() expects. */
struct interface_entry {
    struct ifaddrs entry;
    struct sockaddr_in address, netmask;
};

struct host_entry {
    struct hostent entry;
    struct in_addr address;
    char *addresses[2];
};

static struct sim_local host_entries = {.bytes = sizeof(struct host_entry)};

static struct sockaddr_in socket_address(uint32_t ipv4)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(ipv4)};
}

static bool resolve(const char *name, struct in_addr *address)
{
    size_t host = sim_host_named(name);
    if (strcmp(name, "localhost") == 0) {
        address->s_addr = htonl(INADDR_LOOPBACK);
    } else if (host != SIM_NO_HOST) {
        address->s_addr = htonl(sim_address_to_ipv4(sim_host_address(host)));
    } else {
        return inet_aton(name, address) != 0;
    }
    return true;
}

/* libc builds the answer from the address in numbers, so that its freeaddrinfo() can free it. */
SIM_EXPORT int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                           struct addrinfo **results)
{
    if (sim_self == NULL) {
        return SIM_REAL(getaddrinfo)(name, service, hints, results);
    }
    struct addrinfo numeric = hints != NULL ? *hints : (struct addrinfo){0};
    if (numeric.ai_family != AF_UNSPEC && numeric.ai_family != AF_INET) {
        return EAI_ADDRFAMILY;
    }
    char digits[INET_ADDRSTRLEN];
    struct in_addr address;
    bool is_known = name != NULL && (numeric.ai_flags & AI_NUMERICHOST) == 0 &&
                    resolve(name, &address) && inet_ntop(AF_INET, &address, digits, sizeof digits);
    numeric.ai_family = AF_INET;
    numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
    /* With one socket type there is one answer, which libc need not probe routes to sort. */
    numeric.ai_socktype = numeric.ai_socktype != 0 ? numeric.ai_socktype : SOCK_STREAM;
    int error = SIM_REAL(getaddrinfo)(is_known ? digits : name, service, &numeric, results);
    if (error == 0 && is_known && (*results)->ai_canonname != NULL) {
        free((*results)->ai_canonname);
        (*results)->ai_canonname = sim_strdup(name);
    }
    return error;
}

/* NULL for an address that has none. */
static const char *name_of(struct in_addr ipv4)
{
    struct in6_addr address = sim_address_from_ipv4(ntohl(ipv4.s_addr));
    size_t host = sim_host_at(sim_self->process->host, address);
    if (host == SIM_NO_HOST) {
        return NULL;
    }
    return sim_address_is_loopback(address) ? "localhost" : sim_host_name(host);
}

SIM_EXPORT int getnameinfo(const struct sockaddr *address, socklen_t address_bytes, char *host,
                           socklen_t host_bytes, char *service, socklen_t service_bytes, int flags)
{
    int real_flags = sim_self == NULL ? flags : (flags | NI_NUMERICHOST) & ~NI_NAMEREQD;
    int error = SIM_REAL(getnameinfo)(address, address_bytes, host, host_bytes, service,
                                      service_bytes, real_flags);
    if (sim_self == NULL || error != 0 || host == NULL || (flags & NI_NUMERICHOST) != 0) {
        return error;
    }
    const char *name = address->sa_family == AF_INET
                           ? name_of(((const struct sockaddr_in *)address)->sin_addr)
                           : NULL;
    if (name == NULL) {
        return (flags & NI_NAMEREQD) != 0 ? EAI_NONAME : 0;
    }
    return snprintf(host, host_bytes, "%s", name) < (int)host_bytes ? 0 : EAI_OVERFLOW;
}

static struct hostent *host_entry_for(struct in_addr address)
{
    const char *name = name_of(address);
    if (name == NULL) {
        h_errno = HOST_NOT_FOUND;
        return NULL;
    }
    struct host_entry *found = sim_local(sim_self->process, &host_entries);
    found->address = address;
    found->addresses[0] = (char *)&found->address;
    found->entry = (struct hostent){.h_name = (char *)name,
                                    .h_aliases = &found->addresses[1],
                                    .h_addrtype = AF_INET,
                                    .h_length = sizeof address,
                                    .h_addr_list = found->addresses};
    return &found->entry;
}

SIM_EXPORT struct hostent *gethostbyname(const char *name)
{
    if (sim_self == NULL) {
        return SIM_REAL(gethostbyname)(name);
    }
    struct in_addr address;
    return host_entry_for(resolve(name, &address) ? address : (struct in_addr){INADDR_ANY});
}

SIM_EXPORT struct hostent *gethostbyaddr(const void *address, socklen_t bytes, int family)
{
    if (sim_self == NULL) {
        return SIM_REAL(gethostbyaddr)(address, bytes, family);
    }
    return host_entry_for(family == AF_INET ? *(const struct in_addr *)address
                                            : (struct in_addr){INADDR_ANY});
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
        entries[i].address = socket_address(sim_address_to_ipv4(interfaces[i].address));
        entries[i].netmask = socket_address(~(UINT32_MAX >> interfaces[i].prefix_bits));
        entries[i].entry = (struct ifaddrs){
            .ifa_next = i + 1 < count ? &entries[i + 1].entry : NULL,
            .ifa_name = (char *)interfaces[i].name,
            .ifa_flags = IFF_UP | IFF_RUNNING | (interfaces[i].is_loopback ? IFF_LOOPBACK : 0),
            .ifa_addr = (struct sockaddr *)&entries[i].address,
            .ifa_netmask = (struct sockaddr *)&entries[i].netmask,
        };
    }
    *list = &entries->entry;
    return 0;
}

SIM_EXPORT unsigned if_nametoindex(const char *name)
{
    if (sim_self == NULL) {
        return SIM_REAL(if_nametoindex)(name);
    }
    struct sim_interface interfaces[SIM_MAX_INTERFACES];
    size_t count = sim_host_interfaces(sim_self->process->host, interfaces);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(interfaces[i].name, name) == 0) {
            return (unsigned)i + 1;
        }
    }
    errno = ENODEV;
    return 0;
}
