/* TCP as a file: socket addresses and options in, readiness out. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/io/socket.h"
#include "sim/net/tcp.h"

/* Linux doubles what SO_SNDBUF and SO_RCVBUF ask for, within these bounds. */
#define MIN_SEND_BYTES 4608
#define MIN_RECEIVE_BYTES 2304
#define MAX_REQUESTED_BYTES (4096 * SIM_KIB)

/* Options that can be set and read back, but change nothing on a network that loses nothing. */
static const struct {
    int level, option;
} inert_options[] = {
    {IPPROTO_IPV6, IPV6_TCLASS},     {IPPROTO_TCP, TCP_CORK},    {IPPROTO_TCP, TCP_KEEPIDLE},
    {IPPROTO_TCP, TCP_KEEPINTVL},    {IPPROTO_TCP, TCP_KEEPCNT}, {IPPROTO_TCP, TCP_SYNCNT},
    {IPPROTO_TCP, TCP_USER_TIMEOUT}, {IPPROTO_IP, IP_TOS},       {SOL_SOCKET, SO_KEEPALIVE},
    {SOL_SOCKET, SO_PRIORITY},
};

struct tcp_socket {
    struct sim_file file;
    struct sim_tcp *tcp;
    int family;
    bool owes_connect_outcome;
    int inert_values[SIM_COUNT(inert_options)];
};

static struct tcp_socket *wrap(struct sim_tcp *tcp, int family);

static struct tcp_socket *socket_of(const struct sim_file *file)
{
    return container_of(file, struct tcp_socket, file);
}

static struct sim_tcp *tcp_of(const struct sim_file *file)
{
    return socket_of(file)->tcp;
}

static int parse_ipv4(const struct sockaddr *name, socklen_t bytes, struct sim_endpoint *endpoint)
{
    struct sockaddr_in ipv4;
    if (bytes < sizeof ipv4) {
        return -EINVAL;
    }
    memcpy(&ipv4, name, sizeof ipv4);
    endpoint->address = sim_address_from_ipv4(ntohl(ipv4.sin_addr.s_addr));
    endpoint->port = ntohs(ipv4.sin_port);
    bool is_blank = ipv4.sin_family == AF_UNSPEC && sim_address_is_any(endpoint->address);
    return ipv4.sin_family == AF_INET || is_blank ? 0 : -EAFNOSUPPORT;
}

static int parse_name(const struct sim_file *file, const struct sockaddr *name, socklen_t bytes,
                      struct sim_endpoint *endpoint)
{
    if (socket_of(file)->family == AF_INET) {
        return parse_ipv4(name, bytes, endpoint);
    }
    struct sockaddr_in6 ipv6;
    if (bytes < sizeof ipv6) {
        return -EINVAL;
    }
    memcpy(&ipv6, name, sizeof ipv6);
    *endpoint = (struct sim_endpoint){ipv6.sin6_addr, ntohs(ipv6.sin6_port)};
    return ipv6.sin6_family == AF_INET6 ? 0 : -EAFNOSUPPORT;
}

static bool refuses_family(const struct sim_tcp *tcp, struct sim_endpoint endpoint)
{
    return tcp->settings.is_ipv6_only && sim_address_is_ipv4(endpoint.address);
}

static int get_name(struct sim_file *file, bool of_peer, struct sockaddr_storage *name)
{
    const struct sim_tcp *tcp = tcp_of(file);
    if (of_peer && tcp->state != SIM_TCP_OPEN) {
        return -ENOTCONN;
    }
    struct sim_endpoint endpoint = of_peer ? tcp->remote : tcp->local;
    return sim_socket_name(socket_of(file)->family, endpoint.address, endpoint.port, name);
}

static int bind_socket(struct sim_file *file, const struct sockaddr *name, socklen_t bytes)
{
    struct sim_endpoint local;
    int error = parse_name(file, name, bytes, &local);
    if (error != 0) {
        return error;
    }
    return refuses_family(tcp_of(file), local) ? -EINVAL : sim_tcp_bind(tcp_of(file), local);
}

static int listen_on_socket(struct sim_file *file, int backlog)
{
    return sim_tcp_listen(tcp_of(file), (unsigned)backlog);
}

static int accept_from_socket(struct sim_file *file, struct sim_file **accepted)
{
    struct sim_tcp *tcp;
    int error = sim_tcp_accept(tcp_of(file), &tcp);
    if (error == 0) {
        struct tcp_socket *socket = wrap(tcp, socket_of(file)->family);
        memcpy(socket->inert_values, socket_of(file)->inert_values, sizeof socket->inert_values);
        *accepted = &socket->file;
    }
    return error;
}

