/* Ranges that move by RDMA. The receiver leads, with up to recv_pipeline_depth ranges at a time.
 *
 *   get:  the receiver reads a range and sends FIN.
 *   put:  the receiver sends PUT; the sender writes the range and sends FIN.
 *
 * RDMA is never retried. A range that cannot be registered or moved goes by copy instead. */
#include "engine/base/memory.h"
#include "engine/pml/internal.h"

static struct pml *pml_of(const struct pml_rdma_frag *frag)
{
    return frag->request->message.comm->pml;
}

static enum hangar_status fill_frag(struct pml_rdma_frag *frag, struct pml_request *request,
                                    struct btl_endpoint *endpoint, size_t offset, size_t bytes)
{
    struct btl *btl = endpoint->btl;
    void *local = (char *)request->message.base + offset;
    *frag = (struct pml_rdma_frag){
        .name = {.kind = OBJECT_RDMA_FRAG},
        .request = request,
        .endpoint = endpoint,
        .offset = offset,
        .transfer = {.local = local, .bytes = bytes},
    };
    pool_assign(frag, request);
    if (gate_fault(FAULT_REGISTRATION, endpoint->peer) == NULL) {
        frag->transfer.registration = btl->ops->register_memory(btl, local, bytes);
    }
    if (frag->transfer.registration == NULL) {
        pool_put(&pml_of(frag)->pools[POOL_RDMA_FRAGS], frag);
        return HANGAR_ERR_SYSTEM;
    }
    return HANGAR_OK;
}

enum hangar_status pml_rdma_frag_create(struct pml_request *request, struct btl_endpoint *endpoint,
                                        size_t offset, size_t bytes, struct pml_rdma_frag **frag)
{
    /* A matched receive must not wait for fragments that unmatched sends are holding. */
    struct pool *pool = &request->message.comm->pml->pools[POOL_RDMA_FRAGS];
    bool first_of_receive = request->name.kind == OBJECT_RECV && request->recv.rdma_in_flight == 0;
    *frag = first_of_receive ? pool_get_past_ceiling(pool) : pool_get(pool);
    return *frag == NULL ? HANGAR_AGAIN : fill_frag(*frag, request, endpoint, offset, bytes);
}

void pml_rdma_frag_free(struct pml_rdma_frag *frag)
{
    struct pml *pml = pml_of(frag);
    struct btl *btl = frag->endpoint->btl;
    btl->ops->deregister_memory(btl, frag->transfer.registration);
    pml_unname_object(pml, &frag->name);
    pool_put(&pml->pools[POOL_RDMA_FRAGS], frag);
}

/* The fragment has done its work, so that another request may now have it. */
static void retire_frag(struct pml_rdma_frag *frag)
{
    pml_of(frag)->retry_pending = true;
    pml_rdma_frag_free(frag);
}

static void send_fin(struct pml *pml, struct btl_endpoint *endpoint, uint64_t peer_frag,
                     int64_t bytes)
{
    union pml_header header = {0};
    header.fin = (struct fin_header){HEADER_FIN, 0, peer_frag, bytes};
    pml_send_packet(pml, endpoint, &header);
}

/* ---- The side that moves the bytes. ---- */

static void finish_put(struct pml_rdma_frag *frag, bool moved)
{
    struct pml_request *request = frag->request;
    size_t bytes = frag->transfer.bytes;
    send_fin(pml_of(frag), frag->endpoint, frag->peer_frag, moved ? (int64_t)bytes : -1);
    if (moved) {
        request->send.done_bytes += bytes;
    } else {
        pml_send_by_copy(request, frag->offset, bytes);
    }
    request->send.in_flight--;
    retire_frag(frag);
}

static void finish_get(struct pml_rdma_frag *frag, bool moved)
{
    struct pml_request *request = frag->request;
    size_t bytes = frag->transfer.bytes;
    if (moved) {
        send_fin(pml_of(frag), frag->endpoint, frag->peer_frag, (int64_t)bytes);
        request->recv.done_bytes += bytes;
    } else {
        pml_recv_ask_for_copy(request, frag->offset, bytes, 0);
    }
    request->recv.rdma_in_flight--;
    retire_frag(frag);
}

static void carry_on(struct pml_request *request)
{
    struct pml *pml = request->message.comm->pml;
    if (request->name.kind == OBJECT_SEND) {
        pml_send_by_copy(request, 0, 0); /* The pipeline has room again. */
        pml_send_check_done(request);
        return;
    }
    if (!request->queued && !pml_rdma_schedule(request)) {
        pml_defer_request(pml, request);
    }
    pml_recv_check_done(request);
}

static void finish_transfer(struct pml_rdma_frag *frag, enum hangar_status status)
{
    (frag->request->name.kind == OBJECT_SEND ? finish_put : finish_get)(frag, status == HANGAR_OK);
}

static void on_transfer_complete(struct btl_transfer *transfer, enum hangar_status status)
{
    struct pml_rdma_frag *frag = container_of(transfer, struct pml_rdma_frag, transfer);
    struct pml_request *request = frag->request;
    struct pml *pml = pml_of(frag);
    lock_acquire(&pml->lock);
    finish_transfer(frag, status);
    carry_on(request);
    pml_unlock(pml);
}

