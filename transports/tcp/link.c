/* A link's connection.
 *
 * The first send on a link is queued and dials the peer. The peer adopts the connection, unless it
 * has dialled too and is the lower rank: the lower rank's connection survives. Queued sends then
 * leave in order. A connection that ends during its handshake is dialled again, a few times. After
 * that, or once an established one ends, the link has failed: sends stay queued, and the board says
 * why, so that a job which needs them is reported as hung on it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/defect.h"
#include "engine/base/memory.h"
#include "transports/tcp/protocol.h"

void tcp_links_extend(struct tcp_endpoint *endpoint, uint32_t count)
{
    if (count > endpoint->link_count) {
        endpoint->links = memory_resize((void *)endpoint->links, count, sizeof(struct tcp_link *));
    }
    for (; endpoint->link_count < count; endpoint->link_count++) {
        struct tcp_link *link = memory_alloc(sizeof(*link));
        *link =
            (struct tcp_link){.endpoint = endpoint, .number = endpoint->link_count, .weight = 1};
        list_init(&link->unsent);
        list_init(&link->held);
        endpoint->links[link->number] = link;
    }
}

void tcp_links_free(struct tcp_endpoint *endpoint)
{
    for (uint32_t i = 0; i < endpoint->link_count; i++) {
        list_for_each (node, &endpoint->links[i]->held) {
            free(container_of(node, struct tcp_event, event.node));
        }
        free(endpoint->links[i]);
    }
    free((void *)endpoint->links);
}

static void move(struct tcp_link *link, enum connection_state next)
{
    static const bool legal[][CONNECTION_FAILED + 1] = {
        [CONNECTION_CLOSED] = {[CONNECTION_CONNECTING] = true, [CONNECTION_CONNECTED] = true},
        [CONNECTION_CONNECTING] = {false, true, true, true},
        [CONNECTION_CONNECTED] = {[CONNECTION_FAILED] = true},
        [CONNECTION_FAILED] = {false},
    };
    assert(legal[link->state][next]);
    link->state = next;
    gate_fact(FACT_CONNECTION, (int64_t[FACT_MAX_FIELDS]){next, link->endpoint->endpoint.peer,
                                                          link->attempts, link->number});
}

/* The board has one text for all of an endpoint's links, and the first failure keeps it. */
static void describe(const struct tcp_link *link, const char *state, const char *remark)
{
    struct btl_endpoint *endpoint = &link->endpoint->endpoint;
    const struct tcp_pair *pair = tcp_link_pair(link);
    if (!endpoint->link->broken) {
        btl_endpoint_describe(endpoint, "%s from %s to %s%s", state, pair->local->name,
                              tcp_address_format(&pair->remote).text, remark);
    }
}

static struct tcp_introduction introduce(const struct tcp_link *link)
{
    return (struct tcp_introduction){link->number, link->endpoint->send_link_count, link->attempts};
}

void tcp_link_dial(struct tcp_link *link)
{
    struct btl_endpoint *endpoint = &link->endpoint->endpoint;
    link->attempts++;
    move(link, CONNECTION_CONNECTING);
    describe(link, "connecting", "; the peer answers only inside MPI calls");
    link->channel = tcp_connection_channel(link->number, link->attempts, false);
    link->connection = tcp_wire_dial(tcp_of(endpoint)->wire, endpoint->peer, introduce(link),
                                     &tcp_link_pair(link)->remote);
}

static void release_connection(struct tcp_link *link)
{
    if (link->connection != NULL) {
        tcp_wire_release(link->connection);
        link->connection = NULL;
    }
}

static void become_connected(struct tcp_link *link, const struct tcp_event *hello)
{
    link->endpoint->receive_link_count = hello->link_count;
    tcp_links_extend(link->endpoint, hello->link_count);
    move(link, CONNECTION_CONNECTED);
    describe(link, "connected", "");
    tcp_send_queued(link);
}

