/* Connections through librdmacm.
 *
 * The lower rank initiates, with one id for each queue pair: resolve the address, resolve the
 * route, create the queue pair, connect. A higher rank that wants to send makes one throwaway
 * request, which the lower rejects as the wrong direction before it starts the real connection.
 * Each side posts one receive on queue pair 0 first, for the peer's clear-to-send message. */
#include "transports/openib/wire_internal.h"

#include <errno.h>
#include <ifaddrs.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/usage.h"

enum {
    THROWAWAY = RECEIVE_QUEUES_MAX, /* In place of a queue. */
    WRONG_DIRECTION = 0x57,         /* The private data of its rejection. */
    BACKLOG = 1024
};

/* The private data of a request. */
struct request {
    uint8_t secret[JOB_SECRET_BYTES];
    uint32_t rank, queue;
    struct sockaddr_in listener;
};

struct attempt {
    struct peer *peer;
    struct rdma_cm_id *id;
    uint32_t queue, route_errors;
};

struct peer {
    struct openib_connection *connection;
    uint32_t established;
    struct attempt attempts[THROWAWAY + 1];
};

struct rdmacm {
    struct rdma_event_channel *channel;
    struct rdma_cm_id *listener;
    struct sockaddr_in address;
    struct map peers;
};

static struct rdmacm *rdmacm_of(const struct openib_wire *wire)
{
    return wire->connector_state;
}

static struct peer *find_peer(struct openib_wire *wire, int32_t rank)
{
    struct peer *peer = map_get(&rdmacm_of(wire)->peers, (uint64_t)rank);
    if (peer == NULL) {
        peer = memory_zeroed(1, sizeof(*peer));
        peer->connection = openib_connection_create(wire, rank);
        for (uint32_t queue = 0; queue <= THROWAWAY; queue++) {
            peer->attempts[queue] = (struct attempt){.peer = peer, .queue = queue};
        }
        map_put(&rdmacm_of(wire)->peers, (uint64_t)rank, peer);
    }
    return peer;
}

/* Takes the result of a call that sets errno. */
static bool check(const struct attempt *attempt, int result, const char *step)
{
    const struct openib_connection *connection = attempt->peer->connection;
    if (result != 0) {
        openib_wire_fail(connection->wire, connection->peer, "rdmacm cannot %s: %s", step,
                         strerror(errno));
    }
    return result == 0;
}

static void end_attempt(struct attempt *attempt)
{
    if (attempt->id != NULL && attempt->id->qp != NULL) {
        usage_add(USAGE_QUEUE_PAIRS, -1);
        rdma_destroy_qp(attempt->id);
    }
    if (attempt->id != NULL) {
        rdma_destroy_id(attempt->id);
        attempt->id = NULL;
    }
}

static bool create_pair(struct attempt *attempt)
{
    struct openib_connection *connection = attempt->peer->connection;
    struct openib_wire *wire = connection->wire;
    bool throwaway = attempt->queue == THROWAWAY;
    struct ibv_qp_init_attr attributes =
        openib_pair_attributes(wire, throwaway ? 0 : attempt->queue);
    if (throwaway) {
        attributes.cap = (struct ibv_qp_cap){1, 1, 1, 1, 0};
    }
    if (!check(attempt, rdma_create_qp(attempt->id, wire->port.pd, &attributes),
               "create a queue pair")) {
        return false;
    }
    usage_add(USAGE_QUEUE_PAIRS, 1);
    if (!throwaway) {
        openib_connection_adopt(connection, attempt->queue, attempt->id->qp);
    }
    struct ibv_recv_wr clear = {.wr_id = OPENIB_BARE_RECEIVE};
    struct ibv_recv_wr *refused = NULL;
    return attempt->queue != 0 ||
           check(attempt, errno = ibv_post_recv(attempt->id->qp, &clear, &refused),
                 "post a receive");
}

static struct rdma_conn_param connection_parameters(const struct attempt *attempt)
{
    const struct openib_wire *wire = attempt->peer->connection->wire;
    return (struct rdma_conn_param){
        .responder_resources = (uint8_t)wire->params->outstanding_reads,
        .initiator_depth = (uint8_t)wire->params->outstanding_reads,
        .retry_count = (uint8_t)wire->params->retry_count,
        .rnr_retry_count =
            attempt->queue != THROWAWAY ? openib_rnr_retries(wire, attempt->queue) : 0,
    };
}

static bool set_timeout(const struct attempt *attempt)
{
    uint8_t timeout = (uint8_t)attempt->peer->connection->wire->params->timeout;
    return check(attempt,
                 rdma_set_option(attempt->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
                                 sizeof(timeout)),
                 "set btl_openib_ib_timeout");
}

/* ---- Dialling. ---- */

