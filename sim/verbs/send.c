/* The send queue: work requests start in order and complete in order. */
#include <errno.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/net/host.h"
#include "sim/verbs/cq.h"
#include "sim/verbs/qp.h"

static const enum ibv_wc_opcode completion_opcodes[] = {
    [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
    [IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
    [IBV_WR_SEND] = IBV_WC_SEND,
    [IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
    [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
    [IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
    [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
};

static struct sim_pieces pieces_of(const struct ibv_send_wr *request)
{
    return (struct sim_pieces){request->sg_list, (uint32_t)request->num_sge};
}

static bool suits_transport(const struct sim_qp *qp, const struct ibv_send_wr *request)
{
    if (qp->verbs.qp_type == IBV_QPT_UD) {
        return completion_opcodes[request->opcode] == IBV_WC_SEND && request->wr.ud.ah != NULL;
    }
    return !sim_opcode_is_atomic(request->opcode) ||
           (sim_pieces_bytes(pieces_of(request)) >= sizeof(uint64_t) &&
            request->wr.atomic.remote_addr % sizeof(uint64_t) == 0);
}

static int check_request(const struct sim_qp *qp, const struct ibv_send_wr *request)
{
    const struct ibv_qp_cap *cap = &qp->attributes.cap;
    if ((size_t)request->opcode >= SIM_COUNT(completion_opcodes)) {
        return EOPNOTSUPP;
    }
    if (qp->attributes.qp_state < IBV_QPS_RTS || (uint32_t)request->num_sge > cap->max_send_sge ||
        !suits_transport(qp, request)) {
        return EINVAL;
    }
    bool is_inline = (request->send_flags & IBV_SEND_INLINE) != 0;
    uint64_t max_bytes = is_inline ? cap->max_inline_data : SIM_MAX_MESSAGE_BYTES;
    if (sim_pieces_bytes(pieces_of(request)) > max_bytes ||
        (is_inline && sim_opcode_fetches(request->opcode))) {
        return EINVAL;
    }
    return qp->requester.sends.count < cap->max_send_wr ? 0 : ENOMEM;
}

static void address_datagram(const struct sim_qp *qp, const struct ibv_send_wr *request,
                             struct sim_send *send)
{
    bool wants_own_key = (int32_t)request->wr.ud.remote_qkey < 0;
    send->operation.key = wants_own_key ? qp->attributes.qkey : request->wr.ud.remote_qkey;
    send->operation.to_qp = request->wr.ud.remote_qpn;
    send->datagram = sim_datagram_create(qp, request->wr.ud.ah, send->operation.bytes);
}

static void address_request(struct sim_qp *qp, const struct ibv_send_wr *request,
                            struct sim_operation *operation)
{
    if (sim_opcode_is_atomic(request->opcode)) {
        operation->bytes = sizeof(uint64_t);
        operation->address = request->wr.atomic.remote_addr;
        operation->key = request->wr.atomic.rkey;
        operation->operand = request->wr.atomic.compare_add;
        operation->swap = request->wr.atomic.swap;
    } else {
        operation->address = request->wr.rdma.remote_addr;
        operation->key = request->wr.rdma.rkey;
    }
    uint32_t mtu_bytes = sim_mtu_bytes(qp->attributes.path_mtu);
    operation->to_qp = qp->attributes.dest_qp_num;
    operation->psn = qp->attributes.sq_psn;
    operation->psn_count =
        operation->bytes <= mtu_bytes ? 1 : (operation->bytes - 1) / mtu_bytes + 1;
    qp->attributes.sq_psn = (operation->psn + operation->psn_count) & SIM_PSN_MASK;
}

static void keep_data(struct sim_send *send, struct sim_pieces pieces)
{
    char *next_inline = (char *)send->pieces;
    for (uint32_t i = 0; i < pieces.count; i++) {
        if ((send->operation.flags & IBV_SEND_INLINE) == 0) {
            send->pieces[send->piece_count++] = pieces.each[i];
        } else if (pieces.each[i].length > 0) {
            next_inline = mempcpy(next_inline, (void *)pieces.each[i].addr, pieces.each[i].length);
        }
    }
}

static void enqueue(struct sim_qp *qp, const struct ibv_send_wr *request)
{
    struct sim_send *send = sim_ring_push(&qp->requester.sends);
    *send = (struct sim_send){.id = request->wr_id,
                              .operation = {.opcode = request->opcode,
                                            .flags = request->send_flags,
                                            .bytes = sim_pieces_bytes(pieces_of(request)),
                                            .immediate = request->imm_data}};
    keep_data(send, pieces_of(request));
    if (qp->verbs.qp_type == IBV_QPT_UD) {
        address_datagram(qp, request, send);
    } else {
        address_request(qp, request, &send->operation);
    }
}

/* What goes by send and receive is copied through registered buffers, and RDMA is not. */
static void charge_for_sends(const struct sim_qp *qp, const struct ibv_send_wr *request)
{
    const struct spec_machine *machine = sim_host_machine(sim_self->process->host);
    uint64_t bytes = 0;
    for (; request != NULL && machine->copy_bytes_per_ns > 0; request = request->next) {
        if ((request->opcode == IBV_WR_SEND || request->opcode == IBV_WR_SEND_WITH_IMM) &&
            check_request(qp, request) == 0) {
            bytes += sim_pieces_bytes(pieces_of(request));
        }
    }
    sim_spend_ns(machine->send_overhead_ns + sim_host_time_ns(bytes, machine->copy_bytes_per_ns));
}

int sim_qp_post_send(struct ibv_qp *verbs, struct ibv_send_wr *request,
                     struct ibv_send_wr **refused)
{
    if (sim_call_begin()) {
        charge_for_sends(sim_qp_of(verbs), request);
    }
    struct sim_qp *qp = sim_qp_of(verbs);
    int error = 0;
    for (; request != NULL && (error = check_request(qp, request)) == 0; request = request->next) {
        enqueue(qp, request);
    }
    *refused = request;
    sim_sends_advance(qp);
    if (error == 0) {
        sim_call_was_fruitful();
    } else {
        sim_call_was_fruitless();
    }
    return error;
}

bool sim_send_gather(const struct sim_qp *qp, struct sim_send *send, void *to)
{
    struct sim_pieces pieces = {send->pieces, send->piece_count};
    if ((send->operation.flags & IBV_SEND_INLINE) != 0) {
        memcpy(to, send->pieces, send->operation.bytes);
    } else if (!sim_memory_gather(qp->verbs.pd, pieces, 0, to)) {
        send->status =
            sim_memory_has_keys(qp->verbs.pd, pieces) ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_QP_OP_ERR;
    }
    return send->status == IBV_WC_SUCCESS;
}

static bool start_next(struct sim_qp *qp)
{
    struct sim_requester *requester = &qp->requester;
    struct sim_send *send = sim_ring_at(&requester->sends, requester->sent);
    if (send->status == IBV_WC_SUCCESS &&
        (qp->verbs.qp_type == IBV_QPT_RC ? sim_requester_send : sim_datagram_send)(qp, send)) {
        requester->started = sim_max(requester->started, ++requester->sent);
        return true;
    }
    if (send->status != IBV_WC_SUCCESS && requester->sent == 0) {
        sim_sends_complete(qp, send->status);
    }
    return false;
}

void sim_sends_advance(struct sim_qp *qp)
{
    struct sim_requester *requester = &qp->requester;
    if (qp->attributes.qp_state == IBV_QPS_ERR) {
        sim_sends_flush(qp, true);
        return;
    }
    bool takes_new = qp->attributes.qp_state == IBV_QPS_RTS;
    uint32_t limit = takes_new ? requester->sends.count : requester->started;
    while (requester->sent < limit && !requester->is_backing_off && start_next(qp)) {
    }
    if (qp->attributes.sq_draining && requester->started == 0) {
        qp->attributes.sq_draining = false;
        if (qp->attributes.en_sqd_async_notify) {
            sim_qp_report(qp, IBV_EVENT_SQ_DRAINED);
        }
    }
}

static void report(const struct sim_qp *qp, const struct sim_send *send, enum ibv_wc_status status)
{
    enum ibv_wr_opcode opcode = send->operation.opcode;
    bool has_immediate = opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    struct ibv_wc completion = {.wr_id = send->id,
                                .status = status,
                                .opcode = completion_opcodes[opcode],
                                .byte_len = send->operation.bytes,
                                .qp_num = qp->verbs.qp_num,
                                .wc_flags = has_immediate ? IBV_WC_WITH_IMM : 0};
    sim_cq_add(qp->verbs.send_cq, &completion, false);
}

static const struct sim_send *remove_oldest(struct sim_requester *requester)
{
    const struct sim_send *send = sim_ring_pop(&requester->sends);
    requester->started -= requester->started > 0;
    requester->sent -= requester->sent > 0;
    if (send->datagram != NULL) {
        sim_datagram_discard(send->datagram);
    }
    return send;
}

void sim_sends_complete(struct sim_qp *qp, enum ibv_wc_status status)
{
    const struct sim_send *send = remove_oldest(&qp->requester);
    if (status != IBV_WC_SUCCESS) {
        report(qp, send, status);
        sim_qp_fail(qp);
    } else if (qp->signals_all || (send->operation.flags & IBV_SEND_SIGNALED) != 0) {
        report(qp, send, status);
    }
}

void sim_sends_flush(struct sim_qp *qp, bool reports)
{
    struct sim_requester *requester = &qp->requester;
    while (requester->sends.count > 0) {
        const struct sim_send *send = remove_oldest(requester);
        if (reports) {
            report(qp, send, IBV_WC_WR_FLUSH_ERR);
        }
    }
    sim_timer_cancel(&requester->timer);
    list_remove(&requester->starved_node);
    *requester = (struct sim_requester){
        .sends = requester->sends, .attempt = requester->attempt + 1, .lane = requester->lane};
    list_init(&requester->starved_node);
    qp->attributes.sq_draining = false;
}
