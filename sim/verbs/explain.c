#include "sim/verbs/explain.h"

#include <stdio.h>

#include "sim/net/host.h"
#include "sim/verbs/cq.h"
#include "sim/verbs/qp.h"

/* The more telling comes later. */
enum finding {
    FOUND_NOTHING,
    FOUND_IDLE,
    FOUND_UNUSABLE,
    FOUND_STUCK_SEND,
};

struct suspect {
    enum finding finding;
    const struct sim_qp *qp;
};

static enum finding examine(const struct sim_qp *qp)
{
    if (qp->requester.sends.count > 0) {
        return FOUND_STUCK_SEND;
    }
    enum ibv_qp_state state = qp->attributes.qp_state;
    return state < IBV_QPS_RTR || state == IBV_QPS_ERR ? FOUND_UNUSABLE : FOUND_IDLE;
}

/* `subject` is a completion queue or a channel. */
static bool feeds(const struct ibv_cq *cq, const void *subject)
{
    return cq == subject || cq->channel == subject;
}

static struct suspect find_suspect(const struct ibv_context *context, const void *subject)
{
    struct suspect suspect = {FOUND_NOTHING, NULL};
    list_for_each (node, &sim_device_of(context)->objects) {
        const struct sim_object *object = container_of(node, struct sim_object, node);
        if (object->kind != SIM_OBJECT_QP) {
            continue;
        }
        const struct sim_qp *qp = container_of(object, struct sim_qp, object);
        if ((feeds(qp->verbs.send_cq, subject) || feeds(qp->verbs.recv_cq, subject)) &&
            examine(qp) >= suspect.finding) {
            suspect = (struct suspect){examine(qp), qp};
        }
    }
    return suspect;
}

static const char *obstacle_of(const struct sim_qp *qp)
{
    const struct sim_requester *requester = &qp->requester;
    if (requester->is_backing_off) {
        return "which has no receive buffer";
    }
    if (requester->sent > 0) {
        return "which has not answered";
    }
    return qp->attributes.qp_state == IBV_QPS_SQD ? "but is drained" : "but max_rd_atomic is 0";
}

static void explain(struct suspect suspect, char *text, size_t capacity)
{
    const struct sim_qp *qp = suspect.qp;
    if (qp == NULL) {
        snprintf(text, capacity, "(no queue pair completes there)");
    } else if (suspect.finding == FOUND_STUCK_SEND && qp->verbs.qp_type == IBV_QPT_RC) {
        snprintf(text, capacity, "(QP %u has %u to send to QP %u on %s, %s)", qp->verbs.qp_num,
                 qp->requester.sends.count, qp->attributes.dest_qp_num,
                 sim_host_name(qp->peer_host), obstacle_of(qp));
    } else if (suspect.finding == FOUND_UNUSABLE) {
        snprintf(text, capacity, "(QP %u is %s)", qp->verbs.qp_num,
                 qp->attributes.qp_state == IBV_QPS_ERR ? "in the error state" : "not yet in RTR");
    } else {
        snprintf(text, capacity, "(QP %u has %u to send and %u to receive)", qp->verbs.qp_num,
                 qp->requester.sends.count, qp->receives->posted);
    }
}

void sim_explain_cq(const void *cq, char *text, size_t capacity)
{
    explain(find_suspect(((const struct ibv_cq *)cq)->context, cq), text, capacity);
}

/* A completion queue of the channel that holds completions but will give no notice of them. */
static const struct sim_cq *find_unnoticed(const struct ibv_comp_channel *channel)
{
    list_for_each (node, &sim_device_of(channel->context)->objects) {
        const struct sim_object *object = container_of(node, struct sim_object, node);
        const struct sim_cq *cq = container_of(object, struct sim_cq, object);
        if (object->kind == SIM_OBJECT_CQ && cq->verbs.channel == channel &&
            cq->completions.count > 0) {
            return cq;
        }
    }
    return NULL;
}

void sim_explain_channel(const void *subject, char *text, size_t capacity)
{
    const struct ibv_comp_channel *channel = subject;
    const struct sim_cq *cq = find_unnoticed(channel);
    if (cq == NULL) {
        explain(find_suspect(channel->context, channel), text, capacity);
    } else {
        snprintf(text, capacity, "(the CQ holds %u unpolled, and is %s)", cq->completions.count,
                 cq->arming == SIM_CQ_UNARMED ? "not armed" : "armed only for later ones");
    }
}