static void begin_attempt(struct attempt *attempt, struct sockaddr_in to)
{
    const struct openib_wire *wire = attempt->peer->connection->wire;
    struct sockaddr_in from = {.sin_family = AF_INET,
                               .sin_addr = rdmacm_of(wire)->address.sin_addr};
    if (check(attempt, rdma_create_id(rdmacm_of(wire)->channel, &attempt->id, attempt, RDMA_PS_TCP),
              "create an id") &&
        set_timeout(attempt)) {
        check(attempt,
              rdma_resolve_addr(attempt->id, (struct sockaddr *)&from, (struct sockaddr *)&to,
                                (int)wire->params->rdmacm_resolve_timeout_ms),
              "resolve the peer's address");
    }
}

static void dial_listener(struct openib_wire *wire, int32_t rank, struct sockaddr_in listener)
{
    if (map_get(&rdmacm_of(wire)->peers, (uint64_t)rank) != NULL) {
        return;
    }
    struct peer *peer = find_peer(wire, rank);
    if (rank < (int32_t)wire->context->place.rank) {
        begin_attempt(&peer->attempts[THROWAWAY], listener);
        return;
    }
    for (uint32_t queue = 0; queue < wire->params->queues.count; queue++) {
        begin_attempt(&peer->attempts[queue], listener);
    }
}

static void dial(struct openib_wire *wire, int32_t rank, const struct openib_address *address)
{
    dial_listener(wire, rank,
                  (struct sockaddr_in){
                      .sin_family = AF_INET, .sin_port = address->port, .sin_addr = {address->ip}});
}

static void resolve_route(struct openib_wire *wire, struct attempt *attempt)
{
    check(attempt, rdma_resolve_route(attempt->id, (int)wire->params->rdmacm_resolve_timeout_ms),
          "resolve a route");
}

static void send_request(struct openib_wire *wire, struct attempt *attempt)
{
    struct request request = {.rank = wire->context->place.rank,
                              .queue = attempt->queue,
                              .listener = rdmacm_of(wire)->address};
    memcpy(request.secret, wire->context->place.board->job.secret, JOB_SECRET_BYTES);
    struct rdma_conn_param parameters = connection_parameters(attempt);
    parameters.private_data = &request;
    parameters.private_data_len = sizeof(request);
    if (create_pair(attempt)) {
        check(attempt, rdma_connect(attempt->id, &parameters), "connect");
    }
}

/* ---- Answering. ---- */

static void reject(struct rdma_cm_id *id, uint8_t reason)
{
    rdma_reject(id, &reason, sizeof(reason));
    rdma_destroy_id(id);
}

static void on_request(struct openib_wire *wire, struct rdma_cm_id *id,
                       const struct request *request)
{
    const struct world_place *place = &wire->context->place;
    bool from_job = job_admits(&place->board->job, request->secret, request->rank) &&
                    request->rank != place->rank && request->listener.sin_family == AF_INET;
    if (from_job && request->rank > place->rank) {
        reject(id, WRONG_DIRECTION);
        dial_listener(wire, (int32_t)request->rank, request->listener);
        return;
    }
    struct attempt *attempt =
        from_job && request->queue < wire->params->queues.count
            ? &find_peer(wire, (int32_t)request->rank)->attempts[request->queue]
            : NULL;
    if (attempt == NULL || attempt->id != NULL) {
        reject(id, 0);
        return;
    }
    attempt->id = id;
    id->context = attempt;
    struct rdma_conn_param parameters = connection_parameters(attempt);
    if (set_timeout(attempt) && create_pair(attempt)) {
        check(attempt, rdma_accept(id, &parameters), "accept");
    }
}

/* ---- Events. ---- */

static void on_established(struct openib_wire *wire, struct attempt *attempt)
{
    struct ibv_qp_attr timer = {.min_rnr_timer = openib_rnr_timer(wire)};
    if (check(attempt, errno = ibv_modify_qp(attempt->id->qp, &timer, IBV_QP_MIN_RNR_TIMER),
              "set btl_openib_ib_min_rnr_timer") &&
        ++attempt->peer->established == wire->params->queues.count) {
        openib_connection_report(attempt->peer->connection, OPENIB_EVENT_READY);
    }
}

static void on_event(struct openib_wire *wire, const struct rdma_cm_event *event, uint8_t reason)
{
    struct attempt *attempt = event->id->context;
    enum rdma_cm_event_type type = event->event;
    if (type == RDMA_CM_EVENT_ADDR_RESOLVED ||
        (type == RDMA_CM_EVENT_ROUTE_ERROR &&
         attempt->route_errors++ < wire->params->rdmacm_retry_count)) {
        resolve_route(wire, attempt);
    } else if (type == RDMA_CM_EVENT_ROUTE_RESOLVED) {
        send_request(wire, attempt);
    } else if (type == RDMA_CM_EVENT_ESTABLISHED) {
        on_established(wire, attempt);
    } else if (type == RDMA_CM_EVENT_REJECTED && reason == WRONG_DIRECTION) {
        end_attempt(attempt);
    } else if (type == RDMA_CM_EVENT_DISCONNECTED) {
        rdma_disconnect(attempt->id);
    } else if (type != RDMA_CM_EVENT_TIMEWAIT_EXIT && type != RDMA_CM_EVENT_ADDR_CHANGE) {
        openib_wire_fail(wire, attempt != NULL ? attempt->peer->connection->peer : WAIT_NOBODY,
                         "rdmacm reports %s with status %d", rdma_event_str(type), event->status);
    }
}

