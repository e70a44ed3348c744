/* The receiving side of a reliable connection.
 *
 * The expected request is carried out and answered. One that has been seen before is answered
 * again, and one that comes too early is refused once and then dropped. With no buffer for it, a
 * request is refused as not ready. A request that breaks the rules fails both queue pairs. */
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/scheduler.h"
#include "sim/verbs/qp.h"

struct atomic_result {
    uint32_t psn;
    uint64_t original;
};

static void drop(const struct sim_message *request)
{
    sim_requester_note_loss(request->parcel.lane->from, request->from_qp, request->attempt);
}

static struct sim_message *create_reply(const struct sim_message *request, enum sim_reply kind,
                                        uint32_t payload_bytes)
{
    struct sim_message *reply =
        sim_parcel_create(sizeof *reply + payload_bytes, sim_requester_on_reply);
    reply->operation = request->operation;
    reply->operation.bytes = payload_bytes;
    reply->attempt = request->attempt;
    reply->reply = kind;
    return reply;
}

/* A reply goes to the queue pair that this one is connected to, whichever asked. */
static void answer(struct sim_qp *qp, const struct sim_message *request, struct sim_message *reply)
{
    reply->operation.to_qp = qp->attributes.dest_qp_num;
    if (reply->operation.to_qp != request->from_qp) {
        drop(request);
    }
    sim_message_send(qp, &qp->responder.lane, reply, reply->operation.bytes);
}

static void fail(struct sim_qp *qp, const struct sim_message *request, enum ibv_wc_status failure)
{
    struct sim_message *reply = create_reply(request, SIM_REPLY_FAILED, 0);
    reply->failure = failure;
    answer(qp, request, reply);
    sim_qp_fail(qp);
}

static void refuse(struct sim_qp *qp, const struct sim_message *request, enum sim_reply reason)
{
    struct sim_message *reply = create_reply(request, reason, 0);
    reply->operation.psn = qp->attributes.rq_psn;
    reply->rnr_timer = qp->attributes.min_rnr_timer;
    qp->responder.has_refused = true;
    answer(qp, request, reply);
}

static unsigned access_for(enum ibv_wr_opcode opcode)
{
    switch (opcode) {
    case IBV_WR_SEND:
    case IBV_WR_SEND_WITH_IMM:
        return 0;
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        return IBV_ACCESS_REMOTE_WRITE;
    case IBV_WR_RDMA_READ:
        return IBV_ACCESS_REMOTE_READ;
    default:
        return IBV_ACCESS_REMOTE_ATOMIC;
    }
}

