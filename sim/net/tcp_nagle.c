/* Nagle's algorithm and delayed acknowledgements. Less than a packet of data waits while an earlier
 * short packet is unacknowledged. A receiver acknowledges at once, unless it has been answering
 * what it receives: then it waits for an answer to carry the acknowledgement, for up to 40 ms. So
 * the second write of a request in two parts costs 40 ms, as on Linux. */
#include "sim/net/tcp_internal.h"

#include "sim/core/base.h"

#define ACK_DELAY_NS (40 * SIM_MS)

static void on_ack_timer(struct sim_timer *timer)
{
    struct sim_tcp *tcp = container_of(timer, struct sim_tcp, nagle.ack_timer);
    sim_tcp_acknowledge_now(tcp->peer);
}

bool sim_tcp_nagle_holds(struct sim_tcp *tcp)
{
    struct sim_tcp_nagle *nagle = &tcp->nagle;
    bool holds = !tcp->settings.has_no_delay && !tcp->send_is_shut && tcp->unsent.bytes > 0 &&
                 tcp->unsent.bytes < SIM_TCP_MSS_BYTES && nagle->ack_ns > sim_now_ns();
    nagle->ack_timer.fire = on_ack_timer;
    sim_timer_set(&nagle->ack_timer, holds ? nagle->ack_ns : SIM_NEVER);
    return holds;
}

void sim_tcp_nagle_sent(struct sim_tcp *tcp, size_t bytes)
{
    tcp->nagle.is_answering |= sim_now_ns() < tcp->nagle.answer_by_ns;
    if (bytes % SIM_TCP_MSS_BYTES != 0) {
        tcp->nagle.ack_ns = SIM_NEVER;
    }
}

static void acknowledge(struct sim_tcp *sender, uint64_t time_ns)
{
    sender->nagle.ack_ns = sim_min(sender->nagle.ack_ns, time_ns);
    if (sender->state == SIM_TCP_OPEN && !sender->settings.has_no_delay) {
        sim_tcp_transmit(sender);
    }
}

void sim_tcp_nagle_arrived(struct sim_tcp *receiver, size_t bytes)
{
    receiver->nagle.answer_by_ns = sim_after_ns(ACK_DELAY_NS);
    if (receiver->flying_bytes == 0) {
        acknowledge(receiver, 0); /* The data carried it. */
    }
    if (receiver->peer->flying_bytes == 0) {
        bool is_delayed = receiver->nagle.is_answering && bytes <= SIM_TCP_MSS_BYTES;
        acknowledge(receiver->peer, is_delayed ? sim_after_ns(ACK_DELAY_NS) : 0);
    }
}

void sim_tcp_acknowledge_now(struct sim_tcp *tcp)
{
    tcp->nagle.is_answering = false;
    if (tcp->peer != NULL && tcp->peer->flying_bytes == 0) {
        acknowledge(tcp->peer, 0);
    }
}

void sim_tcp_set_no_delay(struct sim_tcp *tcp, bool has_no_delay)
{
    tcp->settings.has_no_delay = has_no_delay;
    if (tcp->state == SIM_TCP_OPEN) {
        sim_tcp_transmit(tcp);
    }
}
