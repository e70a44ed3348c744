/* A connection's queue pairs, whichever method made them, and the work that is posted on them. */
#include "transports/openib/wire_internal.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/races.h"

enum {
    ENDLESS_RETRIES = 7,
    RNR_TIMER_320_US = 10
};

uint32_t openib_credit_queue(const struct receive_queues *queues)
{
    uint32_t queue = 0;
    while (queue < queues->count && !queues->at[queue].per_peer) {
        queue++;
    }
    return queue;
}

uint32_t openib_credit_reserve(const struct receive_queues *queues)
{
    uint32_t reserve = 0;
    for (uint32_t queue = 0; queue < queues->count; queue++) {
        reserve += queues->at[queue].reserve;
    }
    return reserve;
}

/* A replay's pump soon makes room, and the trace says whether a send ran out of retries. */
uint8_t openib_rnr_retries(const struct openib_wire *wire, uint32_t queue)
{
    if (wire->params->queues.at[queue].per_peer) {
        return 0;
    }
    return wire->replays ? ENDLESS_RETRIES : (uint8_t)wire->params->rnr_retry;
}

uint8_t openib_rnr_timer(const struct openib_wire *wire)
{
    return wire->replays ? RNR_TIMER_320_US : (uint8_t)wire->params->min_rnr_timer;
}

struct openib_connection *openib_connection_create(struct openib_wire *wire, int32_t peer)
{
    struct openib_connection *connection = memory_zeroed(
        1, sizeof(*connection) + wire->params->queues.count * sizeof(struct openib_pair));
    connection->wire = wire;
    connection->peer = peer;
    return connection;
}

void openib_connection_free(struct openib_connection *connection)
{
    for (uint32_t queue = 0; queue < connection->wire->params->queues.count; queue++) {
        if (connection->pairs[queue].own_ring != NULL) {
            openib_ring_fini(connection->pairs[queue].own_ring);
            free(connection->pairs[queue].own_ring);
        }
    }
    free(connection);
}

/* Each way there is one more for the clear-to-send message. */
static struct ibv_qp_cap capacities(const struct receive_queues *queues, uint32_t queue)
{
    const struct receive_queue *entry = &queues->at[queue];
    uint32_t reserve = queue == openib_credit_queue(queues) ? openib_credit_reserve(queues) + 1 : 0;
    uint32_t transfers = queue + 1 == queues->count ? OPENIB_TRANSFER_SLOTS : 0;
    return (struct ibv_qp_cap){
        .max_send_wr = openib_send_slots(entry) + reserve + transfers,
        .max_recv_wr = entry->per_peer ? entry->count + reserve : 0,
        .max_send_sge = 1,
        .max_recv_sge = 1,
    };
}

struct ibv_qp_init_attr openib_pair_attributes(struct openib_wire *wire, uint32_t queue)
{
    return (struct ibv_qp_init_attr){
        .send_cq = wire->cq,
        .recv_cq = wire->cq,
        .srq = wire->shared_rings[queue].shared,
        .cap = capacities(&wire->params->queues, queue),
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };
}

/* Past the device's limit the queue stays as it is, and an overrun would end the job. */
static void make_room_for_completions(struct openib_wire *wire, uint32_t queue)
{
    const struct receive_queue *entry = &wire->params->queues.at[queue];
    struct ibv_qp_cap cap = capacities(&wire->params->queues, queue);
    wire->completions_needed += cap.max_recv_wr + cap.max_send_wr - entry->max_sends;
    size_t most = (size_t)wire->port.limits.max_cqe;
    if ((size_t)wire->cq->cqe < min_size(wire->completions_needed, most)) {
        ibv_resize_cq(wire->cq, (int)min_size(2 * wire->completions_needed, most));
    }
}

