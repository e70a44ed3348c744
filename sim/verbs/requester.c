/* The sending side of a reliable connection.
 *
 * Requests go out in order, and each reply completes the oldest. After a refusal or a timeout the
 * requester goes back to its oldest request and sends everything again.
 *
 * Two short cuts save timers without changing what a program sees. The transport timer runs only
 * once a message has really been lost. A requester that would retry for ever against an empty
 * receive queue is parked on that queue, so that such a hang leaves the simulation idle. */
#include "sim/core/base.h"
#include "sim/core/scheduler.h"
#include "sim/verbs/cq.h"
#include "sim/verbs/qp.h"

#define TIMEOUT_UNIT_NS UINT64_C(4096)
#define RETRY_FOR_EVER 7
/* Bounds the copies of data that the simulator holds. Two requests may always be in flight. */
#define WINDOW_BYTES (UINT64_C(16) << 20)

static struct sim_send *oldest(const struct sim_qp *qp)
{
    return sim_ring_at(&qp->requester.sends, 0);
}

void sim_message_send(struct sim_qp *qp, struct sim_lane **lane, struct sim_message *message,
                      uint32_t payload_bytes)
{
    if (*lane == NULL || (*lane)->to != qp->peer_host) {
        sim_lane_release(*lane);
        *lane = sim_lane_open(qp->host, qp->peer_host);
    }
    if (lane == &qp->requester.lane && qp->responder.lane != NULL) {
        sim_lane_follow(*lane, qp->responder.lane);
    }
    message->sender = qp;
    message->likely_receiver = qp->likely_peer;
    message->from_qp = qp->verbs.qp_num;
    uint32_t packets = payload_bytes == 0 ? 1 : message->operation.psn_count;
    sim_lane_send(*lane, &message->parcel, payload_bytes, packets);
}

static bool must_wait(const struct sim_qp *qp, const struct sim_operation *operation)
{
    const struct sim_requester *requester = &qp->requester;
    return ((operation->flags & IBV_SEND_FENCE) != 0 && requester->fetches_in_flight > 0) ||
           (sim_opcode_fetches(operation->opcode) &&
            requester->fetches_in_flight >= qp->attributes.max_rd_atomic) ||
           (requester->bytes_in_flight >= WINDOW_BYTES && requester->sent >= 2);
}

bool sim_requester_send(struct sim_qp *qp, struct sim_send *send)
{
    if (must_wait(qp, &send->operation)) {
        return false;
    }
    bool fetches = sim_opcode_fetches(send->operation.opcode);
    uint32_t payload_bytes = fetches ? 0 : send->operation.bytes;
    struct sim_message *message =
        sim_parcel_create(sizeof *message + payload_bytes, sim_responder_on_request);
    if (!fetches && !sim_send_gather(qp, send, message->payload)) {
        sim_parcel_destroy(&message->parcel);
        return false;
    }
    message->operation = send->operation;
    message->attempt = qp->requester.attempt;
    qp->requester.fetches_in_flight += fetches;
    qp->requester.bytes_in_flight += send->operation.bytes;
    sim_message_send(qp, &qp->requester.lane, message, payload_bytes);
    return true;
}

static void go_back(struct sim_requester *requester)
{
    sim_timer_cancel(&requester->timer);
    list_remove(&requester->starved_node);
    requester->is_backing_off = false;
    requester->attempt++;
    requester->sent = requester->fetches_in_flight = 0;
    requester->bytes_in_flight = 0;
}

static void retry(struct sim_qp *qp)
{
    if (qp->requester.retries++ >= qp->attributes.retry_cnt) {
        sim_sends_complete(qp, IBV_WC_RETRY_EXC_ERR);
    } else {
        go_back(&qp->requester);
    }
}

static void on_timer(struct sim_timer *timer)
{
    struct sim_qp *qp = container_of(timer, struct sim_qp, requester.timer);
    if (qp->requester.is_backing_off) {
        go_back(&qp->requester);
    } else if (qp->requester.sent > 0) {
        retry(qp);
    }
    sim_sends_advance(qp);
}

static void set_timer(struct sim_requester *requester, uint64_t time_ns)
{
    requester->timer.fire = on_timer;
    sim_timer_set(&requester->timer, time_ns);
}

void sim_requester_note_loss(size_t host, uint32_t qp_number, uint32_t attempt)
{
    struct sim_qp *qp = sim_qp_find(host, qp_number, IBV_QPT_RC);
    if (qp != NULL && qp->requester.attempt == attempt && qp->attributes.timeout != 0 &&
        sim_timer_due_ns(&qp->requester.timer) == SIM_NEVER) {
        set_timer(&qp->requester, sim_after_ns(TIMEOUT_UNIT_NS << qp->attributes.timeout));
    }
}