static int connect_outcome(struct tcp_socket *socket)
{
    struct sim_tcp *tcp = socket->tcp;
    if (tcp->state == SIM_TCP_CONNECTING) {
        return -EALREADY;
    }
    socket->owes_connect_outcome = false;
    if (tcp->peer != NULL) {
        return 0;
    }
    tcp->state = SIM_TCP_UNCONNECTED; /* It may try again. */
    return tcp->error != 0 ? -sim_tcp_take_error(tcp) : -ECONNABORTED;
}

static int connect_socket(struct sim_file *file, const struct sockaddr *name, socklen_t bytes)
{
    struct tcp_socket *socket = socket_of(file);
    if (socket->owes_connect_outcome) {
        return connect_outcome(socket);
    }
    if (socket->tcp->state != SIM_TCP_UNCONNECTED) {
        return -EISCONN;
    }
    struct sim_endpoint remote;
    int error = parse_name(file, name, bytes, &remote);
    if (error == 0) {
        error = refuses_family(socket->tcp, remote) ? -ENETUNREACH
                                                    : sim_tcp_connect(socket->tcp, remote);
    }
    socket->owes_connect_outcome = error == 0;
    return error == 0 ? -EINPROGRESS : error;
}

static int shut_down(struct sim_file *file, bool receiving, bool sending)
{
    return sim_tcp_shutdown(tcp_of(file), receiving, sending);
}

static int *inert_value(struct sim_file *file, int level, int option)
{
    for (size_t i = 0; i < SIM_COUNT(inert_options); i++) {
        if (inert_options[i].level == level && inert_options[i].option == option) {
            return &socket_of(file)->inert_values[i];
        }
    }
    return NULL;
}

/* An option with its level, as one number to switch on. */
#define OPTION(level, option) ((int64_t)(level) << 32 | (uint32_t)(option))

/* Never negative, except to fail. */
static int option_value(const struct tcp_socket *socket, int level, int option)
{
    struct sim_tcp *tcp = socket->tcp;
    switch (OPTION(level, option)) {
    case OPTION(IPPROTO_TCP, TCP_NODELAY):
        return tcp->settings.has_no_delay;
    case OPTION(IPPROTO_TCP, TCP_QUICKACK):
        return !tcp->nagle.is_answering;
    case OPTION(IPPROTO_IPV6, IPV6_V6ONLY):
        return socket->family == AF_INET6 ? tcp->settings.is_ipv6_only : -ENOPROTOOPT;
    case OPTION(SOL_SOCKET, SO_ERROR):
        return sim_tcp_take_error(tcp);
    case OPTION(SOL_SOCKET, SO_SNDBUF):
        return (int)tcp->settings.send_bytes;
    case OPTION(SOL_SOCKET, SO_RCVBUF):
        return (int)tcp->settings.receive_bytes;
    case OPTION(SOL_SOCKET, SO_REUSEADDR):
        return tcp->settings.reuses_address;
    case OPTION(SOL_SOCKET, SO_ACCEPTCONN):
        return tcp->state == SIM_TCP_LISTENING;
    case OPTION(SOL_SOCKET, SO_DOMAIN):
        return socket->family;
    case OPTION(SOL_SOCKET, SO_PROTOCOL):
        return IPPROTO_TCP;
    default:
        return -ENOPROTOOPT;
    }
}

static int get_option(struct sim_file *file, int level, int option, void *value, socklen_t *bytes)
{
    const int *inert = inert_value(file, level, option);
    int number = inert != NULL ? *inert : option_value(socket_of(file), level, option);
    if (number < 0) {
        return number;
    }
    sim_socket_give(value, bytes, &number, sizeof number);
    return 0;
}

static size_t buffer_bytes(int requested, size_t least)
{
    return sim_max(2 * sim_min((unsigned)requested, MAX_REQUESTED_BYTES), least);
}

static int set_protocol_option(const struct tcp_socket *socket, int level, int option, bool is_on)
{
    switch (OPTION(level, option)) {
    case OPTION(IPPROTO_TCP, TCP_NODELAY):
        sim_tcp_set_no_delay(socket->tcp, is_on);
        return 0;
    case OPTION(IPPROTO_TCP, TCP_QUICKACK):
        if (is_on) {
            sim_tcp_acknowledge_now(socket->tcp);
        }
        socket->tcp->nagle.is_answering = !is_on;
        return 0;
    case OPTION(IPPROTO_IPV6, IPV6_V6ONLY):
        if (socket->family != AF_INET6 || socket->tcp->local.port != 0) {
            return socket->family != AF_INET6 ? -ENOPROTOOPT : -EINVAL;
        }
        socket->tcp->settings.is_ipv6_only = is_on;
        return 0;
    default:
        return -ENOPROTOOPT;
    }
}

