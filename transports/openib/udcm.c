/* Connections by datagram.
 *
 * Both sides send the same message: their queue-pair numbers, how far they have come, and how far
 * they know the other to have come. So crossed dials need no rule, and a repeat does no harm. A
 * side repeats itself, ever more slowly, until the other has heard it. Ranks repeat out of step, or
 * a crowd that has overrun one peer's datagram queue would do so again.
 *
 * If every queue is shared, a side that dials has its buffers posted already. Crossed dials then
 * take two datagrams each way, and the protocol half is woken once, for READY and CLEAR together.
 */
#include "transports/openib/wire_internal.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "engine/base/usage.h"
#include "transports/openib/datagrams.h"

enum {
    REPEAT_TICK_NS = 50 * 1000 * 1000,
    STAGGER_NS = 10 * 1000,
    GIVE_UP_TICKS = 2048
};

enum stage {
    STAGE_UNKNOWN,
    STAGE_PAIRS_MADE,
    STAGE_BUFFERS_POSTED
};

struct message {
    uint8_t secret[JOB_SECRET_BYTES];
    struct openib_address address;
    uint32_t rank;
    uint32_t qp_numbers[RECEIVE_QUEUES_MAX];
    uint8_t stage, stage_heard, wants_answer, mtu;
};

static_assert(sizeof(struct message) <= DATAGRAM_BYTES, "a message is one datagram");

struct peer {
    struct list unanswered_node;
    struct openib_connection *connection;
    struct ibv_ah *path;
    uint32_t datagram_qp;
    enum stage stage, its_stage;
    uint32_t ticks; /* Since it was first asked. */
    bool told_ready, told_clear, failed;
};

struct udcm {
    struct datagrams *datagrams;
    struct openib_address address;
    int timer_fd;
    long first_tick_ns;
    bool ticking;
    struct map peers;
    struct list unanswered;
};

static struct udcm *udcm_of(const struct openib_wire *wire)
{
    return wire->connector_state;
}

/* Takes an errno. */
static bool check(struct peer *peer, int error, const char *step)
{
    if (error != 0) {
        peer->failed = true;
        list_remove(&peer->unanswered_node);
        openib_wire_fail(peer->connection->wire, peer->connection->peer, "udcm cannot %s: %s", step,
                         strerror(error));
    }
    return error == 0;
}

/* ---- Queue pairs. ---- */

static bool create_pair(struct peer *peer, uint32_t queue)
{
    struct openib_wire *wire = peer->connection->wire;
    struct ibv_qp_init_attr attributes = openib_pair_attributes(wire, queue);
    struct ibv_qp *qp = ibv_create_qp(wire->port.pd, &attributes);
    if (qp == NULL) {
        return check(peer, errno, "create a queue pair");
    }
    usage_add(USAGE_QUEUE_PAIRS, 1);
    openib_connection_adopt(peer->connection, queue, qp);
    struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT,
                               .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
                               .port_num = wire->port.number};
    int fields = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    return check(peer, ibv_modify_qp(qp, &init, fields), "initialise a queue pair");
}

static bool connect_pair(struct peer *peer, uint32_t queue, const struct message *message)
{
    const struct openib_wire *wire = peer->connection->wire;
    struct ibv_qp *qp = peer->connection->pairs[queue].qp;
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = (enum ibv_mtu)min_size(wire->port.attributes.active_mtu, message->mtu),
        .dest_qp_num = message->qp_numbers[queue],
        .ah_attr = openib_port_path(&wire->port, message->address.gid, message->address.lid),
        .max_rd_atomic = (uint8_t)wire->params->outstanding_reads,
        .max_dest_rd_atomic = (uint8_t)wire->params->outstanding_reads,
        .min_rnr_timer = openib_rnr_timer(wire),
        .timeout = (uint8_t)wire->params->timeout,
        .retry_cnt = (uint8_t)wire->params->retry_count,
        .rnr_retry = openib_rnr_retries(wire, queue),
    };
    int to_receive = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    int to_send = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                  IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
    int error = ibv_modify_qp(qp, &attributes, to_receive);
    attributes.qp_state = IBV_QPS_RTS;
    return check(peer, error != 0 ? error : ibv_modify_qp(qp, &attributes, to_send),
                 "connect a queue pair");
}

