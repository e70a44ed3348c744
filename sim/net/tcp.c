/* An open connection. Data waits in `unsent` until the peer's receive buffer has room for it,
 * crosses the channel, and waits in the peer's `received`. It counts against the send buffer until
 * it arrives. A FIN follows the data. Closing with unread data, or data that reaches a closed
 * socket, causes a reset. Acknowledgements and window updates take no time to travel. */
#include "sim/net/tcp_internal.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/random.h"

#define DEFAULT_SEND_BYTES (2560 * SIM_KIB)
#define MIN_TUNED_SEND_BYTES 87040
#define QUEUED_NS (1 << 20)
#define DEFAULT_RECEIVE_BYTES (128 * SIM_KIB)
#define MAX_TUNED_RECEIVE_BYTES (6144 * SIM_KIB)
#define HEADER_BYTES 66
#define MAX_SEGMENT_BYTES (45 * SIM_TCP_MSS_BYTES) /* What offloading hands up at once. */
#define WRITES_PER_EXTRA_SPLIT 4

#define READ_EVENTS (POLLIN | POLLRDHUP)

struct sim_tcp *sim_tcp_create(size_t host)
{
    struct sim_tcp *tcp = sim_alloc(sizeof *tcp);
    tcp->host = host;
    tcp->settings.send_bytes = DEFAULT_SEND_BYTES;
    tcp->settings.receive_bytes = DEFAULT_RECEIVE_BYTES;
    list_init(&tcp->port_node);
    list_init(&tcp->unaccepted);
    sim_queue_init(&tcp->unsent);
    sim_queue_init(&tcp->received);
    return tcp;
}

/* Linux keeps about a millisecond of data queued below a socket, and lets the buffer grow to twice
 * what is outstanding. So on a slow link a sender cannot run far ahead of its data. */
void sim_tcp_tune_send_buffer(struct sim_tcp *tcp)
{
    const struct sim_route *route = &tcp->channel.route;
    double bytes = 2 * route->bytes_per_ns * (double)(QUEUED_NS + 2 * route->latency_ns);
    if (!tcp->settings.send_bytes_is_fixed && bytes < DEFAULT_SEND_BYTES) {
        tcp->settings.send_bytes = sim_max((size_t)bytes, MIN_TUNED_SEND_BYTES);
    }
}

static bool is_finished(const struct sim_tcp *tcp)
{
    return tcp == NULL || (tcp->is_released && tcp->flying_packets == 0);
}

void sim_tcp_collect(struct sim_tcp *tcp)
{
    if (is_finished(tcp) && is_finished(tcp->peer)) {
        if (tcp->peer != NULL) {
            sim_queue_clear(&tcp->peer->unsent);
            free(tcp->peer);
        }
        sim_queue_clear(&tcp->unsent);
        free(tcp);
    }
}

void sim_tcp_notify(struct sim_tcp *tcp, int poll_events)
{
    if (tcp->owner != NULL) {
        tcp->changed(tcp->owner, poll_events);
    }
}

void sim_tcp_break(struct sim_tcp *tcp, int error)
{
    tcp->state = SIM_TCP_BROKEN;
    tcp->error = error;
    sim_timer_cancel(&tcp->connect_timer);
    sim_timer_cancel(&tcp->nagle.ack_timer);
    sim_queue_clear(&tcp->unsent);
    sim_tcp_notify(tcp, READ_EVENTS | POLLOUT | POLLERR | POLLHUP);
}

int sim_tcp_take_error(struct sim_tcp *tcp)
{
    int error = tcp->error;
    tcp->error = 0;
    return error;
}

static void launch(struct sim_tcp *tcp, struct sim_segment *segment,
                   void (*arrive)(struct sim_transfer *))
{
    size_t packets = sim_max(1, (segment->end + SIM_TCP_MSS_BYTES - 1) / SIM_TCP_MSS_BYTES);
    segment->sender = tcp;
    segment->transfer.bytes = segment->end + packets * HEADER_BYTES;
    segment->deliver = arrive;
    tcp->flying_packets++;
    tcp->flying_bytes += segment->end;
    sim_tcp_host_send(&tcp->channel, segment);
}

void sim_tcp_send_control(struct sim_tcp *tcp, void (*arrive)(struct sim_transfer *))
{
    launch(tcp, sim_segment_create(0), arrive);
}

struct sim_tcp *sim_tcp_land(struct sim_transfer *transfer)
{
    struct sim_segment *segment = container_of(transfer, struct sim_segment, transfer);
    struct sim_tcp *sender = segment->sender;
    sender->flying_packets--;
    free(segment);
    return sender;
}

static void on_reset(struct sim_transfer *transfer)
{
    struct sim_tcp *tcp = sim_tcp_land(transfer)->peer;
    if (tcp->state != SIM_TCP_BROKEN) {
        sim_tcp_break(tcp, tcp->fin_is_received ? EPIPE : ECONNRESET);
    }
    sim_tcp_collect(tcp);
}

