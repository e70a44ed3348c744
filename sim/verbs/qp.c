#include "sim/verbs/qp.h"

#include <errno.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/verbs/cq.h"

#define FIRST_QP_NUMBER 17

/* Their memory only ever holds queue pairs, so a message may point at one that is gone. */
static struct list destroyed = {&destroyed, &destroyed};

static bool can_receive(enum ibv_qp_state state)
{
    return state == IBV_QPS_RTR || state == IBV_QPS_RTS || state == IBV_QPS_SQD;
}

static struct sim_qp *if_ready(struct sim_qp *qp, enum ibv_qp_type type)
{
    bool is_ready = qp != NULL && qp->verbs.qp_type == type && can_receive(qp->attributes.qp_state);
    return is_ready ? qp : NULL;
}

struct sim_qp *sim_qp_find(size_t host, uint32_t number, enum ibv_qp_type type)
{
    const struct sim_adapter *adapter = sim_adapter_of(host);
    return adapter == NULL
               ? NULL
               : if_ready(sim_table_find(&adapter->queue_pairs, number - FIRST_QP_NUMBER), type);
}

/* In a large run all of this is cold, and would otherwise be missed one line after another. */
static void prefetch_surroundings(const struct sim_qp *qp)
{
    sim_prefetch(qp->receives, sizeof *qp->receives);
    sim_prefetch(sim_pd_of(qp->verbs.pd), sizeof(struct sim_pd));
    sim_prefetch(sim_cq_of(qp->verbs.recv_cq), sizeof(struct sim_cq));
    sim_prefetch(qp->requester.sends.elements, qp->requester.sends.element_bytes);
    sim_prefetch(qp->responder.lane, sizeof(struct sim_lane));
}

struct sim_qp *sim_qp_find_receiver(const struct sim_message *message)
{
    size_t host = message->parcel.lane->to;
    uint32_t number = message->operation.to_qp;
    struct sim_qp *qp = message->likely_receiver;
    sim_prefetch(qp, sizeof *qp);
    bool is_right = qp != NULL && qp->verbs.qp_num == number && qp->host == host;
    qp = is_right ? if_ready(qp, IBV_QPT_RC) : sim_qp_find(host, number, IBV_QPT_RC);
    if (qp == NULL || qp->peer_host != message->parcel.lane->from) {
        return NULL;
    }
    prefetch_surroundings(qp);
    qp->likely_peer = message->sender;
    return qp;
}

void sim_qp_report(struct sim_qp *qp, enum ibv_event_type type)
{
    sim_object_report(&qp->object, (struct ibv_async_event){{.qp = &qp->verbs}, type});
}

static void flush_receives(struct sim_qp *qp)
{
    while (qp->own_receives.posted > 0) {
        struct ibv_wc completion = {.wr_id = sim_receive_queue_oldest(&qp->own_receives)->id,
                                    .status = IBV_WC_WR_FLUSH_ERR,
                                    .qp_num = qp->verbs.qp_num};
        sim_receive_queue_drop_oldest(&qp->own_receives);
        sim_cq_add(qp->verbs.recv_cq, &completion, false);
    }
}