/* An id cannot be destroyed before its event is acknowledged, so the event is copied. */
static void on_readable(struct openib_wire *wire)
{
    struct rdma_cm_event *lent = NULL;
    if (rdma_get_cm_event(rdmacm_of(wire)->channel, &lent) != 0) {
        return;
    }
    struct rdma_cm_event event = *lent;
    union {
        struct request request;
        uint8_t rejection;
    } data = {0};
    if (event.param.conn.private_data != NULL) {
        memcpy(&data, event.param.conn.private_data,
               min_size(sizeof(data), event.param.conn.private_data_len));
    }
    rdma_ack_cm_event(lent);
    if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        on_request(wire, event.id, &data.request);
    } else {
        on_event(wire, &event, data.rejection);
    }
}

static void clear(struct openib_connection *connection)
{
    struct ibv_send_wr request = {
        .wr_id = OPENIB_BARE_SEND, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SOLICITED};
    struct ibv_send_wr *refused = NULL;
    struct attempt *first = &find_peer(connection->wire, connection->peer)->attempts[0];
    check(first, errno = ibv_post_send(first->id->qp, &request, &refused), "send clear-to-send");
}

static void disconnect(struct openib_connection *connection)
{
    struct peer *peer = find_peer(connection->wire, connection->peer);
    for (uint32_t queue = 0; queue < connection->wire->params->queues.count; queue++) {
        rdma_disconnect(peer->attempts[queue].id);
    }
}

/* ---- The listener. ---- */

static bool listen_at(struct openib_wire *wire, uint32_t ip)
{
    struct rdmacm *rdmacm = rdmacm_of(wire);
    rdmacm->address = (struct sockaddr_in){.sin_family = AF_INET,
                                           .sin_port = htons((uint16_t)wire->params->rdmacm_port),
                                           .sin_addr = {ip}};
    struct rdma_cm_id *id = NULL;
    if (rdma_create_id(rdmacm->channel, &id, NULL, RDMA_PS_TCP) != 0) {
        return false;
    }
    errno = EADDRNOTAVAIL;
    if (rdma_bind_addr(id, (struct sockaddr *)&rdmacm->address) != 0 ||
        id->verbs != wire->port.device || id->port_num != wire->port.number ||
        rdma_listen(id, BACKLOG) != 0) {
        int error = errno;
        rdma_destroy_id(id);
        errno = error;
        return false;
    }
    rdmacm->listener = id;
    rdmacm->address.sin_port = rdma_get_src_port(id);
    return true;
}

/* An InfiniBand port's address is not in its GID. */
static void listen_at_any_interface(struct openib_wire *wire)
{
    struct ifaddrs *first = NULL;
    if (getifaddrs(&first) != 0) {
        return;
    }
    for (const struct ifaddrs *interface = first; interface != NULL;
         interface = interface->ifa_next) {
        const struct sockaddr_in *address = (const struct sockaddr_in *)interface->ifa_addr;
        if (address != NULL && address->sin_family == AF_INET &&
            listen_at(wire, address->sin_addr.s_addr)) {
            break;
        }
    }
    freeifaddrs(first);
}

static enum hangar_status open_rdmacm(struct openib_wire *wire, struct openib_address *address,
                                      struct hangar_error *error)
{
    struct rdmacm *rdmacm = wire->connector_state = memory_zeroed(1, sizeof(*rdmacm));
    rdmacm->channel = rdma_create_event_channel();
    if (rdmacm->channel != NULL && openib_port_ipv4(&wire->port) != 0) {
        listen_at(wire, openib_port_ipv4(&wire->port));
    } else if (rdmacm->channel != NULL) {
        listen_at_any_interface(wire);
    }
    if (rdmacm->channel == NULL || rdmacm->listener == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM,
                                "rdmacm cannot listen on an IPv4 address of the port: %s",
                                strerror(errno));
    }
    wire->connector_fds[0] = rdmacm->channel->fd;
    address->ip = rdmacm->address.sin_addr.s_addr;
    address->port = rdmacm->address.sin_port;
    return HANGAR_OK;
}

static void close_rdmacm(struct openib_wire *wire)
{
    struct rdmacm *rdmacm = rdmacm_of(wire);
    struct peer *peer = NULL;
    for (size_t cursor = 0; (peer = map_next(&rdmacm->peers, &cursor)) != NULL;) {
        for (uint32_t queue = 0; queue <= THROWAWAY; queue++) {
            end_attempt(&peer->attempts[queue]);
        }
        openib_connection_free(peer->connection);
        free(peer);
    }
    map_clear(&rdmacm->peers);
    if (rdmacm->listener != NULL) {
        rdma_destroy_id(rdmacm->listener);
    }
    if (rdmacm->channel != NULL) {
        rdma_destroy_event_channel(rdmacm->channel);
    }
    free(rdmacm);
}

const struct openib_connector openib_rdmacm = {open_rdmacm, on_readable, dial,
                                               clear,       disconnect,  close_rdmacm};
