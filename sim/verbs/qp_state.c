/* ibv_modify_qp(): the states of a queue pair, and the attributes that each move takes. */
#include <errno.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/verbs/address.h"
#include "sim/verbs/qp.h"

#define MAX_TIMER_CODE 31
#define MAX_RETRY_COUNT 7

enum {
    RC_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
    UD_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
    RC_RECEIVING = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    RC_RETRYING = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
    RC_RUNNING =
        IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE,
};

struct masks {
    int required, optional;
};

/* Besides these, any state leads to RESET, and any but RESET to ERR, with no attributes. */
static const struct move {
    enum ibv_qp_state from, to;
    struct masks rc, ud;
} moves[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, {RC_INIT, 0}, {UD_INIT, 0}},
    {IBV_QPS_INIT, IBV_QPS_INIT, {0, RC_INIT}, {0, UD_INIT}},
    {IBV_QPS_INIT,
     IBV_QPS_RTR,
     {RC_RECEIVING, IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
     {0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
    {IBV_QPS_RTR,
     IBV_QPS_RTS,
     {RC_RETRYING | IBV_QP_SQ_PSN, RC_RUNNING | IBV_QP_CUR_STATE},
     {IBV_QP_SQ_PSN, IBV_QP_QKEY | IBV_QP_CUR_STATE}},
    {IBV_QPS_RTS,
     IBV_QPS_RTS,
     {0, RC_RUNNING | IBV_QP_CUR_STATE},
     {0, IBV_QP_QKEY | IBV_QP_CUR_STATE}},
    {IBV_QPS_RTS, IBV_QPS_SQD, {0, IBV_QP_EN_SQD_ASYNC_NOTIFY}, {0, IBV_QP_EN_SQD_ASYNC_NOTIFY}},
    {IBV_QPS_SQD,
     IBV_QPS_RTS,
     {0, RC_RUNNING | IBV_QP_CUR_STATE},
     {0, IBV_QP_QKEY | IBV_QP_CUR_STATE}},
    {IBV_QPS_SQD,
     IBV_QPS_SQD,
     {0, RC_INIT | RC_RETRYING | RC_RUNNING | IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC},
     {0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
};

#define FIELD(bit, name) \
    { \
        bit, offsetof(struct ibv_qp_attr, name), sizeof(((struct ibv_qp_attr *)NULL)->name) \
    }

static const struct field {
    int bit;
    size_t offset, bytes;
} fields[] = {
    FIELD(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
    FIELD(IBV_QP_ACCESS_FLAGS, qp_access_flags),
    FIELD(IBV_QP_PKEY_INDEX, pkey_index),
    FIELD(IBV_QP_PORT, port_num),
    FIELD(IBV_QP_QKEY, qkey),
    FIELD(IBV_QP_AV, ah_attr),
    FIELD(IBV_QP_PATH_MTU, path_mtu),
    FIELD(IBV_QP_TIMEOUT, timeout),
    FIELD(IBV_QP_RETRY_CNT, retry_cnt),
    FIELD(IBV_QP_RNR_RETRY, rnr_retry),
    FIELD(IBV_QP_RQ_PSN, rq_psn),
    FIELD(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
    FIELD(IBV_QP_MIN_RNR_TIMER, min_rnr_timer),
    FIELD(IBV_QP_SQ_PSN, sq_psn),
    FIELD(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
    FIELD(IBV_QP_PATH_MIG_STATE, path_mig_state),
    FIELD(IBV_QP_DEST_QPN, dest_qp_num),
};

static bool is_legal(const struct sim_qp *qp, enum ibv_qp_state to, int mask)
{
    enum ibv_qp_state from = qp->attributes.qp_state;
    mask &= ~IBV_QP_STATE;
    if (to == IBV_QPS_RESET || to == IBV_QPS_ERR) {
        return mask == 0 && (to == IBV_QPS_RESET || from != IBV_QPS_RESET);
    }
    for (const struct move *move = moves; move < moves + SIM_COUNT(moves); move++) {
        if (move->from == from && move->to == to) {
            struct masks masks = qp->verbs.qp_type == IBV_QPT_RC ? move->rc : move->ud;
            return (mask & ~masks.optional) == masks.required;
        }
    }
    return false;
}

static bool are_in_range(const struct ibv_qp_attr *values, int mask)
{
    return ((mask & IBV_QP_PORT) == 0 || values->port_num == SIM_PORT) && values->pkey_index == 0 &&
           values->path_mtu >= IBV_MTU_256 && values->path_mtu <= IBV_MTU_4096 &&
           values->timeout <= MAX_TIMER_CODE &&
           values->max_rd_atomic <= sim_device_limits.max_qp_init_rd_atom &&
           values->max_dest_rd_atomic <= sim_device_limits.max_qp_rd_atom;
}

static uint8_t round_up_to_power_of_two(uint8_t count)
{
    return count == 0 ? 0 : sim_queue_depth(count - 1U) + 1;
}

static struct ibv_qp_attr merge(struct ibv_qp_attr values, const struct ibv_qp_attr *wanted,
                                int mask)
{
    for (const struct field *field = fields; field < fields + SIM_COUNT(fields); field++) {
        if ((mask & field->bit) != 0) {
            memcpy((char *)&values + field->offset, (const char *)wanted + field->offset,
                   field->bytes);
        }
    }
    return values;
}

static void store(struct sim_qp *qp, struct ibv_qp_attr values)
{
    values.rq_psn &= SIM_PSN_MASK;
    values.sq_psn &= SIM_PSN_MASK;
    values.min_rnr_timer &= MAX_TIMER_CODE;
    values.retry_cnt = sim_min(values.retry_cnt, MAX_RETRY_COUNT);
    values.rnr_retry = sim_min(values.rnr_retry, MAX_RETRY_COUNT);
    values.max_rd_atomic = round_up_to_power_of_two(values.max_rd_atomic);
    values.max_dest_rd_atomic = round_up_to_power_of_two(values.max_dest_rd_atomic);
    qp->attributes = values;
}

static void enter(struct sim_qp *qp, enum ibv_qp_state state)
{
    qp->verbs.state = state;
    if (state == IBV_QPS_RESET) {
        sim_qp_reset(qp);
    } else if (state == IBV_QPS_ERR) {
        sim_qp_fail(qp);
    } else if (state != qp->attributes.qp_state) {
        qp->attributes.qp_state = state;
        qp->attributes.sq_draining = state == IBV_QPS_SQD;
        sim_sends_advance(qp);
    }
}

int sim_qp_modify(struct sim_qp *qp, const struct ibv_qp_attr *wanted, int mask)
{
    enum ibv_qp_state state =
        (mask & IBV_QP_STATE) != 0 ? wanted->qp_state : qp->attributes.qp_state;
    struct ibv_qp_attr values = merge(qp->attributes, wanted, mask);
    if (!is_legal(qp, state, mask) || !are_in_range(&values, mask)) {
        return EINVAL;
    }
    if ((mask & IBV_QP_ALT_PATH) != 0) {
        return EOPNOTSUPP;
    }
    size_t peer_host = qp->peer_host;
    int error =
        (mask & IBV_QP_AV) != 0 ? sim_address_resolve(qp->host, &values.ah_attr, &peer_host) : 0;
    if (error == 0) {
        qp->peer_host = peer_host;
        store(qp, values);
        enter(qp, state);
    }
    return error;
}

SIM_EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *wanted, int mask)
{
    sim_call_begin();
    return sim_verbs_result(sim_qp_modify(sim_qp_of(qp), wanted, mask));
}
