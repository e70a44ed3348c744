#include "transports/tcp/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/world.h"

enum {
    LOWEST_DEFAULT_PORT = 1024,
    HIGHEST_PORT = 65535
};

/* Host bits in the network's address are ignored. */
static bool is_in_network(const char *cidr, struct in_addr address)
{
    char text[INET_ADDRSTRLEN];
    size_t length = strcspn(cidr, "/");
    snprintf(text, sizeof(text), "%.*s", (int)length, cidr);
    struct in_addr network;
    if (cidr[length] != '/' || inet_pton(AF_INET, text, &network) != 1) {
        return false;
    }
    unsigned long bits = strtoul(cidr + length + 1, NULL, 10);
    uint64_t differing = ntohl(network.s_addr ^ address.s_addr);
    return bits <= 32 && differing >> (32 - bits) == 0;
}

static bool is_listed(const char *list, const char *name, struct in_addr address)
{
    char items[PARAM_TEXT_BYTES];
    snprintf(items, sizeof(items), "%s", list);
    char *rest = NULL;
    for (char *item = strtok_r(items, ", ", &rest); item != NULL;
         item = strtok_r(NULL, ", ", &rest)) {
        if (strcmp(item, name) == 0 || is_in_network(item, address)) {
            return true;
        }
    }
    return false;
}

/* Only btl_tcp_if_include takes traffic off the world's default interface. */
static bool choose_address(const struct tcp_params *params, struct in_addr *chosen)
{
    const char *wanted = params->if_include[0] ? params->if_include : world_default_interface();
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0) {
        return false;
    }
    const struct ifaddrs *entry = interfaces;
    for (; entry != NULL; entry = entry->ifa_next) {
        if (entry->ifa_addr != NULL && entry->ifa_addr->sa_family == AF_INET &&
            (entry->ifa_flags & IFF_UP) != 0) {
            *chosen = ((const struct sockaddr_in *)entry->ifa_addr)->sin_addr;
            if (is_listed(wanted, entry->ifa_name, *chosen)) {
                break;
            }
        }
    }
    bool found = entry != NULL;
    freeifaddrs(interfaces);
    return found;
}

void tcp_configure_socket(int fd, const struct tcp_params *params)
{
    if (!params->use_nagle) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    if (params->sndbuf > 0) {
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){(int)params->sndbuf}, sizeof(int));
    }
    if (params->rcvbuf > 0) {
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){(int)params->rcvbuf}, sizeof(int));
    }
}

int tcp_socket(const struct tcp_params *params)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        tcp_configure_socket(fd, params);
    }
    return fd;
}

static bool bind_in_range(int fd, const struct tcp_params *params, uint32_t rank,
                          struct sockaddr_in *address)
{
    int64_t lowest = params->port_min_v4;
    int64_t count = params->port_range_v4;
    if (lowest <= LOWEST_DEFAULT_PORT && lowest + count >= HIGHEST_PORT) {
        return bind(fd, (struct sockaddr *)address, sizeof(*address)) == 0;
    }
    count = lowest + count > HIGHEST_PORT + 1 ? HIGHEST_PORT + 1 - lowest : count;
    for (int64_t i = 0; i < count; i++) {
        address->sin_port = htons((uint16_t)(lowest + (rank + i) % count));
        if (bind(fd, (struct sockaddr *)address, sizeof(*address)) == 0) {
            return true;
        }
    }
    return false;
}

int tcp_listen(const struct tcp_params *params, uint32_t rank, struct sockaddr_in *address,
               struct hangar_error *error)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET};
    if (!choose_address(params, &address->sin_addr)) {
        hangar_error_set(error, HANGAR_ERR_NOT_FOUND,
                         "tcp: no interface that is up, with an IPv4 address, matches '%s'",
                         params->if_include[0] ? params->if_include : world_default_interface());
        return -1;
    }
    int fd = tcp_socket(params);
    socklen_t address_bytes = sizeof(*address);
    if (fd < 0 || !bind_in_range(fd, params, rank, address) || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)address, &address_bytes) != 0) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM,
                         "tcp: cannot listen on any of %lld ports from %lld "
                         "(btl_tcp_port_range_v4, btl_tcp_port_min_v4): %s",
                         (long long)params->port_range_v4, (long long)params->port_min_v4,
                         strerror(errno));
        if (fd >= 0) {
            close(fd);
        }
        return -1;
    }
    return fd;
}