static void reset(struct sim_tcp *tcp)
{
    if (tcp->state != SIM_TCP_BROKEN) {
        sim_tcp_break(tcp, 0);
        if (tcp->peer != NULL) {
            sim_tcp_send_control(tcp, on_reset);
        }
    }
}

static void on_fin(struct sim_transfer *transfer)
{
    struct sim_tcp *tcp = sim_tcp_land(transfer)->peer;
    if (tcp->state == SIM_TCP_OPEN) {
        tcp->fin_is_received = true;
        sim_tcp_notify(tcp, READ_EVENTS | (tcp->send_is_shut ? POLLHUP : 0));
    }
    sim_tcp_collect(tcp);
}

static size_t send_room(const struct sim_tcp *tcp)
{
    size_t limit = tcp->settings.send_bytes;
    return limit - sim_min(limit, tcp->unsent.bytes + tcp->flying_bytes);
}

/* As on Linux, a third of the buffer must be free. */
static bool is_writable(const struct sim_tcp *tcp)
{
    return send_room(tcp) >= tcp->settings.send_bytes / 3;
}

static void on_data(struct sim_transfer *transfer)
{
    struct sim_segment *segment = container_of(transfer, struct sim_segment, transfer);
    struct sim_tcp *sender = segment->sender;
    struct sim_tcp *receiver = sender->peer;
    bool was_writable = is_writable(sender);
    sender->flying_packets--;
    sender->flying_bytes -= segment->end;
    if (receiver->state == SIM_TCP_OPEN && !receiver->is_released) {
        sim_queue_push(&receiver->received, segment);
        sim_tcp_nagle_arrived(receiver, segment->end);
        sim_tcp_notify(receiver, POLLIN);
    } else {
        free(segment);
        reset(receiver);
    }
    if (!was_writable && is_writable(sender)) {
        sim_tcp_notify(sender, POLLOUT);
    }
    sim_tcp_collect(sender);
}

static bool window_admits(const struct sim_tcp *tcp, size_t bytes)
{
    size_t outstanding = tcp->flying_bytes + tcp->peer->received.bytes;
    return outstanding == 0 || outstanding + bytes <= tcp->peer->settings.receive_bytes;
}

void sim_tcp_transmit(struct sim_tcp *tcp)
{
    if (sim_tcp_nagle_holds(tcp)) {
        return;
    }
    while (tcp->unsent.bytes > 0 && window_admits(tcp, sim_queue_first(&tcp->unsent)->end)) {
        sim_tcp_nagle_sent(tcp, sim_queue_first(&tcp->unsent)->end);
        launch(tcp, sim_queue_pop(&tcp->unsent), on_data);
    }
    if (tcp->send_is_shut && !tcp->fin_is_sent && tcp->unsent.bytes == 0) {
        tcp->fin_is_sent = true;
        sim_tcp_send_control(tcp, on_fin);
    }
}

/* Linux charges its own overhead to the buffer, so where a write is cut short varies. */
static size_t accepted_bytes(const struct sim_tcp *tcp, size_t wanted)
{
    size_t room = send_room(tcp);
    if (wanted <= room) {
        return wanted;
    }
    return room <= SIM_TCP_MSS_BYTES ? room : room - sim_random_below(SIM_TCP_MSS_BYTES);
}

static void enqueue(struct sim_tcp *tcp, struct sim_buffer *from, size_t bytes)
{
    size_t segment_bytes = sim_min(MAX_SEGMENT_BYTES, tcp->peer->settings.receive_bytes / 2);
    /* A write of several packets may reach the reader in parts. */
    if (bytes > SIM_TCP_MSS_BYTES && sim_random_below(WRITES_PER_EXTRA_SPLIT) == 0) {
        size_t boundaries = (sim_min(bytes, MAX_SEGMENT_BYTES) - 1) / SIM_TCP_MSS_BYTES;
        size_t head = (1 + sim_random_below(boundaries)) * SIM_TCP_MSS_BYTES;
        sim_queue_write(&tcp->unsent, from, head, segment_bytes);
        bytes -= head;
    }
    sim_queue_write(&tcp->unsent, from, bytes, segment_bytes);
}

ssize_t sim_tcp_send(struct sim_tcp *tcp, struct sim_buffer *from)
{
    if (tcp->error != 0) {
        return -sim_tcp_take_error(tcp);
    }
    if (tcp->state == SIM_TCP_CONNECTING) {
        return -EAGAIN;
    }
    if (tcp->state != SIM_TCP_OPEN || tcp->send_is_shut) {
        return -EPIPE;
    }
    size_t bytes = accepted_bytes(tcp, from->remaining);
    if (bytes == 0 && from->remaining > 0) {
        return -EAGAIN;
    }
    enqueue(tcp, from, bytes);
    sim_tcp_transmit(tcp);
    return (ssize_t)bytes;
}