static bool needs_buffer(enum ibv_wr_opcode opcode)
{
    return access_for(opcode) == 0 || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static struct ibv_sge target_of(const struct sim_operation *operation)
{
    return (struct ibv_sge){operation->address, operation->bytes, operation->key};
}

/* The status that the requester is to get. */
static enum ibv_wc_status check_access(const struct sim_qp *qp,
                                       const struct sim_operation *operation)
{
    unsigned access = access_for(operation->opcode);
    if ((qp->attributes.qp_access_flags & access) != access ||
        (sim_opcode_fetches(operation->opcode) && qp->attributes.max_dest_rd_atomic == 0)) {
        return IBV_WC_REM_INV_REQ_ERR;
    }
    struct ibv_sge target = target_of(operation);
    return access == 0 || sim_memory_allows(qp->verbs.pd, &target, access) ? IBV_WC_SUCCESS
                                                                           : IBV_WC_REM_ACCESS_ERR;
}

static void read_target(const struct sim_qp *qp, const struct sim_operation *operation, void *to)
{
    struct ibv_sge target = target_of(operation);
    sim_memory_gather(qp->verbs.pd, (struct sim_pieces){&target, 1}, 0, to);
}

static void write_target(const struct sim_qp *qp, const struct sim_operation *operation,
                         const void *from)
{
    struct ibv_sge target = target_of(operation);
    sim_memory_scatter(qp->verbs.pd, (struct sim_pieces){&target, 1}, 0, from, target.length);
    sim_stir(qp->object.device->process);
}

/* The result is kept, because a repeated request must not be carried out twice. */
static void apply_atomic(struct sim_qp *qp, const struct sim_operation *operation)
{
    struct sim_ring *results = &qp->responder.atomic_results;
    results->element_bytes = sizeof(struct atomic_result);
    if (results->count >= (uint32_t)sim_device_limits.max_qp_rd_atom) {
        sim_ring_pop(results);
    }
    struct atomic_result *result = sim_ring_push(results);
    result->psn = operation->psn;
    read_target(qp, operation, &result->original);
    if (operation->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        write_target(qp, operation, &(uint64_t){result->original + operation->operand});
    } else if (result->original == operation->operand) {
        write_target(qp, operation, &operation->swap);
    }
}

static void answer_atomic(struct sim_qp *qp, const struct sim_message *request)
{
    const struct sim_ring *results = &qp->responder.atomic_results;
    for (uint32_t i = results->count; i > 0; i--) {
        const struct atomic_result *result = sim_ring_at(results, i - 1);
        if (result->psn == request->operation.psn) {
            struct sim_message *reply = create_reply(request, SIM_REPLY_DONE, sizeof(uint64_t));
            memcpy(reply->payload, &result->original, sizeof(uint64_t));
            answer(qp, request, reply);
            return;
        }
    }
    drop(request);
}

static void answer_done(struct sim_qp *qp, const struct sim_message *request)
{
    const struct sim_operation *operation = &request->operation;
    if (sim_opcode_is_atomic(operation->opcode)) {
        answer_atomic(qp, request);
    } else if (operation->opcode == IBV_WR_RDMA_READ) {
        struct sim_message *reply = create_reply(request, SIM_REPLY_DONE, operation->bytes);
        read_target(qp, operation, reply->payload);
        answer(qp, request, reply);
    } else {
        answer(qp, request, create_reply(request, SIM_REPLY_DONE, 0));
    }
}

static enum sim_reception receive(struct sim_qp *qp, const struct sim_message *request)
{
    bool is_send = request->operation.opcode != IBV_WR_RDMA_WRITE_WITH_IMM;
    struct ibv_wc completion = {.opcode = is_send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
                                .byte_len = request->operation.bytes};
    return sim_qp_receive(qp, &request->operation, is_send ? request->payload : NULL, completion);
}

static void carry_out(struct sim_qp *qp, const struct sim_message *request)
{
    const struct sim_operation *operation = &request->operation;
    qp->attributes.rq_psn = (operation->psn + operation->psn_count) & SIM_PSN_MASK;
    qp->responder.has_refused = false;
    if (sim_opcode_is_atomic(operation->opcode)) {
        apply_atomic(qp, operation);
    } else if (access_for(operation->opcode) == IBV_ACCESS_REMOTE_WRITE) {
        write_target(qp, operation, request->payload);
    }
    enum sim_reception reception =
        needs_buffer(operation->opcode) ? receive(qp, request) : SIM_RECEPTION_DONE;
    if (reception == SIM_RECEPTION_DONE) {
        answer_done(qp, request);
    } else if (reception == SIM_RECEPTION_BAD_BUFFER) {
        fail(qp, request, IBV_WC_REM_OP_ERR);
    } else {
        drop(request);
        sim_qp_fail(qp);
    }
}

static void serve(struct sim_qp *qp, const struct sim_message *request, bool is_new)
{
    enum ibv_wr_opcode opcode = request->operation.opcode;
    bool touches_memory = is_new || opcode == IBV_WR_RDMA_READ;
    enum ibv_wc_status status =
        touches_memory ? check_access(qp, &request->operation) : IBV_WC_SUCCESS;
    if (is_new && needs_buffer(opcode) && qp->receives->posted == 0) {
        refuse(qp, request, SIM_REPLY_NOT_READY);
    } else if (status != IBV_WC_SUCCESS) {
        fail(qp, request, status);
    } else if (is_new) {
        carry_out(qp, request);
    } else {
        answer_done(qp, request);
    }
}

void sim_responder_on_request(struct sim_parcel *parcel)
{
    const struct sim_message *request = container_of(parcel, struct sim_message, parcel);
    struct sim_qp *qp = sim_qp_find_receiver(request);
    if (qp == NULL) {
        drop(request);
        return;
    }
    int32_t order = sim_psn_compare(request->operation.psn, qp->attributes.rq_psn);
    if (order <= 0) {
        serve(qp, request, order == 0);
    } else if (qp->responder.has_refused) {
        drop(request);
    } else {
        refuse(qp, request, SIM_REPLY_OUT_OF_SEQUENCE);
    }
}
