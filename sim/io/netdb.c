/* Names. Only simulated hosts resolve, and no query leaves the process. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/thread.h"
#include "sim/net/host.h"

struct host_entry {
    struct hostent entry;
    struct in_addr address;
    char *addresses[2];
};

static struct sim_local host_entries = {.bytes = sizeof(struct host_entry)};

/* False unless the name is that of a host. The address is unspecified if it has none of a family.
 */
static bool resolve(const char *name, int family, struct in6_addr *address)
{
    size_t host = sim_host_named(name);
    if (strcmp(name, "localhost") == 0) {
        *address = family == AF_INET ? sim_address_from_ipv4(INADDR_LOOPBACK)
                   : sim_host_has_ipv6(sim_self->process->host) ? in6addr_loopback
                                                                : in6addr_any;
        return true;
    }
    *address = host != SIM_NO_HOST ? sim_host_address_in(host, family) : in6addr_any;
    return host != SIM_NO_HOST;
}

/* Writes a host's address for these hints in numbers. Returns any other name as it is, and NULL for
 * a host with no such address. */
static const char *in_numbers(const char *name, const struct addrinfo *hints,
                              char digits[INET6_ADDRSTRLEN])
{
    struct in6_addr address;
    if ((hints->ai_flags & AI_NUMERICHOST) != 0 || !resolve(name, hints->ai_family, &address)) {
        return name;
    }
    if (sim_address_is_any(address) && (hints->ai_flags & AI_V4MAPPED) != 0) {
        resolve(name, AF_INET, &address);
    }
    if (sim_address_is_any(address)) {
        return NULL;
    }
    return inet_ntop(hints->ai_family, &address.s6_addr32[hints->ai_family == AF_INET ? 3 : 0],
                     digits, INET6_ADDRSTRLEN);
}

/* libc builds the answer from the address in numbers, so that its freeaddrinfo() can free it. With
 * one family and one socket type there is one answer, which it need not probe routes to sort. */
static int look_up(const char *name, const char *service, struct addrinfo hints,
                   struct addrinfo **results)
{
    char digits[INET6_ADDRSTRLEN];
    const char *numbers = name != NULL ? in_numbers(name, &hints, digits) : NULL;
    bool lacks_family = hints.ai_family == AF_INET6 && !sim_host_has_ipv6(sim_self->process->host);
    if (numbers == NULL && (name != NULL || lacks_family)) {
        return EAI_ADDRFAMILY;
    }
    hints.ai_flags = (hints.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
    hints.ai_socktype = hints.ai_socktype != 0 ? hints.ai_socktype : SOCK_STREAM;
    int error = SIM_REAL(getaddrinfo)(numbers, service, &hints, results);
    if (error == 0 && numbers != name && (*results)->ai_canonname != NULL) {
        free((*results)->ai_canonname);
        (*results)->ai_canonname = sim_strdup(name);
    }
    return error;
}

SIM_EXPORT int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                           struct addrinfo **results)
{
    if (sim_self == NULL) {
        return SIM_REAL(getaddrinfo)(name, service, hints, results);
    }
    struct addrinfo wanted = hints != NULL ? *hints : (struct addrinfo){0};
    if (wanted.ai_family != AF_UNSPEC) {
        bool is_known = wanted.ai_family == AF_INET || wanted.ai_family == AF_INET6;
        return is_known ? look_up(name, service, wanted, results) : EAI_FAMILY;
    }
    wanted.ai_flags &= ~AI_V4MAPPED;
    wanted.ai_family = AF_INET;
    int ipv4_error = look_up(name, service, wanted, results);
    wanted.ai_family = AF_INET6;
    int ipv6_error =
        look_up(name, service, wanted, ipv4_error == 0 ? &(*results)->ai_next : results);
    return ipv6_error == 0 ? 0 : ipv4_error;
}

static struct in6_addr mapped(struct in_addr ipv4)
{
    return sim_address_from_ipv4(ntohl(ipv4.s_addr));
}

/* NULL for an address that has none. */
static const char *name_of(struct in6_addr address)
{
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
    const char *name = NULL;
    if (address->sa_family == AF_INET) {
        name = name_of(mapped(((const struct sockaddr_in *)address)->sin_addr));
    } else if (address->sa_family == AF_INET6) {
        name = name_of(((const struct sockaddr_in6 *)address)->sin6_addr);
    }
    if (name == NULL) {
        return (flags & NI_NAMEREQD) != 0 ? EAI_NONAME : 0;
    }
    return snprintf(host, host_bytes, "%s", name) < (int)host_bytes ? 0 : EAI_OVERFLOW;
}

static struct hostent *host_entry_for(struct in_addr address)
{
    const char *name = name_of(mapped(address));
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
    struct in6_addr known;
    struct in_addr address = {INADDR_ANY};
    if (resolve(name, AF_INET, &known)) {
        address.s_addr = htonl(sim_address_to_ipv4(known));
    } else {
        inet_aton(name, &address);
    }
    return host_entry_for(address);
}

SIM_EXPORT struct hostent *gethostbyaddr(const void *address, socklen_t bytes, int family)
{
    if (sim_self == NULL) {
        return SIM_REAL(gethostbyaddr)(address, bytes, family);
    }
    return host_entry_for(family == AF_INET ? *(const struct in_addr *)address
                                            : (struct in_addr){INADDR_ANY});
}
