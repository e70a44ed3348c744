/* Connecting, accepting and disconnecting, with the moves of the queue pair that go with them. */
#include <errno.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/random.h"
#include "sim/rdmacm/protocol.h"
#include "sim/verbs/address.h"
#include "sim/verbs/qp.h"

#define MAX_RETRY_COUNT 7

static bool knows_peer(const struct sim_cm_id *id)
{
    return id->state >= SIM_CM_REQUEST_RECEIVED && id->state <= SIM_CM_ESTABLISHED;
}

static int describe_init(const struct sim_cm_id *id, struct ibv_qp_attr *values)
{
    values->port_num = SIM_PORT;
    if (knows_peer(id)) {
        bool serves_reads = id->peer.parameters.initiator_depth > 0;
        values->qp_access_flags =
            IBV_ACCESS_REMOTE_WRITE |
            (serves_reads ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0);
    }
    return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
}

static int describe_receiving(const struct sim_cm_id *id, struct ibv_qp_attr *values)
{
    values->ah_attr = (struct ibv_ah_attr){.grh = {.dgid = id->path.dgid,
                                                   .sgid_index = SIM_GID_IPV4,
                                                   .hop_limit = id->path.hop_limit,
                                                   .traffic_class = id->path.traffic_class},
                                           .is_global = 1,
                                           .port_num = SIM_PORT};
    values->path_mtu = id->path.mtu;
    values->dest_qp_num = id->peer.parameters.qp_num;
    values->rq_psn = id->peer.psn;
    values->max_dest_rd_atomic = id->peer.parameters.initiator_depth;
    return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
}

/* The active side's retry count serves both. Each side says how often the other retries on RNR. */
static int describe_sending(const struct sim_cm_id *id, struct ibv_qp_attr *values)
{
    values->sq_psn = id->own.psn;
    values->timeout = id->own.ack_timeout;
    values->retry_cnt = sim_max(id->own.parameters.retry_count, id->peer.parameters.retry_count);
    values->rnr_retry = id->peer.parameters.rnr_retry_count;
    values->max_rd_atomic = id->peer.parameters.responder_resources;
    return IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
           IBV_QP_MAX_QP_RD_ATOMIC;
}

/* Returns the mask of the attributes, or 0 if the identifier cannot tell them yet. */
static int describe_move(const struct sim_cm_id *id, enum ibv_qp_state state,
                         struct ibv_qp_attr *values)
{
    *values = (struct ibv_qp_attr){.qp_state = state};
    if (state == IBV_QPS_INIT && id->user.verbs != NULL) {
        return describe_init(id, values);
    }
    if (state == IBV_QPS_RTR && knows_peer(id)) {
        return describe_receiving(id, values);
    }
    return state == IBV_QPS_RTS && knows_peer(id) ? describe_sending(id, values) : 0;
}

SIM_EXPORT int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *values, int *mask)
{
    sim_call_begin();
    *mask = describe_move(sim_cm_id_of(id), values->qp_state, values);
    return sim_cm_result(*mask == 0 ? EINVAL : 0);
}

int sim_cm_move_qp(struct sim_cm_id *id, enum ibv_qp_state state)
{
    struct ibv_qp_attr values;
    int mask = describe_move(id, state, &values) | IBV_QP_STATE;
    if (id->state == SIM_CM_REQUEST_RECEIVED) { /* The reply may lower what the request asked. */
        values.max_dest_rd_atomic = id->own.parameters.responder_resources;
        values.max_rd_atomic = id->own.parameters.initiator_depth;
    }
    return id->user.qp == NULL ? 0 : sim_qp_modify(sim_qp_of(id->user.qp), &values, mask);
}

static int start_qp(struct sim_cm_id *id)
{
    int error = 0;
    for (enum ibv_qp_state state = IBV_QPS_INIT; error == 0 && state <= IBV_QPS_RTS; state++) {
        error = sim_cm_move_qp(id, state);
    }
    return error;
}

int sim_cm_complete_connection(struct sim_cm_id *id)
{
    int error = id->state == SIM_CM_REPLY_RECEIVED ? start_qp(id) : EINVAL;
    if (error != 0) {
        sim_cm_move_qp(id, IBV_QPS_ERR);
        return error;
    }
    sim_cm_send_ready(id);
    /* So the first data may reach the passive side before its event or after, as in life. */
    sim_spend_ns(sim_random_below(2 * SIM_CM_HANDLING_NS));
    return 0;
}

static uint8_t depth_or(uint8_t wanted, uint8_t most)
{
    return wanted == RDMA_MAX_RESP_RES ? most : wanted;
}

