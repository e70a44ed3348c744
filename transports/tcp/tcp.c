/* The protocol half of the tcp BTL.
 *
 * The first send to a peer is queued and dials it. The peer adopts the connection, unless it has
 * dialled too and is the lower rank: the lower rank's connection survives. Queued sends then leave
 * in order. A connection that ends during its handshake is dialled again, a few times. After that,
 * or once an established one ends, the endpoint has failed: sends stay queued, and the link says
 * why, so that a job which needs them is reported as hung on it. */
#include "transports/tcp/tcp.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/lock.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/runtime/client.h"
#include "transports/tcp/wire.h"

#define MODEX_KEY "btl.tcp"

enum {
    MAX_DIAL_ATTEMPTS = 4,
    INLINE_DATA_BYTES = 96
};

struct tcp_btl {
    struct btl btl;
    struct inbox_source source;
    struct tcp_wire *wire;

    struct lock lock; /* Guards the rest, and the endpoints. Never held across a callback. */
    struct map endpoints;
    struct pool frags;
    bool ran_short;
};

struct tcp_endpoint {
    struct btl_endpoint endpoint;
    struct sockaddr_in address;
    enum connection_state state;
    uint32_t attempts;
    struct tcp_connection *connection; /* NULL while we wait for the peer to dial. */
    uint32_t connection_name;
    struct list unsent;
};

struct tcp_frag {
    struct tcp_output output;
    struct btl_frag frag;
    struct btl_transfer *transfer; /* Of a put. */
    uint64_t ordinal;              /* On its link. */
    _Alignas(8) uint8_t inline_data[INLINE_DATA_BYTES];
};

static struct tcp_btl *tcp_of(const struct btl_endpoint *endpoint)
{
    return container_of(endpoint->btl, struct tcp_btl, btl);
}

static struct tcp_endpoint *endpoint_of(const struct tcp_frag *frag)
{
    return container_of(frag->frag.endpoint, struct tcp_endpoint, endpoint);
}

/* ---- Descriptors. ---- */

static struct btl_frag *alloc_frag(struct btl_endpoint *endpoint, size_t data_bytes)
{
    struct tcp_btl *tcp = tcp_of(endpoint);
    lock_acquire(&tcp->lock);
    struct tcp_frag *frag = pool_get(&tcp->frags);
    tcp->ran_short |= frag == NULL;
    lock_release(&tcp->lock);
    if (frag == NULL) {
        return NULL;
    }
    void *data = data_bytes <= INLINE_DATA_BYTES ? frag->inline_data : memory_alloc(data_bytes);
    frag->frag = (struct btl_frag){.endpoint = endpoint, .data = data, .data_bytes = data_bytes};
    frag->transfer = NULL;
    return &frag->frag;
}

static void free_data(struct tcp_frag *frag)
{
    if (frag->frag.data != frag->inline_data) {
        free(frag->frag.data);
    }
}

static void free_frag(struct tcp_btl *tcp, struct tcp_frag *frag)
{
    assert(lock_held(&tcp->lock));
    free_data(frag);
    pool_put(&tcp->frags, frag);
}

/* ---- Sending. ---- */

/* Gives the frame to the wire, and returns whether it has left. A replay may be told either answer,
 * so there the wire takes a copy, and the recorded choice decides whether a completion follows. */
static bool transmit(struct tcp_frag *frag)
{
    struct tcp_connection *connection = endpoint_of(frag)->connection;
    if (!gate_is_exact_replay()) {
        return gate_choose(CHOICE_SENT_AT_ONCE, tcp_wire_send(connection, &frag->output));
    }
    tcp_wire_send_copy(connection, &frag->output);
    bool at_once = gate_choose(CHOICE_SENT_AT_ONCE, true);
    if (!at_once) {
        frag->output.completion.withheld_until_received = frag->ordinal;
        inbox_post(frag->frag.endpoint->btl->context->inbox, &frag->output.completion);
    }
    return at_once;
}

static void move(struct tcp_endpoint *endpoint, enum connection_state next)
{
    static const bool legal[][CONNECTION_FAILED + 1] = {
        [CONNECTION_CLOSED] = {[CONNECTION_CONNECTING] = true, [CONNECTION_CONNECTED] = true},
        [CONNECTION_CONNECTING] = {false, true, true, true},
        [CONNECTION_CONNECTED] = {[CONNECTION_FAILED] = true},
        [CONNECTION_FAILED] = {false},
    };
    assert(legal[endpoint->state][next]);
    endpoint->state = next;
    gate_fact(FACT_CONNECTION,
              (int64_t[FACT_MAX_FIELDS]){next, endpoint->endpoint.peer, endpoint->attempts});
}

