/* Handing up what arrives. Links overtake each other freely, with one exception: a put must be in
 * place before anything that was sent after it. Every put has a piece on every link, so a message
 * that follows the nth piece on its own link is held until each link has brought its nth. */
#include <stdlib.h>

#include "transports/tcp/protocol.h"

static void hand_up(struct tcp_endpoint *endpoint, struct tcp_event *arrival)
{
    struct btl_receiver *receiver = endpoint->endpoint.btl->context->receiver;
    if (arrival->event.kind == TCP_EVENT_FRAME) {
        receiver->on_receive(receiver, &endpoint->endpoint, arrival->tag, arrival->data,
                             arrival->bytes);
    }
    inbox_event_free(arrival, sizeof(*arrival) + arrival->bytes);
}

static uint64_t whole_puts(const struct tcp_endpoint *endpoint)
{
    uint64_t fewest = UINT64_MAX;
    for (uint32_t i = 0; i < endpoint->receive_link_count; i++) {
        fewest = endpoint->links[i]->puts_seen < fewest ? endpoint->links[i]->puts_seen : fewest;
    }
    return fewest;
}

/* The next arrival that need wait no longer, or NULL. */
static struct tcp_event *take_ready(struct tcp_endpoint *endpoint)
{
    struct lock *lock = &tcp_of(&endpoint->endpoint)->lock;
    struct tcp_event *ready = NULL;
    lock_acquire(lock);
    uint64_t puts = whole_puts(endpoint);
    for (uint32_t i = 0; i < endpoint->link_count && ready == NULL; i++) {
        struct tcp_link *link = endpoint->links[i];
        if (!list_empty(&link->held) && link->puts_seen <= puts) {
            ready = container_of(list_pop_front(&link->held), struct tcp_event, event.node);
            link->puts_seen += ready->event.kind == TCP_EVENT_PUT;
        }
    }
    lock_release(lock);
    return ready;
}

void tcp_on_arrival(struct tcp_btl *tcp, struct tcp_event *arrival)
{
    bool is_data = arrival->event.kind == TCP_EVENT_FRAME || arrival->event.kind == TCP_EVENT_PUT;
    lock_acquire(&tcp->lock);
    struct tcp_link *link = tcp_link_track(tcp, arrival);
    bool is_striped = is_data && link != NULL && link->endpoint->receive_link_count > 1;
    if (is_striped) {
        list_push_back(&link->held, &arrival->event.node);
    }
    lock_release(&tcp->lock);
    if (link == NULL || !is_data) {
        free(arrival);
        return;
    }
    if (!is_striped) {
        hand_up(link->endpoint, arrival);
    }
    while (is_striped && (arrival = take_ready(link->endpoint)) != NULL) {
        hand_up(link->endpoint, arrival);
    }
    link->endpoint->endpoint.link->received++;
}