static uint64_t host_cost_ns(const struct sim_tcp *tcp, uint64_t overhead_ns, size_t bytes)
{
    if (bytes == 0 || sim_address_is_drivers(tcp->remote.address)) {
        return 0;
    }
    return overhead_ns + sim_host_time_ns(bytes, sim_host_machine(tcp->host)->copy_bytes_per_ns);
}

uint64_t sim_tcp_send_cost_ns(const struct sim_tcp *tcp, size_t bytes)
{
    size_t accepted = tcp->state == SIM_TCP_OPEN ? sim_min(bytes, send_room(tcp)) : 0;
    return host_cost_ns(tcp, sim_host_machine(tcp->host)->send_overhead_ns, accepted);
}

uint64_t sim_tcp_receive_cost_ns(const struct sim_tcp *tcp, size_t bytes)
{
    return host_cost_ns(tcp, sim_host_machine(tcp->host)->receive_overhead_ns, bytes);
}

/* The buffer grows for a reader that keeps up with a sender whom the window holds back. */
static void tune_window(struct sim_tcp *tcp, size_t bytes_read)
{
    struct sim_tcp_settings *settings = &tcp->settings;
    if (settings->receive_bytes_is_fixed || tcp->peer->unsent.bytes == 0) {
        return;
    }
    tcp->bytes_read_in_window += bytes_read;
    if (tcp->received.bytes == 0 && tcp->bytes_read_in_window >= settings->receive_bytes / 2) {
        tcp->bytes_read_in_window = 0;
        settings->receive_bytes = sim_min(2 * settings->receive_bytes, MAX_TUNED_RECEIVE_BYTES);
    }
}

static bool is_at_end(const struct sim_tcp *tcp)
{
    return tcp->fin_is_received || tcp->receive_is_shut || tcp->state == SIM_TCP_BROKEN;
}

ssize_t sim_tcp_receive(struct sim_tcp *tcp, struct sim_buffer *to, bool peek)
{
    if (tcp->received.bytes > 0) {
        size_t bytes = sim_queue_read(&tcp->received, to, peek);
        if (!peek && tcp->peer->state == SIM_TCP_OPEN) {
            tune_window(tcp, bytes);
            sim_tcp_transmit(tcp->peer);
        }
        return (ssize_t)bytes;
    }
    if (tcp->state == SIM_TCP_UNCONNECTED || tcp->state == SIM_TCP_LISTENING) {
        return -ENOTCONN;
    }
    if (tcp->error != 0 && !tcp->fin_is_received) {
        return -sim_tcp_take_error(tcp);
    }
    return is_at_end(tcp) ? 0 : -EAGAIN;
}

int sim_tcp_shutdown(struct sim_tcp *tcp, bool receiving, bool sending)
{
    if (tcp->state == SIM_TCP_LISTENING) {
        if (receiving) {
            sim_tcp_stop_listening(tcp);
        }
        return 0;
    }
    if (tcp->state != SIM_TCP_OPEN) {
        return -ENOTCONN;
    }
    tcp->receive_is_shut |= receiving;
    tcp->send_is_shut |= sending;
    sim_tcp_transmit(tcp);
    sim_tcp_notify(tcp, sim_tcp_poll(tcp));
    return 0;
}

int sim_tcp_poll(const struct sim_tcp *tcp)
{
    switch (tcp->state) {
    case SIM_TCP_UNCONNECTED:
        return POLLOUT | POLLHUP;
    case SIM_TCP_LISTENING:
        return tcp->unaccepted_count > 0 ? POLLIN : 0;
    case SIM_TCP_CONNECTING:
        return 0;
    case SIM_TCP_BROKEN:
        return READ_EVENTS | POLLOUT | POLLHUP | (tcp->error != 0 ? POLLERR : 0);
    case SIM_TCP_OPEN:
        break;
    }
    return (tcp->received.bytes > 0 ? POLLIN : 0) | (is_at_end(tcp) ? READ_EVENTS : 0) |
           (tcp->send_is_shut || is_writable(tcp) ? POLLOUT : 0) |
           (tcp->send_is_shut && is_at_end(tcp) ? POLLHUP : 0);
}

void sim_tcp_release(struct sim_tcp *tcp)
{
    tcp->owner = NULL;
    sim_tcp_release_port(tcp);
    if (tcp->state == SIM_TCP_LISTENING) {
        sim_tcp_stop_listening(tcp);
    } else if (tcp->state == SIM_TCP_OPEN && tcp->received.bytes == 0 &&
               !tcp->settings.resets_on_close) {
        tcp->send_is_shut = true;
        sim_tcp_transmit(tcp);
    } else {
        reset(tcp);
    }
    sim_queue_clear(&tcp->received);
    tcp->is_released = true;
    sim_tcp_collect(tcp);
}
