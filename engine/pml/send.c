/* The sender's side.
 *
 * A message up to the eager size goes whole behind a MATCH, and is done when it has left. A longer
 * or synchronous one announces itself and waits to be matched: with RGET if the receiver can read
 * it, and otherwise with RNDV. The receiver then asks for each part, by ACK to get FRAGs or by PUT
 * to have it written (rdma.c). A shortage at any step queues the request (pending.c). */
#include "engine/base/defect.h"
#include "engine/base/memory.h"
#include "engine/pml/internal.h"

static struct pml *pml_of(const struct pml_request *request)
{
    return request->message.comm->pml;
}

static void move(struct pml_request *request, enum pml_send_state next)
{
    static const bool legal[][SEND_DONE + 1] = {
        [SEND_UNSTARTED] = {[SEND_EAGER] = true, [SEND_AWAITING_MATCH] = true},
        [SEND_EAGER] = {[SEND_DONE] = true},
        [SEND_AWAITING_MATCH] = {[SEND_MATCHED] = true},
        [SEND_MATCHED] = {[SEND_MATCHED] = true, [SEND_DONE] = true},
        [SEND_DONE] = {false},
    };
    assert(legal[request->send.state][next]);
    request->send.state = next;
    pml_request_changed(request);
}

void pml_send_check_done(struct pml_request *request)
{
    struct pml_send *send = &request->send;
    if ((send->state != SEND_EAGER && send->state != SEND_MATCHED) || request->queued ||
        send->in_flight > 0 || send->done_bytes < request->message.bytes) {
        return;
    }
    if (send->offer != NULL) {
        pml_rdma_frag_free(send->offer);
        pml_of(request)->retry_pending = true;
    }
    move(request, SEND_DONE);
    pml_request_complete(request);
}

static bool send_ranges(struct pml_request *request);

void pml_send_part_left(struct pml_request *request, size_t bytes)
{
    request->send.in_flight--;
    request->send.done_bytes += bytes;
    pml_request_changed(request);
    if (!request->queued && !send_ranges(request)) {
        pml_defer_request(pml_of(request), request);
    }
    pml_send_check_done(request);
}

static void on_frag_left(void *context, size_t bytes)
{
    struct pml *pml = pml_of(context);
    lock_acquire(&pml->lock);
    pml_send_part_left(context, bytes);
    pml_unlock(pml);
}

/* Sends a header with a part of the message. False in a shortage. */
static bool send_part(struct pml_request *request, struct btl_endpoint *endpoint,
                      const union pml_header *header, size_t offset, size_t bytes)
{
    const struct pml_message *message = &request->message;
    bool in_place = message->layout == NULL && !request->on_device &&
                    (endpoint->btl->limits.flags & BTL_INPLACE) != 0;
    struct btl_frag *frag = pml_frag_alloc(endpoint, header, in_place ? 0 : bytes);
    if (frag == NULL) {
        return false;
    }
    frag->on_complete = on_frag_left;
    frag->context = request;
    frag->context_bytes = bytes;
    if (header->type == HEADER_FRAG && pml_stage_out(request, frag, &header->frag, bytes)) {
        request->send.in_flight++;
        return true;
    }
    if (in_place && bytes > 0) {
        frag->tail = (const char *)message->base + offset;
        frag->tail_bytes = bytes;
    } else {
        pml_pack(message, offset, (char *)frag->data + pml_header_bytes(header->type), bytes);
    }
    if (pml_frag_send(frag, header) == HANGAR_PENDING) {
        request->send.in_flight++;
    } else {
        request->send.done_bytes += bytes;
    }
    return true;
}

/* ---- The first fragment. ---- */

static union pml_header first_header(struct pml_request *request, uint8_t type, uint8_t flags)
{
    const struct pml_message *message = &request->message;
    union pml_header header = {0};
    header.match = (struct match_header){type,
                                         flags,
                                         message->comm->context,
                                         message->comm->rank,
                                         message->tag,
                                         request->send.sequence};
    if (type != HEADER_MATCH) {
        header.rndv.total_bytes = message->bytes;
        header.rndv.send = pml_name_object(pml_of(request), &request->name);
    }
    return header;
}