void openib_connection_adopt(struct openib_connection *connection, uint32_t queue,
                             struct ibv_qp *qp)
{
    struct openib_wire *wire = connection->wire;
    struct openib_pair *pair = &connection->pairs[queue];
    const struct receive_queue *entry = &wire->params->queues.at[queue];
    struct openib_ring ring = {.wire = wire, .qp = qp, .buffer_bytes = entry->bytes};
    free(pair->own_ring); /* Of an attempt that failed before it had buffers. */
    *pair = (struct openib_pair){connection, queue, qp,
                                 entry->per_peer ? memory_copy(&ring, sizeof(ring)) : NULL};
    make_room_for_completions(wire, queue);
    spin_acquire(&wire->pairs_guard);
    map_put(&wire->pairs, qp->qp_num, pair);
    spin_release(&wire->pairs_guard);
}

struct openib_ring *openib_connection_ring(struct openib_connection *connection, uint32_t queue)
{
    struct openib_ring *shared = &connection->wire->shared_rings[queue];
    return shared->shared != NULL ? shared : connection->pairs[queue].own_ring;
}

void openib_connection_report(struct openib_connection *connection, enum openib_event_kind kind)
{
    struct openib_event *event =
        openib_event_create(connection->wire, connection->peer, kind, 0, 0);
    event->connection = connection;
    inbox_post(connection->wire->context->inbox, &event->event);
}

void openib_connection_clear(struct openib_connection *connection)
{
    struct openib_wire *wire = connection->wire;
    pthread_mutex_lock(&wire->mutex);
    wire->connector->clear(connection);
    pthread_mutex_unlock(&wire->mutex);
}

void openib_connection_disconnect(struct openib_connection *connection)
{
    struct openib_wire *wire = connection->wire;
    pthread_mutex_lock(&wire->mutex);
    wire->connector->disconnect(connection);
    pthread_mutex_unlock(&wire->mutex);
}

void openib_connection_post(struct openib_connection *connection, struct openib_work *work)
{
    static const enum ibv_wr_opcode opcodes[] = {[OPENIB_SEND] = IBV_WR_SEND_WITH_IMM,
                                                 [OPENIB_WRITE] = IBV_WR_RDMA_WRITE,
                                                 [OPENIB_READ] = IBV_WR_RDMA_READ};
    races_note(RACE_GIVE, &work->completion);
    struct openib_wire *wire = connection->wire;
    struct ibv_sge piece = {(uintptr_t)work->local, (uint32_t)work->bytes, 0};
    struct ibv_send_wr request = {
        .wr_id = (uintptr_t)work + OPENIB_SEND_MARK,
        .sg_list = &piece,
        .num_sge = work->bytes > 0,
        .opcode = opcodes[work->operation],
        .send_flags = work->operation == OPENIB_SEND ? IBV_SEND_SOLICITED : 0,
        .wr.rdma = {work->remote.address, (uint32_t)work->remote.key},
    };
    if (work->bytes > 0) {
        piece.lkey = ((const struct ibv_mr *)work->memory->handle)->lkey;
    }
    static_assert(sizeof(work->header) == sizeof(request.imm_data), "it is the immediate data");
    memcpy(&request.imm_data, &work->header, sizeof(request.imm_data));
    work->completion.source = wire->source;
    work->completion.peer = connection->peer;
    work->completion.kind = OPENIB_EVENT_DONE;
    work->completion.channel = openib_channel(OPENIB_EVENT_DONE, work->queue);
    if (gate_wire_fault(FAULT_QP_ERROR, connection->peer) != NULL) {
        ibv_modify_qp(connection->pairs[work->queue].qp,
                      &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
    }
    struct ibv_send_wr *refused = NULL;
    wire->work_in_flight++;
    inbox_count_unsent(wire->context->inbox, 1);
    int error = ibv_post_send(connection->pairs[work->queue].qp, &request, &refused);
    if (error != 0) {
        inbox_count_unsent(wire->context->inbox, -1);
        openib_wire_fail(wire, connection->peer, "cannot post a work request: %s", strerror(error));
    }
}