static int set_option(struct sim_file *file, int level, int option, const void *value,
                      socklen_t bytes)
{
    struct sim_tcp_settings *settings = &tcp_of(file)->settings;
    int number = *(const int *)value;
    int *inert = inert_value(file, level, option);
    if (inert != NULL) {
        *inert = number;
        return 0;
    }
    switch (OPTION(level, option)) {
    case OPTION(SOL_SOCKET, SO_SNDBUF):
        settings->send_bytes = buffer_bytes(number, MIN_SEND_BYTES);
        settings->send_bytes_is_fixed = true;
        sim_file_notify(file, POLLOUT);
        return 0;
    case OPTION(SOL_SOCKET, SO_RCVBUF):
        settings->receive_bytes = buffer_bytes(number, MIN_RECEIVE_BYTES);
        settings->receive_bytes_is_fixed = true;
        return 0;
    case OPTION(SOL_SOCKET, SO_REUSEADDR):
        settings->reuses_address = number != 0;
        return 0;
    case OPTION(SOL_SOCKET, SO_LINGER):
        if (bytes < sizeof(struct linger)) {
            return -EINVAL;
        }
        settings->resets_on_close = number != 0 && ((const struct linger *)value)->l_linger == 0;
        return 0;
    default:
        return set_protocol_option(socket_of(file), level, option, number != 0);
    }
}

static int poll_socket(struct sim_file *file)
{
    return sim_tcp_poll(tcp_of(file));
}

static ssize_t read_socket(struct sim_file *file, struct sim_buffer *to, int flags)
{
    return sim_tcp_receive(tcp_of(file), to, (flags & MSG_PEEK) != 0);
}

static ssize_t write_socket(struct sim_file *file, struct sim_buffer *from)
{
    return sim_tcp_send(tcp_of(file), from);
}

static uint64_t write_cost_ns(struct sim_file *file, size_t bytes)
{
    return sim_tcp_send_cost_ns(tcp_of(file), bytes);
}

static uint64_t read_cost_ns(struct sim_file *file, size_t bytes)
{
    return sim_tcp_receive_cost_ns(tcp_of(file), bytes);
}

static size_t unread_bytes(struct sim_file *file)
{
    return tcp_of(file)->received.bytes;
}

static void describe_socket(const void *file, char *text, size_t capacity)
{
    const struct sim_tcp *tcp = tcp_of(file);
    if (tcp->state == SIM_TCP_LISTENING) {
        snprintf(text, capacity, "on port %u", tcp->local.port);
        return;
    }
    size_t host = sim_host_at(tcp->host, tcp->remote.address);
    snprintf(text, capacity, "%s %s port %u",
             tcp->state == SIM_TCP_CONNECTING ? "to" : "on a connection with",
             host == SIM_NO_HOST ? "an unknown host" : sim_host_name(host), tcp->remote.port);
}

static void destroy_socket(struct sim_file *file)
{
    sim_tcp_release(tcp_of(file));
    free(socket_of(file));
}

static const struct sim_socket_ops tcp_socket_ops = {
    .bind = bind_socket,
    .listen = listen_on_socket,
    .accept = accept_from_socket,
    .connect = connect_socket,
    .shutdown = shut_down,
    .get_name = get_name,
    .get_option = get_option,
    .set_option = set_option,
};

static const struct sim_file_ops tcp_file_ops = {
    .poll = poll_socket,
    .destroy = destroy_socket,
    .read = read_socket,
    .write = write_socket,
    .unread_bytes = unread_bytes,
    .describe = describe_socket,
    .socket = &tcp_socket_ops,
    .write_cost_ns = write_cost_ns,
    .read_cost_ns = read_cost_ns,
};

static void on_change(void *file, int poll_events)
{
    sim_file_notify(file, poll_events);
}

static struct tcp_socket *wrap(struct sim_tcp *tcp, int family)
{
    struct tcp_socket *socket = sim_alloc(sizeof *socket);
    sim_file_init(&socket->file, &tcp_file_ops);
    socket->tcp = tcp;
    socket->family = family;
    tcp->changed = on_change;
    tcp->owner = &socket->file;
    return socket;
}

struct sim_file *sim_tcp_socket_create(int family)
{
    struct sim_tcp *tcp = sim_tcp_create(sim_self->process->host);
    tcp->local.address = family == AF_INET ? sim_address_from_ipv4(INADDR_ANY) : in6addr_any;
    return &wrap(tcp, family)->file;
}