static void on_offer(struct tcp_btl *tcp, const struct tcp_event *offer)
{
    struct tcp_endpoint *endpoint = NULL;
    int32_t peer = offer->event.peer;
    if (tcp_find_endpoint(tcp, peer, false, &endpoint) != HANGAR_OK) {
        fprintf(stderr, "hangar: rank %u cannot look up rank %d, and refuses its connection\n",
                tcp->btl.context->place.rank, peer);
        tcp_wire_release(offer->connection); /* The peer will dial again. */
        return;
    }
    uint32_t number = tcp_channel_link(offer->event.channel);
    tcp_links_extend(endpoint, number + 1);
    struct tcp_link *link = endpoint->links[number];
    bool peer_is_lower = peer < (int32_t)tcp->btl.context->place.rank;
    if (link->state == CONNECTION_CONNECTED &&
        defect_is_on(&tcp->btl.context->place, DEFECT_CROSSED_CONNECT)) {
        link->state = CONNECTION_CLOSED;
    }
    if (link->state != CONNECTION_CLOSED &&
        !(link->state == CONNECTION_CONNECTING && peer_is_lower)) {
        tcp_wire_answer(offer->connection, TCP_CROSSED, endpoint->send_link_count);
        tcp_wire_release(offer->connection);
        return;
    }
    release_connection(link);
    link->connection = offer->connection;
    link->channel = offer->event.channel;
    tcp_wire_answer(offer->connection, TCP_ADOPTED, endpoint->send_link_count);
    become_connected(link, offer);
}

/* A peer that exits closes its links one by one, while the others may still hold its data. */
static bool others_are_open(const struct tcp_endpoint *endpoint)
{
    for (uint32_t i = 0; i < endpoint->link_count; i++) {
        if (endpoint->links[i]->state == CONNECTION_CONNECTED) {
            return true;
        }
    }
    return false;
}

static void on_closed(struct tcp_link *link, const struct tcp_event *closed)
{
    bool connecting = link->state == CONNECTION_CONNECTING;
    release_connection(link);
    if (connecting && link->attempts < TCP_MAX_DIAL_ATTEMPTS &&
        !defect_is_on(gate_place(), DEFECT_HALF_BUILT_PEER)) {
        tcp_link_dial(link);
        return;
    }
    move(link, CONNECTION_FAILED);
    struct board_link *record = link->endpoint->endpoint.link;
    if (!record->broken && (connecting || closed->error != 0 || !others_are_open(link->endpoint))) {
        tcp_explain_link(link, closed, !connecting);
        record->broken = true;
    }
}

struct tcp_link *tcp_link_track(struct tcp_btl *tcp, const struct tcp_event *event)
{
    if (event->event.kind == TCP_EVENT_OFFERED) {
        on_offer(tcp, event);
        return NULL;
    }
    struct tcp_endpoint *endpoint = map_get(&tcp->endpoints, (uint64_t)event->event.peer);
    uint32_t number = tcp_channel_link(event->event.channel);
    struct tcp_link *link =
        endpoint != NULL && number < endpoint->link_count ? endpoint->links[number] : NULL;
    if (link == NULL || link->connection == NULL ||
        link->channel != event->event.channel % INBOX_CHANNEL_END) {
        return NULL;
    }
    if (event->event.kind == TCP_EVENT_FRAME &&
        gate_fault(FAULT_RESET, event->event.peer) != NULL) {
        tcp_wire_doom(link->connection);
        on_closed(link, &(struct tcp_event){.error = ECONNRESET, .wrong_rank = -1});
        return NULL;
    }
    if (event->event.kind == TCP_EVENT_CONNECTED) {
        become_connected(link, event);
    } else if (event->event.kind == TCP_EVENT_CROSSED) {
        release_connection(link);
    } else if (event->event.kind == TCP_EVENT_CLOSED) {
        int error = (int)gate_choose(CHOICE_SOCKET_ERROR, event->error);
        on_closed(link, &(struct tcp_event){.error = error, .wrong_rank = event->wrong_rank});
    }
    return link;
}