void sim_qp_fail(struct sim_qp *qp)
{
    bool was_working = qp->attributes.qp_state != IBV_QPS_ERR;
    qp->attributes.qp_state = IBV_QPS_ERR;
    flush_receives(qp);
    sim_sends_flush(qp, true);
    sim_requesters_resume(&qp->receives->starved);
    if (was_working && qp->verbs.srq != NULL) {
        sim_qp_report(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
    }
}

void sim_qp_reset(struct sim_qp *qp)
{
    qp->attributes.qp_state = IBV_QPS_RESET;
    sim_sends_flush(qp, false);
    sim_requesters_resume(&qp->receives->starved);
    sim_ring_free(&qp->requester.sends);
    sim_receive_queue_clear(&qp->own_receives);
    sim_ring_free(&qp->responder.atomic_results);
    sim_lane_release(qp->requester.lane);
    sim_lane_release(qp->responder.lane);
    qp->requester.lane = qp->responder.lane = NULL;
    qp->responder.has_refused = false;
}

static void count_uses(const struct ibv_qp *qp, int change)
{
    sim_pd_of(qp->pd)->object.users += change;
    sim_cq_of(qp->send_cq)->object.users += change;
    sim_cq_of(qp->recv_cq)->object.users += change;
    if (qp->srq != NULL) {
        sim_srq_of(qp->srq)->object.users += change;
    }
}

static void destroy_qp(struct sim_object *object)
{
    struct sim_qp *qp = container_of(object, struct sim_qp, object);
    sim_qp_reset(qp);
    sim_table_remove(&object->device->adapter->queue_pairs, qp->verbs.qp_num - FIRST_QP_NUMBER);
    count_uses(&qp->verbs, -1);
    qp->verbs.qp_num = 0;
    list_push_front(&destroyed, &qp->object.node);
}

static struct sim_qp *allocate_qp(void)
{
    struct list *node = list_pop_front(&destroyed);
    return node != NULL
               ? memset(container_of(node, struct sim_qp, object.node), 0, sizeof(struct sim_qp))
               : sim_alloc(sizeof(struct sim_qp));
}

static bool queue_fits(uint32_t depth, uint32_t pieces)
{
    return depth <= (uint32_t)sim_device_limits.max_qp_wr &&
           pieces <= (uint32_t)sim_device_limits.max_sge;
}

static bool is_cq_of(const struct ibv_cq *cq, const struct ibv_context *context)
{
    return cq != NULL && cq->context == context;
}

static int check_creation(const struct ibv_context *context, const struct ibv_qp_init_attr *wanted)
{
    const struct ibv_qp_cap *cap = &wanted->cap;
    if (wanted->qp_type != IBV_QPT_RC && wanted->qp_type != IBV_QPT_UD) {
        return EOPNOTSUPP;
    }
    bool can_receive = wanted->srq != NULL ? wanted->srq->context == context
                                           : queue_fits(cap->max_recv_wr, cap->max_recv_sge);
    bool can_send = queue_fits(cap->max_send_wr, cap->max_send_sge) &&
                    cap->max_inline_data <= SIM_MAX_INLINE_BYTES;
    bool can_complete = is_cq_of(wanted->send_cq, context) && is_cq_of(wanted->recv_cq, context);
    return can_receive && can_send && can_complete && sim_device_has_room(context, SIM_OBJECT_QP)
               ? 0
               : EINVAL;
}

/* Inline data and the gather list share their room, so the larger of the two sets both. */
static void size_queues(struct sim_qp *qp, struct ibv_qp_cap *cap)
{
    uint32_t room_bytes = sim_max(cap->max_send_sge * sizeof(struct ibv_sge), cap->max_inline_data);
    qp->requester.sends.element_bytes =
        sizeof(struct sim_send) + sim_round_up(room_bytes, sizeof(uint64_t));
    bool shares = qp->verbs.srq != NULL;
    sim_receive_queue_init(&qp->own_receives, shares ? 0 : cap->max_recv_wr,
                           shares ? 0 : cap->max_recv_sge);
    qp->receives = shares ? &sim_srq_of(qp->verbs.srq)->queue : &qp->own_receives;
    *cap = (struct ibv_qp_cap){.max_send_wr = sim_queue_depth(cap->max_send_wr),
                               .max_recv_wr = qp->own_receives.depth,
                               .max_send_sge = room_bytes / sizeof(struct ibv_sge),
                               .max_recv_sge = qp->own_receives.max_pieces,
                               .max_inline_data = room_bytes};
    qp->attributes.cap = *cap;
}

SIM_EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    sim_call_begin();
    int error = check_creation(pd->context, wanted);
    if (error != 0) {
        return sim_verbs_fail(error);
    }
    struct sim_qp *qp = allocate_qp();
    sim_object_add(&qp->object, pd->context, SIM_OBJECT_QP, destroy_qp);
    uint32_t number = FIRST_QP_NUMBER + sim_table_add(&qp->object.device->adapter->queue_pairs, qp);
    qp->verbs = (struct ibv_qp){pd->context,      wanted->qp_context,        pd,
                                wanted->send_cq,  wanted->recv_cq,           wanted->srq,
                                .qp_num = number, .qp_type = wanted->qp_type};
    qp->host = qp->object.device->adapter->host;
    qp->signals_all = wanted->sq_sig_all != 0;
    qp->attributes.path_mtu = IBV_MTU_256;
    list_init(&qp->requester.starved_node);
    size_queues(qp, &wanted->cap);
    count_uses(&qp->verbs, 1);
    return &qp->verbs;
}

