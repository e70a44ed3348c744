/* Unreliable datagrams. A send completes when it has left. It is dropped without a word if it is
 * longer than the MTU, or finds no queue pair, the wrong Q_Key or no buffer. */
#include "sim/core/base.h"
#include "sim/core/scheduler.h"
#include "sim/verbs/address.h"
#include "sim/verbs/qp.h"

struct sim_datagram {
    struct sim_parcel parcel;
    struct sim_lane *lane;
    struct sim_operation operation;
    uint32_t from_qp;
    struct ibv_grh header; /* The receive buffer gets this and the payload. */
    char payload[];
};

static bool fits_mtu(uint32_t bytes)
{
    return bytes <= sim_mtu_bytes(SIM_ACTIVE_MTU);
}

static void deliver(struct sim_parcel *parcel)
{
    const struct sim_datagram *datagram = container_of(parcel, struct sim_datagram, parcel);
    const struct sim_operation *operation = &datagram->operation;
    struct sim_qp *qp = sim_qp_find(parcel->lane->to, operation->to_qp, IBV_QPT_UD);
    if (qp == NULL || qp->attributes.qkey != operation->key || qp->receives->posted == 0) {
        return;
    }
    struct ibv_wc completion = {.opcode = IBV_WC_RECV,
                                .byte_len = sizeof datagram->header + operation->bytes,
                                .src_qp = datagram->from_qp,
                                .wc_flags = IBV_WC_GRH};
    if (sim_qp_receive(qp, operation, &datagram->header, completion) != SIM_RECEPTION_DONE) {
        sim_qp_fail(qp);
    }
}

struct sim_datagram *sim_datagram_create(const struct sim_qp *qp, struct ibv_ah *verbs,
                                         uint32_t bytes)
{
    struct sim_ah *ah = container_of(verbs, struct sim_ah, verbs);
    struct sim_datagram *datagram =
        sim_parcel_create(sizeof *datagram + (fits_mtu(bytes) ? bytes : 0), deliver);
    datagram->lane = sim_lane_retain(sim_ah_lane(ah));
    datagram->from_qp = qp->verbs.qp_num;
    datagram->header = sim_address_header(qp->host, &ah->route, bytes);
    return datagram;
}

void sim_datagram_discard(struct sim_datagram *datagram)
{
    sim_lane_release(datagram->lane);
    sim_parcel_destroy(&datagram->parcel);
}

static void on_left(struct sim_timer *timer)
{
    struct sim_qp *qp = container_of(timer, struct sim_qp, requester.timer);
    sim_sends_complete(qp, IBV_WC_SUCCESS);
    if (qp->requester.sent > 0) {
        sim_timer_set(timer, ((struct sim_send *)sim_ring_at(&qp->requester.sends, 0))->left_ns);
    }
    sim_sends_advance(qp);
    sim_stir(qp->object.device->process);
}

static void schedule_completion(struct sim_requester *requester, struct sim_send *send,
                                uint64_t duration_ns)
{
    if (requester->sent > 0) {
        const struct sim_send *previous = sim_ring_at(&requester->sends, requester->sent - 1);
        send->left_ns = previous->left_ns + duration_ns;
    } else {
        send->left_ns = sim_after_ns(duration_ns);
        requester->timer.fire = on_left;
        sim_timer_set(&requester->timer, send->left_ns);
    }
}

bool sim_datagram_send(struct sim_qp *qp, struct sim_send *send)
{
    struct sim_datagram *datagram = send->datagram;
    struct sim_lane *lane = datagram->lane;
    uint32_t bytes = send->operation.bytes;
    if (!fits_mtu(bytes)) {
        schedule_completion(&qp->requester, send, 1);
        return true;
    }
    if (!sim_send_gather(qp, send, datagram->payload)) {
        return false;
    }
    schedule_completion(&qp->requester, send, sim_lane_packet_ns(lane, bytes));
    send->datagram = NULL;
    datagram->operation = send->operation;
    sim_lane_send(lane, &datagram->parcel, bytes, 1);
    sim_lane_release(lane);
    return true;
}
