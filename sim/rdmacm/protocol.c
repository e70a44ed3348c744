/* The handshake is request, reply, ready; either side may reject instead. A disconnection is a
 * request and a reply, and the side that asked hears nothing until the other has called
 * rdma_disconnect() too or gone away. A message with no answer times out after 16 tries. A listener
 * whose backlog is full drops a request, and the next try may find room. */
#include "sim/rdmacm/protocol.h"

#include <errno.h>
#include <string.h>

#include "sim/core/base.h"

#define MESSAGE_BYTES 264 /* A management datagram with its header. */
#define RESPONSE_TIMEOUT_NS (UINT64_C(4096) << 20)
#define TIME_WAIT_NS (UINT64_C(4096) << 19)
#define MAX_TRIES 16
#define NO_ID UINT32_MAX

enum kind {
    REQUEST,
    REPLY,
    READY,
    REJECTION,
    DISCONNECT_REQUEST,
    DISCONNECT_REPLY,
};

/* The status of RDMA_CM_EVENT_REJECTED. */
enum reason {
    REASON_TIMEOUT = 4,
    REASON_NO_LISTENER = 8,
    REASON_CONSUMER = 28,
};

struct message {
    struct sim_parcel parcel;
    enum kind kind;
    uint32_t from, to; /* Identifiers. A sender that has had no reply gives NO_ID. */
    struct sockaddr_in source, destination;
    struct sim_cm_terms terms;
    enum reason reason;
    uint8_t data[SIM_CM_REPLY_DATA_BYTES];
};

static void deliver(struct sim_parcel *parcel);
static void on_timer(struct sim_timer *timer);

static void enter(struct sim_cm_id *id, enum sim_cm_state state)
{
    bool awaits_answer = state == SIM_CM_REQUEST_SENT || state == SIM_CM_REPLY_SENT ||
                         state == SIM_CM_DISCONNECT_SENT;
    uint64_t patience_ns = state == SIM_CM_TIME_WAIT ? TIME_WAIT_NS : SIM_NEVER;
    id->state = state;
    id->tries = 1;
    id->timer.fire = on_timer;
    sim_timer_set(&id->timer, sim_after_ns(awaits_answer ? RESPONSE_TIMEOUT_NS : patience_ns));
}

static void post(struct sim_cm_id *id, enum rdma_cm_event_type type, int status)
{
    sim_cm_post((struct rdma_cm_event){.id = &id->user, .event = type, .status = status});
}

static struct sim_lane *open_lane(size_t from, size_t to)
{
    struct sim_lane *lane = sim_lane_open(from, to);
    lane->channel.route.latency_ns += SIM_CM_HANDLING_NS;
    return lane;
}

static struct message *create_message(enum kind kind, uint32_t from, uint32_t to)
{
    struct message *message = sim_alloc(sizeof *message);
    *message = (struct message){.parcel.deliver = deliver, .kind = kind, .from = from, .to = to};
    return message;
}

static void send_message(struct sim_cm_id *id, enum kind kind, enum reason reason, const void *data,
                         size_t bytes)
{
    struct message *message = create_message(kind, id->number, id->peer_number);
    message->source = id->user.route.addr.src_sin;
    message->destination = id->user.route.addr.dst_sin;
    message->terms = id->own;
    message->reason = reason;
    if (bytes > 0) {
        memcpy(message->data, data, bytes);
    }
    id->lane = id->lane != NULL ? id->lane : open_lane(id->host, id->peer_host);
    sim_lane_send(id->lane, &message->parcel, MESSAGE_BYTES, 1);
}

static void send_plain(struct sim_cm_id *id, enum kind kind)
{
    send_message(id, kind, 0, NULL, 0);
}

static void reject(struct sim_cm_id *id, enum reason reason, const void *data, size_t bytes)
{
    send_message(id, REJECTION, reason, data, bytes);
    enter(id, SIM_CM_CLOSED);
}

/* Answers a message that no identifier is there to take. */
static void answer_for_nobody(const struct message *message, enum kind kind, enum reason reason)
{
    struct message *answer = create_message(kind, message->to, message->from);
    answer->reason = reason;
    struct sim_lane *lane = open_lane(message->parcel.lane->to, message->parcel.lane->from);
    sim_lane_send(lane, &answer->parcel, MESSAGE_BYTES, 1);
    sim_lane_release(lane);
}