static void dial(struct tcp_endpoint *endpoint)
{
    endpoint->attempts++;
    move(endpoint, CONNECTION_CONNECTING);
    btl_endpoint_describe(&endpoint->endpoint,
                          "connecting; the peer answers only inside MPI calls");
    endpoint->connection_name = tcp_connection_name(endpoint->attempts, false);
    endpoint->connection = tcp_wire_dial(tcp_of(&endpoint->endpoint)->wire, endpoint->endpoint.peer,
                                         endpoint->attempts, &endpoint->address);
}

static enum hangar_status submit(struct tcp_frag *frag, size_t header_bytes)
{
    struct tcp_endpoint *endpoint = endpoint_of(frag);
    struct tcp_btl *tcp = tcp_of(&endpoint->endpoint);
    struct board_link *link = endpoint->endpoint.link;
    struct tcp_output *output = &frag->output;
    output->owned = false;
    output->header.frame.bytes = (uint32_t)(frag->frag.data_bytes + frag->frag.tail_bytes);
    output->parts[0] = (struct iovec){&output->header, header_bytes};
    output->parts[1] = (struct iovec){frag->frag.data, frag->frag.data_bytes};
    output->parts[2] = (struct iovec){(void *)frag->frag.tail, frag->frag.tail_bytes};
    output->completion = (struct inbox_event){.source = &tcp->source,
                                              .peer = endpoint->endpoint.peer,
                                              .channel = TCP_COMPLETION_CHANNEL,
                                              .kind = TCP_EVENT_SENT};
    bool left = false;
    lock_acquire(&tcp->lock);
    frag->ordinal = ++link->sent;
    if (endpoint->state == CONNECTION_CONNECTED) {
        left = transmit(frag);
    } else {
        list_push_back(&endpoint->unsent, &output->node);
    }
    if (endpoint->state == CONNECTION_CLOSED) {
        dial(endpoint);
    }
    if (left) {
        link->completed++;
        free_frag(tcp, frag);
    }
    lock_release(&tcp->lock);
    return left ? HANGAR_OK : HANGAR_PENDING;
}

static enum hangar_status send_frag(struct btl_frag *descriptor, uint8_t tag)
{
    struct tcp_frag *frag = container_of(descriptor, struct tcp_frag, frag);
    frag->output.header.frame = (struct tcp_frame_header){.tag = tag, .type = TCP_FRAME_SEND};
    return submit(frag, sizeof(frag->output.header.frame));
}

static enum hangar_status put(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    struct btl_frag *descriptor = alloc_frag(endpoint, 0);
    if (descriptor == NULL) {
        return HANGAR_AGAIN;
    }
    struct tcp_frag *frag = container_of(descriptor, struct tcp_frag, frag);
    descriptor->tail = transfer->local;
    descriptor->tail_bytes = transfer->bytes;
    frag->transfer = transfer;
    frag->output.header.frame = (struct tcp_frame_header){.type = TCP_FRAME_PUT};
    frag->output.header.window = transfer->remote;
    return submit(frag, sizeof(frag->output.header));
}

static void on_sent(struct tcp_btl *tcp, struct tcp_frag *frag)
{
    struct btl_frag sent = frag->frag;
    struct btl_transfer *transfer = frag->transfer;
    lock_acquire(&tcp->lock);
    free_frag(tcp, frag);
    bool ran_short = tcp->ran_short;
    tcp->ran_short = false;
    lock_release(&tcp->lock);
    if (transfer != NULL) {
        transfer->on_complete(transfer, HANGAR_OK);
    } else if (sent.on_complete != NULL) {
        sent.on_complete(sent.context, sent.context_bytes);
    }
    if (ran_short) {
        tcp->btl.context->receiver->on_room(tcp->btl.context->receiver);
    }
    sent.endpoint->link->completed++;
}

/* ---- Connections. ---- */

