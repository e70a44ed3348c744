/* Taking back a receive or a send. Whether it was still unmatched is an outcome that the gate
 * records.
 *
 * A receive is taken out of the posted queue. An eager send always goes on. For any other, the
 * sender asks the receiver to drop the rendezvous header, and waits for the verdict. The question
 * may overtake that header; it is then asked again. Question and verdict travel as ACKs with a
 * flag. */
#include "engine/pml/internal.h"

enum verdict {
    VERDICT_DROPPED,
    VERDICT_MATCHED,
    VERDICT_NOT_HERE_YET
};

struct question {
    struct pml_name name;
    struct waiter waiter;
    struct wait wait;
    union pml_header header;
    bool *cancelled;
    bool dropped;
};

static bool cancel_receive(struct pml_request *request, bool *cancelled)
{
    if (request->recv.matched) {
        return false;
    }
    *cancelled = true;
    pml_match_withdraw(request);
    pml_request_complete(request);
    return true;
}

/* ---- The sender. ---- */

static void describe_question(struct waiter *waiter, struct wait *wait)
{
    const struct wait *send = &container_of(waiter, struct question, waiter)->wait;
    wait->kind = send->kind;
    wait->operation_count = send->operation_count;
    wait->operations[0] = send->operations[0];
}

/* `offset` and `bytes` carry the fields that find the send's header. */
static bool cancel_send(struct pml_request *request, bool *cancelled)
{
    const struct pml_send *send = &request->send;
    const struct pml_comm *comm = request->message.comm;
    struct pml *pml = comm->pml;
    if (send->state == SEND_MATCHED ||
        (send->mode == PML_STANDARD && request->message.bytes <= send->eager_bytes)) {
        return false;
    }
    struct question question = {.name = {OBJECT_QUESTION, 0}, .cancelled = cancelled};
    uint64_t asked_about = pml_name_object(pml, &request->name);
    question.header.ack = (struct ack_header){HEADER_ACK,
                                              HEADER_CANCEL,
                                              asked_about,
                                              pml_name_object(pml, &question.name),
                                              (uint64_t)comm->context << 32 | (uint32_t)comm->rank,
                                              send->sequence};
    pml_describe_requests(&request, 1, false, &question.wait);
    waiter_init(&question.waiter, describe_question);
    pml_send_packet(pml, request->endpoint, &question.header);
    pml_unlock(pml);
    inbox_wait(pml->context->inbox, &question.waiter);
    lock_acquire(&pml->lock);
    return question.dropped;
}

static void on_verdict(struct pml *pml, struct btl_endpoint *from, const struct ack_header *ack)
{
    struct question *question =
        container_of(pml_find_object(pml, ack->recv, OBJECT_QUESTION, from), struct question, name);
    uint64_t send = question->header.ack.send;
    if (ack->offset == VERDICT_NOT_HERE_YET && map_get(&pml->named, send) != NULL) {
        pml_send_packet(pml, from, &question->header);
        return;
    }
    if (ack->offset == VERDICT_DROPPED) {
        struct pml_request *request =
            container_of(pml_find_object(pml, send, OBJECT_SEND, from), struct pml_request, name);
        question->dropped = *question->cancelled = true;
        request->send.done_bytes = request->message.bytes;
        pml_send_matched(request, 0);
        pml_send_check_done(request);
    }
    pml_unname_object(pml, &question->name);
    waiter_signal(&question->waiter);
}

/* ---- The receiver. ---- */

static enum verdict judge(struct pml *pml, const struct ack_header *ack)
{
    struct pml_comm *comm = map_get(&pml->comms, ack->offset >> 32);
    struct pml_peer *peer = comm != NULL ? map_get(&comm->peers, (uint32_t)ack->offset) : NULL;
    if (peer == NULL) {
        return VERDICT_NOT_HERE_YET;
    }
    if (pml_match_drop(peer, ack->send)) {
        return VERDICT_DROPPED;
    }
    return (int16_t)(ack->bytes - peer->last_admitted) > 0 ? VERDICT_NOT_HERE_YET : VERDICT_MATCHED;
}

void pml_cancel_on_ack(struct pml *pml, struct btl_endpoint *from, const struct ack_header *ack)
{
    if ((ack->flags & HEADER_VERDICT) != 0) {
        on_verdict(pml, from, ack);
        return;
    }
    union pml_header answer = {0};
    answer.ack = (struct ack_header){
        HEADER_ACK, HEADER_CANCEL | HEADER_VERDICT, ack->send, ack->recv, judge(pml, ack), 0};
    pml_send_packet(pml, from, &answer);
}

void pml_cancel(struct pml_request *request, bool *cancelled)
{
    struct pml *pml = request->message.comm->pml;
    struct gate_outcome outcome;
    bool too_late = gate_outcome_dictated(&outcome) && !outcome.found;
    gate_moved(request->message.tag);
    lock_acquire(&pml->lock);
    bool in_time =
        !too_late && !request->complete &&
        (request->name.kind == OBJECT_RECV ? cancel_receive : cancel_send)(request, cancelled);
    pml_unlock(pml);
    gate_outcome(&(struct gate_outcome){.found = in_time});
}