static struct peer *add_peer(struct openib_wire *wire, int32_t rank,
                             const struct openib_address *address)
{
    struct peer *peer = memory_zeroed(1, sizeof(*peer));
    list_init(&peer->unanswered_node);
    peer->connection = openib_connection_create(wire, rank);
    peer->datagram_qp = address->datagram_qp;
    peer->stage = STAGE_PAIRS_MADE;
    map_put(&udcm_of(wire)->peers, (uint64_t)rank, peer);
    struct ibv_ah_attr path = openib_port_path(&wire->port, address->gid, address->lid);
    peer->path = ibv_create_ah(wire->port.pd, &path);
    check(peer, peer->path == NULL ? errno : 0, "find a path to the peer");
    for (uint32_t queue = 0; queue < wire->params->queues.count && !peer->failed; queue++) {
        create_pair(peer, queue);
    }
    return peer;
}

/* ---- Messages. ---- */

static void tell(struct peer *peer, bool wants_answer)
{
    const struct openib_wire *wire = peer->connection->wire;
    struct message message = {
        .address = udcm_of(wire)->address,
        .rank = wire->context->place.rank,
        .stage = peer->stage,
        .stage_heard = peer->its_stage,
        .wants_answer = wants_answer,
        .mtu = wire->port.attributes.active_mtu,
    };
    memcpy(message.secret, wire->context->place.board->job.secret, JOB_SECRET_BYTES);
    for (uint32_t queue = 0; queue < wire->params->queues.count; queue++) {
        message.qp_numbers[queue] = peer->connection->pairs[queue].qp->qp_num;
    }
    datagrams_send(udcm_of(wire)->datagrams, peer->path, peer->datagram_qp, &message,
                   sizeof(message));
}

static void update_timer(struct udcm *udcm)
{
    if (udcm->ticking == list_empty(&udcm->unanswered)) {
        udcm->ticking = !udcm->ticking;
        struct itimerspec ticks = {.it_interval.tv_nsec = REPEAT_TICK_NS,
                                   .it_value.tv_nsec = udcm->ticking ? udcm->first_tick_ns : 0};
        timerfd_settime(udcm->timer_fd, 0, &ticks, NULL);
    }
}

static void ask(struct peer *peer)
{
    struct udcm *udcm = udcm_of(peer->connection->wire);
    if (!peer->failed) {
        peer->ticks = 0;
        list_remove(&peer->unanswered_node);
        list_push_back(&udcm->unanswered, &peer->unanswered_node);
        tell(peer, true);
        update_timer(udcm);
    }
}

/* True if it is news that the peer has posted its buffers. */
static bool learn_stage(struct peer *peer, const struct message *message)
{
    const struct receive_queues *queues = &peer->connection->wire->params->queues;
    if (peer->its_stage == STAGE_UNKNOWN) {
        for (uint32_t queue = 0; queue < queues->count && !peer->failed; queue++) {
            connect_pair(peer, queue, message);
        }
        peer->its_stage = STAGE_PAIRS_MADE;
    }
    bool is_news = peer->its_stage < message->stage;
    peer->its_stage = is_news ? STAGE_BUFFERS_POSTED : peer->its_stage;
    return is_news;
}

/* A peer that has heard nothing has not connected its queue pairs, whatever it has posted. */
static void report(struct peer *peer, const struct message *message)
{
    bool is_clear =
        peer->its_stage == STAGE_BUFFERS_POSTED && message->stage_heard != STAGE_UNKNOWN;
    if (!peer->told_ready && (is_clear || peer->stage != STAGE_BUFFERS_POSTED)) {
        peer->told_ready = true;
        openib_connection_report(peer->connection, OPENIB_EVENT_READY);
    }
    if (!peer->told_clear && is_clear) {
        peer->told_clear = true;
        openib_connection_report(peer->connection, OPENIB_EVENT_CLEAR);
    }
}

static void on_message(struct openib_wire *wire, const struct message *message)
{
    const struct world_place *place = &wire->context->place;
    if (!job_admits(&place->board->job, message->secret, message->rank) ||
        message->rank == place->rank) {
        return;
    }
    struct peer *peer = map_get(&udcm_of(wire)->peers, message->rank);
    peer = peer != NULL ? peer : add_peer(wire, (int32_t)message->rank, &message->address);
    if (message->stage_heard >= peer->stage) {
        list_remove(&peer->unanswered_node);
    }
    bool is_news = learn_stage(peer, message);
    if (peer->failed) {
        return;
    }
    /* One that waits for our buffers hears of them soon enough, or else asks again. */
    if (is_news ? peer->stage == STAGE_BUFFERS_POSTED : message->wants_answer) {
        tell(peer, false);
    }
    report(peer, message);
}