/* False in a shortage. */
static bool try_transfer(struct pml_rdma_frag *frag)
{
    const struct btl_ops *ops = frag->endpoint->btl->ops;
    bool put = frag->request->name.kind == OBJECT_SEND;
    gate_fact(FACT_TRANSFER,
              (int64_t[FACT_MAX_FIELDS]){put ? TRANSFER_PUT : TRANSFER_GET, frag->endpoint->peer,
                                         (int64_t)frag->transfer.bytes, (int64_t)frag->offset});
    frag->transfer.on_complete = on_transfer_complete;
    enum hangar_status status = (put ? ops->put : ops->get)(frag->endpoint, &frag->transfer);
    if (status != HANGAR_PENDING && status != HANGAR_AGAIN) {
        finish_transfer(frag, status);
    }
    return status != HANGAR_AGAIN;
}

static void start_transfer(struct pml_rdma_frag *frag)
{
    if (!try_transfer(frag)) {
        pml_defer(pml_of(frag), QUEUE_RDMA, &frag->node);
    }
}

bool pml_rdma_resume(struct pml_rdma_frag *frag)
{
    struct pml_request *request = frag->request;
    if (!try_transfer(frag)) {
        return false;
    }
    carry_on(request);
    return true;
}

void pml_rdma_on_put(struct pml *pml, struct btl_endpoint *from, const struct put_header *put)
{
    struct pml_request *request =
        container_of(pml_find_object(pml, put->send, OBJECT_SEND, from), struct pml_request, name);
    const struct pml_message *message = &request->message;
    if (put->offset > message->bytes || put->bytes > message->bytes - put->offset ||
        message->layout != NULL || (from->btl->limits.flags & BTL_PUT) == 0) {
        pml_fail_protocol(from, "a PUT that the message cannot serve");
    }
    pml_send_matched(request, put->recv);
    struct pml_rdma_frag *frag = pool_get_past_ceiling(&pml->pools[POOL_RDMA_FRAGS]);
    if (fill_frag(frag, request, from, put->offset, put->bytes) == HANGAR_OK) {
        frag->peer_frag = put->frag;
        frag->transfer.remote = put->window;
        request->send.in_flight++;
        start_transfer(frag);
    } else {
        send_fin(pml, from, put->frag, -1);
        pml_send_by_copy(request, put->offset, put->bytes);
    }
    pml_send_check_done(request);
}

/* ---- The receiver's lead. ---- */

static void start_get(struct pml_rdma_frag *frag)
{
    struct pml_recv *recv = &frag->request->recv;
    frag->peer_frag = recv->peer_frag;
    frag->transfer.remote =
        (struct btl_window){recv->remote.address + frag->offset, recv->remote.key};
    recv->rdma_in_flight++;
    start_transfer(frag);
}

static bool ask_for_put(struct pml_rdma_frag *frag)
{
    struct pml_request *request = frag->request;
    struct pml *pml = pml_of(frag);
    union pml_header header = {0};
    header.put = (struct put_header){
        .type = HEADER_PUT,
        .send = request->recv.peer_send,
        .recv = pml_name_object(pml, &request->name),
        .frag = pml_name_object(pml, &frag->name),
        .offset = frag->offset,
        .bytes = frag->transfer.bytes,
        .window = frag->transfer.registration->window,
    };
    struct btl_frag *descriptor = pml_frag_alloc(frag->endpoint, &header, 0);
    if (descriptor == NULL) {
        pml_rdma_frag_free(frag);
        return false;
    }
    request->recv.rdma_in_flight++;
    pml_frag_send(descriptor, &header);
    return true;
}

bool pml_rdma_schedule(struct pml_request *request)
{
    struct pml_recv *recv = &request->recv;
    const struct btl *btl = request->endpoint->btl;
    size_t depth = (size_t)request->message.comm->pml->params->recv_pipeline_depth;
    size_t most = recv->rdma_mode == RDMA_GET ? btl->get_limit_bytes
                                              : (size_t)btl->limits.rdma_pipeline_frag_size;
    while (recv->rdma_offset < recv->rdma_end && recv->rdma_in_flight < depth) {
        size_t bytes = min_size(most, recv->rdma_end - recv->rdma_offset);
        struct pml_rdma_frag *frag = NULL;
        enum hangar_status status =
            pml_rdma_frag_create(request, request->endpoint, recv->rdma_offset, bytes, &frag);
        if (status == HANGAR_AGAIN) {
            return true; /* One of its own is in flight, and will bring it back here. */
        }
        if (status != HANGAR_OK) {
            pml_recv_ask_for_copy(request, recv->rdma_offset, bytes, 0);
        } else if (recv->rdma_mode == RDMA_GET) {
            start_get(frag);
        } else if (!ask_for_put(frag)) {
            return false;
        }
        recv->rdma_offset += bytes;
    }
    return true;
}

void pml_rdma_on_fin(struct pml *pml, struct btl_endpoint *from, const struct fin_header *fin)
{
    struct pml_rdma_frag *frag = container_of(
        pml_find_object(pml, fin->frag, OBJECT_RDMA_FRAG, from), struct pml_rdma_frag, name);
    struct pml_request *request = frag->request;
    size_t moved = fin->bytes > 0 ? (size_t)fin->bytes : 0;
    if (request->name.kind == OBJECT_SEND) {
        pml_send_matched(request, 0);
        request->send.done_bytes += moved;
    } else {
        request->recv.done_bytes += moved;
        request->recv.rdma_in_flight--;
        retire_frag(frag);
    }
    carry_on(request);
}
