/* As much of UDP as it takes to ask for a route: programs connect a datagram socket to a peer, and
 * read from getsockname() which of their addresses leads there. Nothing can be sent or received. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/io/socket.h"
#include "sim/net/host.h"

struct udp_socket {
    struct sim_file file;
    struct sockaddr_in local, remote;
};

static struct udp_socket *udp_of(struct sim_file *file)
{
    return container_of(file, struct udp_socket, file);
}

static int choose_route(struct sim_file *file, const struct sockaddr *name, socklen_t bytes)
{
    struct sockaddr_in remote;
    if (bytes < sizeof remote || name->sa_family != AF_INET) {
        return bytes < sizeof remote ? -EINVAL : -EAFNOSUPPORT;
    }
    memcpy(&remote, name, sizeof remote);
    struct in6_addr source = sim_host_source_address(
        file->process->host, sim_address_from_ipv4(ntohl(remote.sin_addr.s_addr)));
    if (sim_address_is_any(source)) {
        return -ENETUNREACH;
    }
    udp_of(file)->remote = remote;
    udp_of(file)->local.sin_addr.s_addr = htonl(sim_address_to_ipv4(source));
    return 0;
}

static int name_end(struct sim_file *file, bool of_peer, struct sockaddr_storage *name)
{
    const struct sockaddr_in *end = of_peer ? &udp_of(file)->remote : &udp_of(file)->local;
    memcpy(name, end, sizeof *end);
    return end->sin_family == AF_INET ? (int)sizeof *end : -ENOTCONN;
}

static int refuse_bind(struct sim_file *file, const struct sockaddr *name, socklen_t bytes)
{
    (void)file, (void)name, (void)bytes;
    return -EOPNOTSUPP;
}

static int refuse_listen(struct sim_file *file, int backlog)
{
    (void)file, (void)backlog;
    return -EOPNOTSUPP;
}

static int refuse_accept(struct sim_file *file, struct sim_file **accepted)
{
    (void)file, (void)accepted;
    return -EOPNOTSUPP;
}

static int refuse_shutdown(struct sim_file *file, bool receiving, bool sending)
{
    (void)file, (void)receiving, (void)sending;
    return -EOPNOTSUPP;
}

static ssize_t refuse_write(struct sim_file *file, struct sim_buffer *from)
{
    (void)file, (void)from;
    return -EOPNOTSUPP;
}

static int poll_udp(struct sim_file *file)
{
    (void)file;
    return POLLOUT;
}

static void destroy_udp(struct sim_file *file)
{
    free(udp_of(file));
}

struct sim_file *sim_udp_socket_create(void)
{
    static const struct sim_socket_ops socket_ops = {.bind = refuse_bind,
                                                     .listen = refuse_listen,
                                                     .accept = refuse_accept,
                                                     .connect = choose_route,
                                                     .shutdown = refuse_shutdown,
                                                     .get_name = name_end};
    static const struct sim_file_ops ops = {
        .poll = poll_udp, .destroy = destroy_udp, .write = refuse_write, .socket = &socket_ops};
    struct udp_socket *udp = sim_alloc(sizeof *udp);
    sim_file_init(&udp->file, &ops);
    udp->local.sin_family = AF_INET;
    return &udp->file;
}