/* The codes from 2 alternate between 2 and 3 times a power of two, and 0 is the longest. */
static uint64_t rnr_delay_ns(uint8_t code)
{
    uint64_t step = code == 0 ? 32 : code;
    uint64_t units = step == 1 ? 1 : (2 + step % 2) << (step / 2 - 1);
    return units * 10 * SIM_US;
}

void sim_requesters_resume(struct list *starved)
{
    for (struct list *node; (node = list_pop_front(starved)) != NULL;) {
        struct sim_requester *requester = container_of(node, struct sim_requester, starved_node);
        uint64_t elapsed_ns = sim_now_ns() - requester->back_off_start_ns;
        set_timer(requester,
                  sim_after_ns(requester->back_off_ns - elapsed_ns % requester->back_off_ns));
    }
}

static void back_off(struct sim_qp *qp, const struct sim_message *reply)
{
    struct sim_requester *requester = &qp->requester;
    bool is_endless = qp->attributes.rnr_retry == RETRY_FOR_EVER;
    if (!is_endless && requester->rnr_retries++ >= qp->attributes.rnr_retry) {
        sim_sends_complete(qp, IBV_WC_RNR_RETRY_EXC_ERR);
        return;
    }
    go_back(requester);
    requester->is_backing_off = true;
    requester->back_off_start_ns = sim_now_ns();
    requester->back_off_ns = rnr_delay_ns(reply->rnr_timer);
    const struct sim_qp *peer = sim_qp_find(qp->peer_host, reply->from_qp, IBV_QPT_RC);
    if (is_endless && peer != NULL && peer->receives->posted == 0) {
        list_push_back(&peer->receives->starved, &requester->starved_node);
    } else {
        set_timer(requester, sim_after_ns(requester->back_off_ns));
    }
}

static void complete_oldest(struct sim_qp *qp, enum ibv_wc_status status)
{
    struct sim_requester *requester = &qp->requester;
    if (requester->sent > 0) {
        requester->fetches_in_flight -= sim_opcode_fetches(oldest(qp)->operation.opcode);
        requester->bytes_in_flight -= oldest(qp)->operation.bytes;
    }
    requester->retries = requester->rnr_retries = 0;
    sim_sends_complete(qp, status);
    if (requester->started == 0) {
        go_back(requester);
    }
    sim_stir(sim_cq_of(qp->verbs.send_cq)->process); /* It may be waiting for room in the queue. */
}

/* A reply stands in for lost replies to earlier requests, unless those were to bring data. */
static void complete_before(struct sim_qp *qp, uint32_t psn)
{
    while (qp->requester.started > 0 && sim_psn_compare(oldest(qp)->operation.psn, psn) < 0 &&
           !sim_opcode_fetches(oldest(qp)->operation.opcode)) {
        complete_oldest(qp, IBV_WC_SUCCESS);
    }
}

static enum ibv_wc_status take_result(const struct sim_qp *qp, const struct sim_message *reply)
{
    const struct sim_send *send = oldest(qp);
    bool is_taken =
        !sim_opcode_fetches(send->operation.opcode) ||
        (send->operation.opcode == reply->operation.opcode &&
         sim_memory_scatter(qp->verbs.pd, (struct sim_pieces){send->pieces, send->piece_count},
                            IBV_ACCESS_LOCAL_WRITE, reply->payload, reply->operation.bytes));
    return is_taken ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

static void handle_reply(struct sim_qp *qp, const struct sim_message *reply)
{
    bool is_current = reply->attempt == qp->requester.attempt;
    bool is_for_oldest = oldest(qp)->operation.psn == reply->operation.psn;
    if (reply->reply == SIM_REPLY_OUT_OF_SEQUENCE && is_current) {
        retry(qp);
    } else if (reply->reply == SIM_REPLY_NOT_READY && is_current && is_for_oldest) {
        back_off(qp, reply);
    } else if (reply->reply == SIM_REPLY_DONE && is_for_oldest) {
        complete_oldest(qp, take_result(qp, reply));
    } else if (reply->reply == SIM_REPLY_FAILED && is_for_oldest) {
        complete_oldest(qp, reply->failure);
    }
}

void sim_requester_on_reply(struct sim_parcel *parcel)
{
    const struct sim_message *reply = container_of(parcel, struct sim_message, parcel);
    struct sim_qp *qp = sim_qp_find_receiver(reply);
    if (qp == NULL || qp->attributes.dest_qp_num != reply->from_qp) {
        return;
    }
    complete_before(qp, reply->operation.psn);
    if (qp->requester.started > 0) {
        handle_reply(qp, reply);
    }
    sim_sends_advance(qp);
}