/* `most` gives the depths for a caller that leaves them open. */
static int set_terms(struct sim_cm_id *id, const struct rdma_conn_param *wanted,
                     struct rdma_conn_param most, size_t max_data_bytes)
{
    struct rdma_conn_param terms = {
        .responder_resources = depth_or(wanted->responder_resources, most.responder_resources),
        .initiator_depth = depth_or(wanted->initiator_depth, most.initiator_depth),
        .flow_control = wanted->flow_control != 0,
        .retry_count = sim_min(wanted->retry_count, most.retry_count),
        .rnr_retry_count = sim_min(wanted->rnr_retry_count, MAX_RETRY_COUNT),
        .srq = id->user.qp != NULL ? id->user.qp->srq != NULL : wanted->srq != 0,
        .qp_num = id->user.qp != NULL ? id->user.qp->qp_num : wanted->qp_num};
    if (terms.responder_resources > sim_device_limits.max_qp_rd_atom ||
        terms.initiator_depth > sim_device_limits.max_qp_init_rd_atom ||
        wanted->private_data_len > max_data_bytes) {
        return EINVAL;
    }
    id->own.parameters = terms;
    return 0;
}

static struct rdma_conn_param given_or_default(const struct rdma_conn_param *given)
{
    struct rdma_conn_param parameters = {.responder_resources = RDMA_MAX_RESP_RES,
                                         .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                         .retry_count = MAX_RETRY_COUNT,
                                         .rnr_retry_count = MAX_RETRY_COUNT};
    parameters = given != NULL ? *given : parameters;
    parameters.private_data_len = parameters.private_data != NULL ? parameters.private_data_len : 0;
    return parameters;
}

SIM_EXPORT int rdma_connect(struct rdma_cm_id *user, struct rdma_conn_param *given)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    struct rdma_conn_param wanted = given_or_default(given);
    struct rdma_conn_param most = {.responder_resources = sim_device_limits.max_qp_rd_atom,
                                   .initiator_depth = sim_device_limits.max_qp_init_rd_atom,
                                   .retry_count = MAX_RETRY_COUNT};
    if (id->state != SIM_CM_ROUTE_RESOLVED ||
        set_terms(id, &wanted, most, SIM_CM_REQUEST_DATA_BYTES) != 0) {
        return sim_cm_result(EINVAL);
    }
    sim_cm_send_request(id, wanted.private_data, wanted.private_data_len);
    return sim_cm_finish(id, "rdma_connect");
}

SIM_EXPORT int rdma_accept(struct rdma_cm_id *user, struct rdma_conn_param *given)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    struct rdma_conn_param wanted = given_or_default(given);
    struct rdma_conn_param most = {.responder_resources = id->peer.parameters.initiator_depth,
                                   .initiator_depth = id->peer.parameters.responder_resources};
    if (id->state != SIM_CM_REQUEST_RECEIVED ||
        set_terms(id, &wanted, most, SIM_CM_REPLY_DATA_BYTES) != 0 || start_qp(id) != 0) {
        return sim_cm_result(EINVAL);
    }
    sim_cm_send_reply(id, wanted.private_data, wanted.private_data_len);
    return sim_cm_finish(id, "rdma_accept");
}

SIM_EXPORT int rdma_reject(struct rdma_cm_id *user, const void *data, uint8_t bytes)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    bytes = data != NULL ? bytes : 0;
    if (id->state < SIM_CM_REQUEST_SENT || id->state >= SIM_CM_ESTABLISHED ||
        bytes > SIM_CM_REJECT_DATA_BYTES) {
        return sim_cm_result(EINVAL);
    }
    sim_cm_send_rejection(id, data, bytes);
    return 0;
}

SIM_EXPORT int rdma_establish(struct rdma_cm_id *id)
{
    sim_call_begin();
    return sim_cm_result(id->qp != NULL ? EINVAL : sim_cm_complete_connection(sim_cm_id_of(id)));
}

SIM_EXPORT int rdma_notify(struct rdma_cm_id *user, enum ibv_event_type event)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    if (event != IBV_EVENT_COMM_EST || id->state != SIM_CM_REPLY_SENT) {
        bool is_late = event == IBV_EVENT_COMM_EST && id->state == SIM_CM_ESTABLISHED;
        return sim_cm_result(is_late ? EISCONN : EINVAL);
    }
    sim_cm_confirm(id);
    return 0;
}

SIM_EXPORT int rdma_disconnect(struct rdma_cm_id *user)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    if (sim_cm_move_qp(id, IBV_QPS_ERR) != 0 || id->state < SIM_CM_LISTENING ||
        (id->state > SIM_CM_LISTENING && id->state < SIM_CM_REQUEST_SENT)) {
        return sim_cm_result(EINVAL);
    }
    sim_cm_send_disconnection(id);
    return sim_cm_finish(id, "rdma_disconnect");
}