static bool start_with(struct pml_request *request, const union pml_header *header, size_t bytes)
{
    if (!send_part(request, request->endpoint, header, 0, bytes)) {
        return false;
    }
    move(request, header->type == HEADER_MATCH ? SEND_EAGER : SEND_AWAITING_MATCH);
    return true;
}

static bool start_rendezvous(struct pml_request *request, uint8_t flags, size_t bytes)
{
    union pml_header header = first_header(request, HEADER_RNDV, flags);
    return start_with(request, &header, bytes);
}

/* Takes two things, the fragment and a descriptor, and keeps neither unless it gets both. */
static enum hangar_status start_rget(struct pml_request *request)
{
    struct pml_rdma_frag *offer = NULL;
    enum hangar_status status =
        pml_rdma_frag_create(request, request->endpoint, 0, request->message.bytes, &offer);
    if (status != HANGAR_OK) {
        return status;
    }
    union pml_header header = first_header(request, HEADER_RGET, HEADER_CONTIG | HEADER_PIN);
    header.rget.frag = pml_name_object(pml_of(request), &offer->name);
    header.rget.window = offer->transfer.registration->window;
    if (!start_with(request, &header, 0)) {
        if (!defect_is_on(&pml_of(request)->context->place, DEFECT_RDMA_FRAG_LEAK)) {
            pml_rdma_frag_free(offer);
        }
        return HANGAR_AGAIN;
    }
    request->send.offer = offer;
    return HANGAR_OK;
}

static bool start_long(struct pml_request *request)
{
    const struct btl *btl = request->endpoint->btl;
    const struct btl_limits *limits = &btl->limits;
    size_t bytes = request->message.bytes;
    bool contiguous = request->message.layout == NULL && pml_may_use_rdma(request, bytes);
    /* What will not stay registered is better registered in pieces, while other pieces move. */
    bool whole = contiguous && (!btl->pins_memory || btl->context->params->rcache.leave_pinned ||
                                bytes <= (size_t)limits->min_rdma_pipeline_size);
    if (whole && (limits->flags & BTL_GET) != 0) {
        enum hangar_status status = start_rget(request);
        if (status == HANGAR_OK || status == HANGAR_AGAIN) {
            return status == HANGAR_OK;
        }
    } else if (whole && (limits->flags & BTL_PUT) != 0) {
        return start_rendezvous(request, HEADER_CONTIG | HEADER_PIN, 0);
    }
    size_t first_bytes = min_size(request->send.eager_bytes, (size_t)limits->rndv_eager_limit);
    return start_rendezvous(request, contiguous ? HEADER_CONTIG : 0, first_bytes);
}

static bool start(struct pml_request *request)
{
    size_t bytes = request->message.bytes;
    if (bytes > request->send.eager_bytes) {
        return start_long(request);
    }
    if (request->send.mode == PML_SYNCHRONOUS) {
        return start_rendezvous(request, 0, bytes);
    }
    union pml_header header = first_header(request, HEADER_MATCH, 0);
    return start_with(request, &header, bytes);
}

void pml_send_begin(struct pml_request *request, enum pml_send_mode mode)
{
    struct pml_send *send = &request->send;
    struct pml_peer *peer = pml_peer(request->message.comm, request->message.peer);
    request->peer = peer;
    request->endpoint = bml_next_eager(pml_routes(peer));
    *send = (struct pml_send){
        .mode = mode,
        .sequence = ++peer->last_sent,
        .eager_bytes = pml_eager_bytes(request),
    };
    list_init(&send->ranges);
    METERED(meter_send_posted(
        request, request->call,
        (struct meter_envelope){peer->comm->record, request->endpoint->peer, request->message.tag,
                                send->sequence, request->message.bytes, mode == PML_SYNCHRONOUS}));
    /* It never overtakes a queued send, or the 16-bit numbers could lap it. */
    if (peer->unstarted_sends == 0 && start(request)) {
        pml_send_check_done(request);
    } else {
        peer->unstarted_sends++;
        pml_defer_request(pml_of(request), request);
        pml_of(request)->retry_pending |= pml_routes(peer)->route_count > 1;
    }
}