static enum hangar_status find_endpoint(struct tcp_btl *tcp, int32_t peer,
                                        struct tcp_endpoint **found)
{
    assert(lock_held(&tcp->lock));
    *found = map_get(&tcp->endpoints, (uint64_t)peer);
    if (*found != NULL) {
        return HANGAR_OK;
    }
    struct sockaddr_in address;
    enum hangar_status status =
        runtime_get(tcp->btl.context->runtime, peer, MODEX_KEY, &address, sizeof(address));
    if (status != HANGAR_OK) {
        return status == HANGAR_ERR_JOB_ENDED ? status : HANGAR_ERR_UNREACHABLE;
    }
    struct tcp_endpoint *endpoint = memory_zeroed(1, sizeof(*endpoint));
    btl_endpoint_init(&endpoint->endpoint, &tcp->btl, peer);
    endpoint->address = address;
    list_init(&endpoint->unsent);
    map_put(&tcp->endpoints, (uint64_t)peer, endpoint);
    *found = endpoint;
    return HANGAR_OK;
}

static enum hangar_status add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **result)
{
    struct tcp_btl *tcp = container_of(btl, struct tcp_btl, btl);
    if (peer == (int32_t)btl->context->place.rank) {
        return HANGAR_ERR_UNREACHABLE;
    }
    struct tcp_endpoint *endpoint = NULL;
    lock_acquire(&tcp->lock);
    enum hangar_status status = find_endpoint(tcp, peer, &endpoint);
    lock_release(&tcp->lock);
    *result = status == HANGAR_OK ? &endpoint->endpoint : NULL;
    return status;
}

static void release_connection(struct tcp_endpoint *endpoint)
{
    if (endpoint->connection != NULL) {
        tcp_wire_release(endpoint->connection);
        endpoint->connection = NULL;
    }
}

/* The senders were promised a callback, so what leaves at once gets its completion too. */
static void become_connected(struct tcp_endpoint *endpoint)
{
    move(endpoint, CONNECTION_CONNECTED);
    btl_endpoint_describe(&endpoint->endpoint, "connected");
    struct list *node = NULL;
    while ((node = list_pop_front(&endpoint->unsent)) != NULL) {
        struct tcp_frag *frag = container_of(node, struct tcp_frag, output.node);
        if (transmit(frag)) {
            inbox_post(endpoint->endpoint.btl->context->inbox, &frag->output.completion);
        }
    }
}

static void on_offer(struct tcp_btl *tcp, const struct tcp_event *offer)
{
    struct tcp_endpoint *endpoint = NULL;
    int32_t peer = offer->event.peer;
    if (find_endpoint(tcp, peer, &endpoint) != HANGAR_OK) {
        tcp_wire_release(offer->connection); /* The peer will dial again. */
        return;
    }
    bool peer_is_lower = peer < (int32_t)tcp->btl.context->place.rank;
    if (endpoint->state != CONNECTION_CLOSED &&
        !(endpoint->state == CONNECTION_CONNECTING && peer_is_lower)) {
        tcp_wire_answer(offer->connection, TCP_CROSSED);
        tcp_wire_release(offer->connection);
        return;
    }
    release_connection(endpoint);
    endpoint->connection = offer->connection;
    endpoint->connection_name = offer->event.channel;
    tcp_wire_answer(offer->connection, TCP_ADOPTED);
    become_connected(endpoint);
}

static void on_closed(struct tcp_endpoint *endpoint, int error)
{
    bool connecting = endpoint->state == CONNECTION_CONNECTING;
    release_connection(endpoint);
    if (connecting && endpoint->attempts < MAX_DIAL_ATTEMPTS) {
        dial(endpoint);
        return;
    }
    char address[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &endpoint->address.sin_addr, address, sizeof(address));
    move(endpoint, CONNECTION_FAILED);
    btl_endpoint_describe(&endpoint->endpoint, "%s %s: %s",
                          connecting ? "cannot connect to" : "lost the connection to", address,
                          error != 0 ? strerror(error) : "closed by the peer");
    endpoint->endpoint.link->broken = true;
}

/* Returns the endpoint, unless the event is from a connection that it has given up. */
static struct tcp_endpoint *track_connection(struct tcp_btl *tcp, const struct tcp_event *event)
{
    struct tcp_endpoint *endpoint = map_get(&tcp->endpoints, (uint64_t)event->event.peer);
    if (event->event.kind == TCP_EVENT_OFFERED) {
        on_offer(tcp, event);
        return NULL;
    }
    if (endpoint == NULL || endpoint->connection == NULL ||
        endpoint->connection_name != event->event.channel) {
        return NULL;
    }
    if (event->event.kind == TCP_EVENT_CONNECTED) {
        become_connected(endpoint);
    } else if (event->event.kind == TCP_EVENT_CROSSED) {
        release_connection(endpoint);
    } else if (event->event.kind == TCP_EVENT_CLOSED) {
        on_closed(endpoint, event->error);
    }
    return endpoint;
}