static void on_tick(struct udcm *udcm)
{
    list_for_each (node, &udcm->unanswered) {
        struct peer *peer = container_of(node, struct peer, unanswered_node);
        uint32_t ticks = ++peer->ticks;
        if (ticks == GIVE_UP_TICKS) {
            check(peer, ETIMEDOUT, "get an answer");
        } else if (ticks > 1 && ((ticks & (ticks - 1)) == 0 || ticks % 32 == 0)) {
            tell(peer, true);
        }
    }
}

static void on_readable(struct openib_wire *wire)
{
    struct udcm *udcm = udcm_of(wire);
    struct message message;
    while (datagrams_receive(udcm->datagrams, &message, sizeof(message))) {
        on_message(wire, &message);
    }
    uint64_t ticks = 0;
    if (udcm->ticking && read(udcm->timer_fd, &ticks, sizeof(ticks)) > 0) {
        on_tick(udcm);
    }
    update_timer(udcm);
}

static void announce_buffers(struct peer *peer)
{
    if (peer->stage != STAGE_BUFFERS_POSTED) {
        peer->stage = STAGE_BUFFERS_POSTED;
        ask(peer);
    }
}

static void dial(struct openib_wire *wire, int32_t rank, const struct openib_address *address)
{
    const struct receive_queues *queues = &wire->params->queues;
    struct peer *peer = map_get(&udcm_of(wire)->peers, (uint64_t)rank);
    if (openib_credit_queue(queues) == queues->count) {
        announce_buffers(peer != NULL ? peer : add_peer(wire, rank, address));
    } else if (peer == NULL) {
        ask(add_peer(wire, rank, address));
    }
}

static void clear(struct openib_connection *connection)
{
    announce_buffers(map_get(&udcm_of(connection->wire)->peers, (uint64_t)connection->peer));
}

/* ---- Its life. ---- */

static enum hangar_status open_udcm(struct openib_wire *wire, struct openib_address *address,
                                    struct hangar_error *error)
{
    struct udcm *udcm = wire->connector_state = memory_zeroed(1, sizeof(*udcm));
    list_init(&udcm->unanswered);
    udcm->first_tick_ns =
        REPEAT_TICK_NS + (long)wire->context->place.rank * STAGGER_NS % REPEAT_TICK_NS;
    udcm->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    udcm->datagrams = udcm->timer_fd >= 0 ? datagrams_open(&wire->port) : NULL;
    if (udcm->datagrams == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "udcm cannot make its queue pair: %s",
                                strerror(errno));
    }
    wire->connector_fds[0] = datagrams_fd(udcm->datagrams);
    wire->connector_fds[1] = udcm->timer_fd;
    memcpy(address->gid, wire->port.gid.raw, sizeof(address->gid));
    address->lid = wire->port.attributes.lid;
    address->datagram_qp = datagrams_qp_number(udcm->datagrams);
    udcm->address = *address;
    return HANGAR_OK;
}

static void free_peer(struct peer *peer)
{
    struct openib_connection *connection = peer->connection;
    for (uint32_t queue = 0; queue < connection->wire->params->queues.count; queue++) {
        if (connection->pairs[queue].qp != NULL) {
            usage_add(USAGE_QUEUE_PAIRS, -1);
            ibv_destroy_qp(connection->pairs[queue].qp);
        }
    }
    if (peer->path != NULL) {
        ibv_destroy_ah(peer->path);
    }
    openib_connection_free(connection);
    free(peer);
}

static void close_udcm(struct openib_wire *wire)
{
    struct udcm *udcm = udcm_of(wire);
    if (udcm->datagrams != NULL) {
        datagrams_close(udcm->datagrams);
    }
    struct peer *peer = NULL;
    for (size_t cursor = 0; (peer = map_next(&udcm->peers, &cursor)) != NULL;) {
        free_peer(peer);
    }
    map_clear(&udcm->peers);
    if (udcm->timer_fd >= 0) {
        close(udcm->timer_fd);
    }
    free(udcm);
}

const struct openib_connector openib_udcm = {open_udcm, on_readable, dial, clear, NULL, close_udcm};