struct pml_request *pml_isend(const struct pml_message *message, enum pml_send_mode mode)
{
    struct pml *pml = message->comm->pml;
    gate_moved(message->tag);
    lock_acquire(&pml->lock);
    struct pml_request *request = pml_request_create(OBJECT_SEND, message, NULL);
    METERED(request->message.peer = meter_follow_match(message->comm->record, message->peer));
    pml_send_begin(request, mode);
    pml_unlock(pml);
    return request;
}

/* ---- The rest, by copy. ---- */

static bool is_throttled(const struct pml_request *request)
{
    return request->send.throttled &&
           request->send.in_flight >= (size_t)pml_of(request)->params->send_pipeline_depth;
}

/* False in a shortage. */
static bool send_ranges(struct pml_request *request)
{
    struct pml_send *send = &request->send;
    while (!list_empty(&send->ranges) && !is_throttled(request)) {
        struct pml_range *range = container_of(send->ranges.next, struct pml_range, node);
        struct bml_route *route = bml_next_bulk(pml_routes(request->peer));
        size_t room =
            (size_t)route->endpoint->btl->limits.max_send_size - sizeof(struct frag_header);
        size_t bytes = min_size(range->bytes, room);
        union pml_header header = {0};
        header.frag = (struct frag_header){HEADER_FRAG, 0, range->offset, request->name.ordinal,
                                           send->peer_recv};
        if (!send_part(request, route->endpoint, &header, range->offset, bytes)) {
            return false;
        }
        route->bytes += bytes;
        range->offset += bytes;
        range->bytes -= bytes;
        if (range->bytes == 0) {
            list_remove(&range->node);
            pool_put(&pml_of(request)->pools[POOL_SEND_RANGES], range);
        }
    }
    return true;
}

void pml_send_by_copy(struct pml_request *request, size_t offset, size_t bytes)
{
    struct pml *pml = pml_of(request);
    if (bytes > 0) {
        struct pml_range *range = pool_get_past_ceiling(&pml->pools[POOL_SEND_RANGES]);
        *range = (struct pml_range){.offset = offset, .bytes = bytes};
        pool_assign(range, request);
        list_push_back(&request->send.ranges, &range->node);
    }
    if (!request->queued && !send_ranges(request)) {
        pml_defer_request(pml, request);
    }
}

bool pml_send_resume(struct pml_request *request)
{
    if (request->send.state != SEND_UNSTARTED) {
        return send_ranges(request);
    }
    bool started = start(request);
    request->peer->unstarted_sends -= started;
    if (started && request->send.in_flight == 0 &&
        defect_is_on(gate_place(), DEFECT_PENDING_RECURSION)) {
        pml_of(request)->retry_pending = true;
        pml_retry_pending(pml_of(request));
    }
    return started;
}

void pml_send_matched(struct pml_request *request, uint64_t peer_recv)
{
    request->send.peer_recv = peer_recv != 0 ? peer_recv : request->send.peer_recv;
    move(request, SEND_MATCHED);
}

void pml_send_on_ack(struct pml *pml, struct btl_endpoint *from, const struct ack_header *ack)
{
    struct pml_request *request =
        container_of(pml_find_object(pml, ack->send, OBJECT_SEND, from), struct pml_request, name);
    size_t total = request->message.bytes;
    if (ack->offset > total || ack->bytes > total - ack->offset) {
        pml_fail_protocol(from, "an ACK for more than the message");
    }
    pml_send_matched(request, ack->recv);
    request->send.throttled = (ack->flags & HEADER_NORDMA) != 0;
    pml_send_by_copy(request, ack->offset, ack->bytes != 0 ? ack->bytes : total - ack->offset);
    pml_send_check_done(request);
}