SIM_EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
    sim_call_begin();
    return sim_object_destroy(&sim_qp_of(qp)->object, "ibv_destroy_qp");
}

SIM_EXPORT int ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attributes, int mask,
                            struct ibv_qp_init_attr *creation)
{
    sim_call_begin();
    const struct sim_qp *qp = sim_qp_of(verbs);
    *attributes = qp->attributes;
    attributes->cur_qp_state = attributes->qp_state;
    *creation =
        (struct ibv_qp_init_attr){verbs->qp_context, verbs->send_cq, verbs->recv_cq, verbs->srq,
                                  attributes->cap,   verbs->qp_type, qp->signals_all};
    if ((mask & IBV_QP_STATE) != 0) {
        verbs->state = attributes->qp_state;
    }
    sim_call_was_fruitless();
    return 0;
}

int sim_qp_post_receive(struct ibv_qp *verbs, struct ibv_recv_wr *request,
                        struct ibv_recv_wr **refused)
{
    sim_call_begin();
    struct sim_qp *qp = sim_qp_of(verbs);
    if (verbs->srq != NULL || qp->attributes.qp_state == IBV_QPS_RESET) {
        *refused = request;
        return EINVAL;
    }
    int error = sim_receive_queue_post(&qp->own_receives, request, refused);
    if (qp->attributes.qp_state == IBV_QPS_ERR) {
        flush_receives(qp);
    }
    return error;
}

static bool fill(const struct sim_qp *qp, const struct sim_receive *receive, const void *data,
                 uint32_t bytes)
{
    const struct ibv_pd *pd = qp->verbs.srq != NULL ? qp->verbs.srq->pd : qp->verbs.pd;
    struct sim_pieces pieces = {receive->pieces, receive->piece_count};
    return sim_pieces_bytes(pieces) >= bytes &&
           sim_memory_scatter(pd, pieces, IBV_ACCESS_LOCAL_WRITE, data, bytes);
}

enum sim_reception sim_qp_receive(struct sim_qp *qp, const struct sim_operation *operation,
                                  const void *data, struct ibv_wc completion)
{
    const struct sim_receive *receive = sim_receive_queue_oldest(qp->receives);
    bool fits = data == NULL || fill(qp, receive, data, completion.byte_len);
    completion.wr_id = receive->id;
    sim_receive_queue_drop_oldest(qp->receives);
    if (qp->verbs.srq != NULL) {
        sim_srq_check_limit(sim_srq_of(qp->verbs.srq));
    }
    completion.qp_num = qp->verbs.qp_num;
    completion.status = fits ? IBV_WC_SUCCESS : IBV_WC_LOC_QP_OP_ERR;
    if (operation->opcode != IBV_WR_SEND) {
        completion.wc_flags |= IBV_WC_WITH_IMM;
        completion.imm_data = operation->immediate;
    }
    if (!sim_cq_add(qp->verbs.recv_cq, &completion, (operation->flags & IBV_SEND_SOLICITED) != 0)) {
        return SIM_RECEPTION_OVERRAN;
    }
    return fits ? SIM_RECEPTION_DONE : SIM_RECEPTION_BAD_BUFFER;
}