static void discard_event(struct inbox_event *event)
{
    if (event->kind == TCP_EVENT_SENT) {
        free_data(container_of(event, struct tcp_frag, output.completion));
    } else {
        free(container_of(event, struct tcp_event, event));
    }
}

static void handle_event(struct inbox_source *source, struct inbox_event *event)
{
    struct tcp_btl *tcp = container_of(source, struct tcp_btl, source);
    if (event->kind == TCP_EVENT_SENT) {
        on_sent(tcp, container_of(event, struct tcp_frag, output.completion));
        return;
    }
    struct tcp_event *arrival = container_of(event, struct tcp_event, event);
    lock_acquire(&tcp->lock);
    struct tcp_endpoint *endpoint = track_connection(tcp, arrival);
    lock_release(&tcp->lock);
    if (endpoint != NULL && event->kind == TCP_EVENT_FRAME) {
        struct btl_receiver *receiver = tcp->btl.context->receiver;
        receiver->on_receive(receiver, &endpoint->endpoint, arrival->tag, arrival->data,
                             arrival->bytes);
    }
    if (endpoint != NULL && (event->kind == TCP_EVENT_FRAME || event->kind == TCP_EVENT_PUT)) {
        endpoint->endpoint.link->received++;
    }
    free(arrival);
}

/* ---- The module. ---- */

static struct btl_registration *register_memory(struct btl *btl, void *base, size_t bytes)
{
    return tcp_wire_expose(container_of(btl, struct tcp_btl, btl)->wire, base, bytes);
}

static void deregister_memory(struct btl *btl, struct btl_registration *registration)
{
    tcp_wire_conceal(container_of(btl, struct tcp_btl, btl)->wire, registration);
}

static void inspect(void *argument)
{
    const struct tcp_btl *tcp = argument;
    note_pool(&tcp->btl.context->place, &tcp->frags);
}

static void close_btl(struct btl *btl)
{
    struct tcp_btl *tcp = container_of(btl, struct tcp_btl, btl);
    gate_on_inspect(NULL, tcp);
    tcp_wire_close(tcp->wire);
    struct tcp_endpoint *endpoint = NULL;
    for (size_t cursor = 0; (endpoint = map_next(&tcp->endpoints, &cursor)) != NULL;) {
        free(endpoint);
    }
    map_clear(&tcp->endpoints);
    pool_fini(&tcp->frags);
    free(tcp);
}

static enum hangar_status open_btl(const struct btl_context *context, struct btl **btl,
                                   struct hangar_error *error)
{
    static const struct btl_ops ops = {add_peer,          alloc_frag,        send_frag,
                                       register_memory,   deregister_memory, put,
                                       .close = close_btl};
    static const char *const event_names[] = {"an incoming connection",
                                              "the answer to its connection",
                                              "the refusal of its connection",
                                              "the end of a connection",
                                              "a message",
                                              "the data of a put",
                                              "the completion of a send",
                                              NULL};
    const struct btl_limits *limits = &context->params->tcp.limits;
    struct tcp_btl *tcp = memory_zeroed(1, sizeof(*tcp));
    tcp->btl = (struct btl){.name = "tcp", .ops = &ops, .context = context, .limits = *limits};
    tcp->btl.limits.flags &= BTL_SEND | BTL_PUT | BTL_INPLACE;
    tcp->source =
        (struct inbox_source){SOURCE_TCP, "tcp", event_names, handle_event, discard_event};
    struct sockaddr_in address;
    tcp->wire = tcp_wire_open(context, &tcp->source, &address, error);
    if (tcp->wire == NULL) {
        free(tcp);
        return HANGAR_ERR_SYSTEM;
    }
    lock_init(&tcp->lock, "tcp_lock", context->concurrent);
    pool_init(&tcp->frags, "tcp descriptors", "btl_tcp_free_list_max", sizeof(struct tcp_frag),
              &limits->free_list);
    inbox_add_source(context->inbox, &tcp->source);
    gate_on_inspect(inspect, tcp);
    *btl = &tcp->btl;
    return runtime_put(context->runtime, MODEX_KEY, &address, sizeof(address));
}

const struct btl_component btl_tcp_component = {"tcp", open_btl};