void sim_cm_send_request(struct sim_cm_id *id, const void *data, size_t bytes)
{
    if (bytes > 0) {
        memcpy(id->request_data, data, bytes);
    }
    id->peer_number = NO_ID;
    send_message(id, REQUEST, 0, data, bytes);
    enter(id, SIM_CM_REQUEST_SENT);
}

void sim_cm_send_reply(struct sim_cm_id *id, const void *data, size_t bytes)
{
    send_message(id, REPLY, 0, data, bytes);
    enter(id, SIM_CM_REPLY_SENT);
}

void sim_cm_send_ready(struct sim_cm_id *id)
{
    send_plain(id, READY);
    enter(id, SIM_CM_ESTABLISHED);
}

void sim_cm_send_rejection(struct sim_cm_id *id, const void *data, size_t bytes)
{
    reject(id, REASON_CONSUMER, data, bytes);
}

void sim_cm_send_disconnection(struct sim_cm_id *id)
{
    if (id->state == SIM_CM_ESTABLISHED) {
        send_plain(id, DISCONNECT_REQUEST);
        enter(id, SIM_CM_DISCONNECT_SENT);
    } else if (id->state == SIM_CM_DISCONNECT_RECEIVED) {
        send_plain(id, DISCONNECT_REPLY);
        enter(id, SIM_CM_TIME_WAIT);
    }
}

void sim_cm_confirm(struct sim_cm_id *id)
{
    enter(id, SIM_CM_ESTABLISHED);
    post(id, RDMA_CM_EVENT_ESTABLISHED, 0);
}

static bool is_in_handshake(const struct sim_cm_id *id)
{
    return id->state >= SIM_CM_REQUEST_SENT && id->state < SIM_CM_ESTABLISHED;
}

void sim_cm_abandon(struct sim_cm_id *id)
{
    if (is_in_handshake(id)) {
        reject(id, id->state == SIM_CM_REQUEST_SENT ? REASON_TIMEOUT : REASON_CONSUMER, NULL, 0);
    }
    sim_cm_send_disconnection(id);
    enter(id, SIM_CM_CLOSED);
    sim_lane_release(id->lane);
    id->lane = NULL;
}

