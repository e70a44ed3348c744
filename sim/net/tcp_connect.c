/* Opening a connection. A SYN that finds a listener with room joins its queue and is answered.
 * With no listener it is refused. At a firewall or a full queue it is dropped, and sent again after
 * 1, 2, 4 seconds and so on, until the attempt times out. */
#include "sim/net/tcp_internal.h"

#include <errno.h>
#include <poll.h>

#include "sim/core/base.h"

#define MAX_CONNECT_ATTEMPTS 7
#define NEIGHBOUR_TIMEOUT_NS (3 * SIM_SECOND)

static void on_syn(struct sim_transfer *transfer);

static void on_connect_timer(struct sim_timer *timer)
{
    struct sim_tcp *tcp = container_of(timer, struct sim_tcp, connect_timer);
    if (tcp->connect_failure != 0) {
        sim_tcp_break(tcp, tcp->connect_failure);
    } else {
        sim_tcp_send_control(tcp, on_syn);
    }
}

static void follow_up(struct sim_tcp *tcp, uint64_t delay_ns, int failure)
{
    tcp->connect_failure = failure;
    tcp->connect_timer.fire = on_connect_timer;
    sim_timer_set(&tcp->connect_timer, sim_after_ns(delay_ns));
}

static void on_syn_ack(struct sim_transfer *transfer)
{
    struct sim_tcp *client = sim_tcp_land(transfer)->peer;
    if (client->state == SIM_TCP_CONNECTING) {
        client->state = SIM_TCP_OPEN;
        sim_tcp_notify(client, POLLOUT);
    }
    sim_tcp_collect(client);
}

/* The driver stands for a launcher, whose traffic would not all cross the first host's link. */
static void open_channel(struct sim_tcp *tcp, size_t network, size_t peer_host)
{
    if (sim_address_is_drivers(tcp->local.address) || sim_address_is_drivers(tcp->remote.address)) {
        sim_channel_open_aside(&tcp->channel, network, tcp->host, peer_host);
    } else {
        sim_channel_open_on(&tcp->channel, network, tcp->host, peer_host);
    }
    sim_tcp_tune_send_buffer(tcp);
}

static void admit(struct sim_tcp *listener, struct sim_tcp *client)
{
    struct sim_tcp *server = sim_tcp_create(listener->host);
    server->state = SIM_TCP_OPEN;
    server->settings = listener->settings;
    server->local = client->remote;
    server->remote = client->local;
    server->peer = client;
    client->peer = server;
    open_channel(server, client->channel.flow.network, client->host);
    sim_tcp_send_control(server, on_syn_ack);
    list_push_back(&listener->unaccepted, &server->unaccepted);
    listener->unaccepted_count++;
    sim_tcp_notify(listener, POLLIN);
}

static void on_syn(struct sim_transfer *transfer)
{
    struct sim_tcp *client = sim_tcp_land(transfer);
    struct sim_tcp *listener = sim_tcp_find_listener(client->channel.flow.to, client->remote);
    if (client->state != SIM_TCP_CONNECTING) {
        sim_tcp_collect(client);
    } else if (listener == NULL && !client->is_firewalled) {
        follow_up(client, client->channel.route.latency_ns, ECONNREFUSED);
    } else if (client->is_firewalled || listener->unaccepted_count > listener->backlog) {
        uint64_t delay_ns = SIM_SECOND << client->connect_attempts++;
        follow_up(client, delay_ns,
                  client->connect_attempts == MAX_CONNECT_ATTEMPTS ? ETIMEDOUT : 0);
    } else {
        admit(listener, client);
    }
}

static bool blocks_port(const struct spec_interface *interface, uint16_t port)
{
    for (size_t i = 0; interface != NULL && i < interface->blocked_count; i++) {
        if (port >= interface->blocked_ports[i].first && port <= interface->blocked_ports[i].last) {
            return true;
        }
    }
    return false;
}

/* Fills in what bind() has not. */
static int choose_source(struct sim_tcp *tcp, struct in6_addr source)
{
    if (sim_address_is_any(source)) {
        return -ENETUNREACH;
    }
    if (tcp->local.port == 0 && sim_tcp_count_port(tcp, source)) {
        tcp->local.port = sim_tcp_ephemeral_port(tcp->host);
    }
    if (tcp->local.port == 0) {
        return -EADDRNOTAVAIL;
    }
    if (sim_address_is_any(tcp->local.address)) {
        tcp->local.address = source;
    }
    return 0;
}

int sim_tcp_connect(struct sim_tcp *tcp, struct sim_endpoint remote)
{
    if (sim_address_is_any(remote.address)) {
        remote.address = sim_address_is_ipv4(remote.address)
                             ? sim_address_from_ipv4(INADDR_LOOPBACK)
                             : in6addr_loopback;
    }
    struct sim_path path = sim_host_path(tcp->host, remote.address);
    int error = choose_source(tcp, path.source);
    if (error != 0) {
        return error;
    }
    tcp->remote = remote;
    tcp->state = SIM_TCP_CONNECTING;
    tcp->connect_attempts = 0;
    tcp->is_firewalled = blocks_port(path.entry, remote.port);
    if (path.host == SIM_NO_HOST) {
        follow_up(tcp, NEIGHBOUR_TIMEOUT_NS, EHOSTUNREACH);
    } else {
        open_channel(tcp, path.network, path.host);
        sim_tcp_send_control(tcp, on_syn);
    }
    return 0;
}

int sim_tcp_listen(struct sim_tcp *tcp, size_t backlog)
{
    if (tcp->state != SIM_TCP_UNCONNECTED && tcp->state != SIM_TCP_LISTENING) {
        return -EINVAL;
    }
    if (tcp->local.port == 0 ? sim_tcp_bind(tcp, tcp->local) != 0
                             : sim_tcp_port_conflicts(tcp, tcp->local)) {
        return -EADDRINUSE;
    }
    tcp->state = SIM_TCP_LISTENING;
    tcp->backlog = backlog;
    return 0;
}

int sim_tcp_accept(struct sim_tcp *listener, struct sim_tcp **accepted)
{
    if (listener->state != SIM_TCP_LISTENING) {
        return -EINVAL;
    }
    struct list *node = list_pop_front(&listener->unaccepted);
    if (node == NULL) {
        return -EAGAIN;
    }
    listener->unaccepted_count--;
    *accepted = container_of(node, struct sim_tcp, unaccepted);
    return 0;
}

void sim_tcp_stop_listening(struct sim_tcp *listener)
{
    for (struct sim_tcp *orphan; sim_tcp_accept(listener, &orphan) == 0;) {
        orphan->settings.resets_on_close = true;
        sim_tcp_release(orphan);
    }
    listener->state = SIM_TCP_UNCONNECTED;
    sim_tcp_notify(listener, POLLHUP);
}
