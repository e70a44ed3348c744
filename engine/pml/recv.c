/* The receiver's side, once a header is matched: take the data that came with it, then choose how
 * the rest should come. A receive that is too small takes all of it by copy, and drops the excess.
 */
#include "engine/base/memory.h"
#include "engine/pml/internal.h"

void pml_recv_check_done(struct pml_request *request)
{
    const struct pml_recv *recv = &request->recv;
    if (recv->done_bytes >= request->status.sent_bytes && recv->rdma_in_flight == 0 &&
        !request->queued) {
        pml_request_complete(request);
    }
}

void pml_recv_ask_for_copy(struct pml_request *request, size_t offset, size_t bytes, uint8_t flags)
{
    struct pml *pml = request->message.comm->pml;
    union pml_header header = {0};
    header.ack = (struct ack_header){
        HEADER_ACK, flags, request->recv.peer_send, pml_name_object(pml, &request->name),
        offset,     bytes};
    pml_send_packet(pml, request->endpoint, &header);
}

static void plan_rdma(struct pml_request *request, enum pml_rdma_mode mode, size_t end)
{
    request->recv.rdma_mode = mode;
    request->recv.rdma_offset = request->recv.done_bytes;
    request->recv.rdma_end = end;
    if (!pml_rdma_schedule(request)) {
        pml_defer_request(request->message.comm->pml, request);
    }
}

SLOW_PATH static void answer_rendezvous(struct pml_request *request, const union pml_header *header)
{
    const struct btl_limits *limits = &request->endpoint->btl->limits;
    size_t total = request->status.sent_bytes;
    size_t done = request->recv.done_bytes;
    uint8_t flags = header->match.flags;
    bool direct = request->message.layout == NULL && request->status.error == HANGAR_OK &&
                  (flags & HEADER_CONTIG) != 0 && done < total && pml_may_use_rdma(request, total);
    bool can_put = direct && (limits->flags & BTL_PUT) != 0;
    request->recv.peer_send = header->rndv.send;
    if (direct && header->type == HEADER_RGET) {
        request->recv.peer_frag = header->rget.frag;
        request->recv.remote = header->rget.window;
        plan_rdma(request, RDMA_GET, total);
    } else if (can_put && (flags & HEADER_PIN) != 0) {
        plan_rdma(request, RDMA_PUT, total); /* The first PUT stands in for the ACK. */
    } else if (can_put && total > (size_t)limits->min_rdma_pipeline_size) {
        /* The end comes by copy while the rest is being registered. */
        size_t end = max_size(done, total - (size_t)limits->rdma_pipeline_send_length);
        pml_recv_ask_for_copy(request, end, 0, 0);
        plan_rdma(request, RDMA_PUT, end);
    } else {
        pml_recv_ask_for_copy(request, done, 0, HEADER_NORDMA);
    }
}

void pml_recv_matched(struct pml_request *request, struct btl_endpoint *from,
                      const union pml_header *header, const void *payload, size_t payload_bytes)
{
    const struct match_header *match = &header->match;
    struct pml_recv *recv = &request->recv;
    size_t total = pml_header_message_bytes(header, payload_bytes);
    if (payload_bytes > total ||
        (header->type == HEADER_RGET && (from->btl->limits.flags & BTL_GET) == 0)) {
        pml_fail_protocol(from, "an impossible rendezvous");
    }
    pml_match_note(recv->stamp, match, total);
    METERED(
        meter_matched(request, (struct meter_envelope){request->message.comm->record, from->peer,
                                                       match->tag, match->sequence, total, false}));
    if (recv->wildcard != 0) {
        gate_wildcard_matched(recv->wildcard, match->source, match->tag);
    }
    bool truncated = total > request->message.bytes;
    request->status =
        (struct pml_status){match->source, match->tag, min_size(total, request->message.bytes),
                            total, truncated ? HANGAR_ERR_TRUNCATED : HANGAR_OK};
    request->endpoint = from;
    recv->matched = true;
    recv->done_bytes = payload_bytes;
    pml_unpack(&request->message, 0, payload, payload_bytes);
    if (header->type != HEADER_MATCH) {
        answer_rendezvous(request, header);
        pml_request_changed(request);
    }
    pml_recv_check_done(request);
}

void pml_recv_take_part(struct pml_request *request, size_t offset, const void *payload,
                        size_t bytes)
{
    pml_unpack(&request->message, offset, payload, bytes);
    request->recv.done_bytes += bytes;
    pml_recv_check_done(request);
}

void pml_recv_on_frag(struct pml *pml, struct btl_endpoint *from, const struct frag_header *frag,
                      const void *payload, size_t payload_bytes)
{
    struct pml_request *request =
        container_of(pml_find_object(pml, frag->recv, OBJECT_RECV, from), struct pml_request, name);
    if (!pml_stage_in(request, from->btl, frag, payload, payload_bytes)) {
        pml_recv_take_part(request, frag->offset, payload, payload_bytes);
    }
}

struct pml_request *pml_irecv(const struct pml_message *message)
{
    struct pml *pml = message->comm->pml;
    struct pml_message asked = *message;
    uint64_t wildcard = 0;
    gate_moved(message->tag);
    METERED(asked.peer = meter_follow_match(asked.comm->record, asked.peer));
    if (asked.peer == PML_ANY || asked.tag == PML_ANY) {
        wildcard = gate_wildcard_posted(&asked.peer, &asked.tag);
    }
    if (asked.peer < PML_ANY || asked.peer >= asked.comm->size) {
        gate_fail(FAILURE_BAD_TRACE, 2, "a wildcard matched a rank that does not exist");
    }
    lock_acquire(&pml->lock);
    struct pml_request *request = pml_request_create(OBJECT_RECV, &asked, NULL);
    request->recv.wildcard = wildcard;
    pml_match_receive(request);
    pml_unlock(pml);
    return request;
}