static void give_up(struct sim_cm_id *id)
{
    if (id->state == SIM_CM_DISCONNECT_SENT) {
        enter(id, SIM_CM_TIME_WAIT);
        post(id, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
    } else {
        enter(id, SIM_CM_CLOSED);
        post(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
    }
}

static void on_timer(struct sim_timer *timer)
{
    struct sim_cm_id *id = container_of(timer, struct sim_cm_id, timer);
    if (id->state == SIM_CM_TIME_WAIT) {
        enter(id, SIM_CM_CLOSED);
        post(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
    } else if (id->tries++ == MAX_TRIES) {
        give_up(id);
    } else {
        sim_timer_set(timer, sim_after_ns(RESPONSE_TIMEOUT_NS));
        if (id->request_was_dropped) {
            id->request_was_dropped = false;
            send_message(id, REQUEST, 0, id->request_data, sizeof id->request_data);
        }
    }
}

/* An event gives the depths as its receiver sees them. */
static struct rdma_conn_param parameters_in(const struct message *message, uint8_t data_bytes)
{
    struct rdma_conn_param parameters = message->terms.parameters;
    parameters.responder_resources = message->terms.parameters.initiator_depth;
    parameters.initiator_depth = message->terms.parameters.responder_resources;
    parameters.private_data = message->data;
    parameters.private_data_len = data_bytes;
    return parameters;
}

static void admit(struct sim_cm_id *listener, const struct message *request)
{
    struct sim_cm_id *id = sim_cm_id_create(listener->channel, listener->host);
    id->user.route.addr.src_sin = request->destination;
    id->user.route.addr.dst_sin = request->source;
    id->peer_host = request->parcel.lane->from;
    id->peer_number = request->from;
    id->peer = request->terms;
    id->own.ack_timeout = request->terms.ack_timeout;
    sim_cm_set_route(id);
    enter(id, SIM_CM_REQUEST_RECEIVED);
    list_push_back(&listener->requests, &id->request_node);
    listener->request_count++;
    sim_cm_post((struct rdma_cm_event){&id->user,
                                       &listener->user,
                                       RDMA_CM_EVENT_CONNECT_REQUEST,
                                       0,
                                       {parameters_in(request, SIM_CM_REQUEST_DATA_BYTES)}});
}

static void on_request(const struct message *request)
{
    struct sim_cm_id *listener =
        sim_cm_find_listener(request->parcel.lane->to, &request->destination);
    struct sim_cm_id *sender = sim_cm_id_find(request->from);
    if (listener == NULL) {
        answer_for_nobody(request, REJECTION, REASON_NO_LISTENER);
    } else if (listener->request_count < listener->backlog) {
        admit(listener, request);
    } else if (sender != NULL) {
        sender->request_was_dropped = true;
    }
}

static void on_reply(struct sim_cm_id *id, const struct message *reply)
{
    id->peer_number = reply->from;
    id->peer = reply->terms;
    enter(id, SIM_CM_REPLY_RECEIVED);
    sim_cm_post((struct rdma_cm_event){&id->user,
                                       NULL,
                                       RDMA_CM_EVENT_CONNECT_RESPONSE,
                                       0,
                                       {parameters_in(reply, SIM_CM_REPLY_DATA_BYTES)}});
}

static void on_rejection(struct sim_cm_id *id, const struct message *rejection)
{
    struct rdma_conn_param data = {.private_data = rejection->data,
                                   .private_data_len = SIM_CM_REJECT_DATA_BYTES};
    bool gets_events = id->state != SIM_CM_REQUEST_RECEIVED; /* Only once it has accepted. */
    enter(id, SIM_CM_CLOSED);
    if (gets_events) {
        sim_cm_post((struct rdma_cm_event){
            &id->user, NULL, RDMA_CM_EVENT_REJECTED, (int)rejection->reason, {data}});
    }
}

static void on_disconnect_request(struct sim_cm_id *id, const struct message *request)
{
    if (id == NULL || id->state >= SIM_CM_TIME_WAIT) {
        answer_for_nobody(request, DISCONNECT_REPLY, 0);
    } else if (id->state != SIM_CM_DISCONNECT_RECEIVED) {
        enter(id, SIM_CM_DISCONNECT_RECEIVED);
        post(id, RDMA_CM_EVENT_DISCONNECTED, 0);
    }
}

/* One that gives up before any reply can name the passive side only by its own number. */
static struct sim_cm_id *find_receiver(const struct message *message)
{
    if (message->to == NO_ID) {
        return sim_cm_id_find_by_peer(message->parcel.lane->to, message->from);
    }
    struct sim_cm_id *id = sim_cm_id_find(message->to);
    bool is_meant = id != NULL && id->state >= SIM_CM_REQUEST_SENT &&
                    (id->peer_number == message->from || id->peer_number == NO_ID);
    return is_meant ? id : NULL;
}

static void deliver(struct sim_parcel *parcel)
{
    const struct message *message = container_of(parcel, struct message, parcel);
    struct sim_cm_id *id = message->kind == REQUEST ? NULL : find_receiver(message);
    enum sim_cm_state state = id != NULL ? id->state : SIM_CM_CLOSED;
    if (message->kind == REQUEST) {
        on_request(message);
    } else if (message->kind == DISCONNECT_REQUEST) {
        on_disconnect_request(id, message);
    } else if (message->kind == REPLY && state == SIM_CM_REQUEST_SENT) {
        on_reply(id, message);
    } else if (message->kind == READY && state == SIM_CM_REPLY_SENT) {
        sim_cm_confirm(id);
    } else if (message->kind == REJECTION && state <= SIM_CM_ESTABLISHED) {
        on_rejection(id, message);
    } else if (message->kind == DISCONNECT_REPLY && state == SIM_CM_DISCONNECT_SENT) {
        enter(id, SIM_CM_TIME_WAIT);
        post(id, RDMA_CM_EVENT_DISCONNECTED, 0);
    }
}
