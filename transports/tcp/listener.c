#include "transports/tcp/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum {
    LOWEST_DEFAULT_PORT = 1024,
    HIGHEST_PORT = 65535
};

struct socket_name {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    };
    socklen_t bytes;
};

static struct socket_name name_of(const struct tcp_address *address, int64_t port)
{
    const struct in6_addr *ip = &address->subnet.address;
    if (tcp_address_family(address) == TCP_IPV6) {
        return (struct socket_name){.ipv6 = {AF_INET6, htons((uint16_t)port), .sin6_addr = *ip},
                                    .bytes = sizeof(struct sockaddr_in6)};
    }
    return (struct socket_name){
        .ipv4 = {AF_INET, htons((uint16_t)port), .sin_addr = {ip->s6_addr32[3]}},
        .bytes = sizeof(struct sockaddr_in)};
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

static int open_socket(const struct tcp_params *params, const struct tcp_address *address)
{
    int family = tcp_address_family(address) == TCP_IPV4 ? AF_INET : AF_INET6;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        tcp_configure_socket(fd, params);
    }
    return fd;
}

int tcp_connect(const struct tcp_params *params, const struct tcp_address *address, int *error)
{
    int fd = open_socket(params, address);
    struct socket_name name = name_of(address, address->port);
    bool refused = fd >= 0 && connect(fd, &name.any, name.bytes) != 0 && errno != EINPROGRESS &&
                   errno != EINTR;
    *error = refused ? errno : 0;
    return fd;
}

static bool bind_to(int fd, const struct tcp_address *address, int64_t port)
{
    struct socket_name name = name_of(address, port);
    return bind(fd, &name.any, name.bytes) == 0;
}

static bool is_unrestricted(struct tcp_port_range range)
{
    return range.lowest <= LOWEST_DEFAULT_PORT && range.lowest + range.count >= HIGHEST_PORT;
}

static int64_t highest_of(struct tcp_port_range range)
{
    return range.lowest + range.count > HIGHEST_PORT ? HIGHEST_PORT
                                                     : range.lowest + range.count - 1;
}

/* Each rank starts at a port of its own, so that a host's ranks seldom try the same one. */
static bool bind_in_range(int fd, const struct tcp_address *address, struct tcp_port_range range,
                          uint32_t rank)
{
    if (is_unrestricted(range)) {
        return bind_to(fd, address, 0);
    }
    int64_t count = highest_of(range) - range.lowest + 1;
    for (int64_t i = 0; i < count; i++) {
        if (bind_to(fd, address, range.lowest + (rank + i) % count)) {
            return true;
        }
    }
    return false;
}

static void explain_failure(const char *name, const struct tcp_address *address,
                            struct tcp_port_range range, struct hangar_error *error)
{
    int failure = errno;
    struct tcp_address_text text = tcp_address_format(address);
    if (is_unrestricted(range)) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "tcp: cannot listen on %s (%s): %s", name,
                         text.text,
                         failure == EADDRINUSE
                             ? "this host has no port left; use fewer ranks a host, or interfaces"
                             : strerror(failure));
        return;
    }
    int version = tcp_address_family(address) == TCP_IPV4 ? 4 : 6;
    hangar_error_set(
        error, HANGAR_ERR_SYSTEM,
        "tcp: cannot listen on %s (%s) at any port from %lld to %lld: %s; each rank of "
        "a host needs one, so see btl_tcp_port_min_v%d and btl_tcp_port_range_v%d",
        name, text.text, (long long)range.lowest, (long long)highest_of(range), strerror(failure),
        version, version);
}

int tcp_listen(const struct tcp_params *params, uint32_t rank, const char *name,
               struct tcp_address *address, struct hangar_error *error)
{
    bool is_ipv4 = tcp_address_family(address) == TCP_IPV4;
    struct tcp_port_range range = is_ipv4 ? params->ports_v4 : params->ports_v6;
    struct socket_name bound = name_of(address, 0);
    int fd = open_socket(params, address);
    if (fd < 0 || !bind_in_range(fd, address, range, rank) || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &bound.any, &bound.bytes) != 0) {
        explain_failure(name, address, range, error);
        if (fd >= 0) {
            close(fd);
        }
        return -1;
    }
    address->port = ntohs(is_ipv4 ? bound.ipv4.sin_port : bound.ipv6.sin6_port);
    return fd;
}

void tcp_call_as_stranger(int listener)
{
    static const char nonsense[256] = "GET / HTTP/1.0\r\n\r\n";
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof(address);
    int fd = getsockname(listener, (struct sockaddr *)&address, &length) == 0
                 ? socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)
                 : -1;
    if (fd >= 0) {
        if (connect(fd, (struct sockaddr *)&address, length) == 0) {
            send(fd, nonsense, sizeof(nonsense), MSG_NOSIGNAL);
        }
        close(fd);
    }
}
