/* The four queues of work that met a shortage. They are tried again whenever a descriptor or a
 * fragment comes back, from pml_unlock() only, so that a retry never nests inside another.
 * Each transport has its own four, so that a shortage in one strands nothing in another. */
#include "engine/pml/internal.h"

#include "engine/base/defect.h"

static const struct btl *transport_of(enum pml_queue queue, const struct list *node)
{
    switch (queue) {
    case QUEUE_PACKETS:
        return container_of(node, struct pml_packet, node)->endpoint->btl;
    case QUEUE_RDMA:
        return container_of(node, struct pml_rdma_frag, node)->endpoint->btl;
    default:
        return container_of(node, struct pml_request, node)->endpoint->btl;
    }
}

static void count_pending(struct pml *pml, int change)
{
    pml->pending_count += (size_t)change;
    pml->record->backlog += (uint64_t)change;
    METERED(meter_held_back(METER_SHORT_OF_POOL, PML_ANY, change));
}

void pml_defer(struct pml *pml, enum pml_queue queue, struct list *node)
{
    list_push_back(&pml->pending[transport_of(queue, node)->index][queue], node);
    count_pending(pml, 1);
    if (queue == QUEUE_SENDS) {
        pml_staging_watch(pml);
    }
}

void pml_defer_request(struct pml *pml, struct pml_request *request)
{
    if (!request->queued) {
        request->queued = true;
        pml_defer(pml, request->name.kind == OBJECT_SEND ? QUEUE_SENDS : QUEUE_RECVS,
                  &request->node);
        pml_request_changed(request);
    }
}

static bool try_packet(struct btl_endpoint *endpoint, const union pml_header *header)
{
    struct btl_frag *frag = pml_frag_alloc(endpoint, header, 0);
    if (frag != NULL) {
        pml_frag_send(frag, header);
    }
    return frag != NULL;
}

void pml_send_packet(struct pml *pml, struct btl_endpoint *endpoint, const union pml_header *header)
{
    const struct list *ahead = &pml->pending[endpoint->btl->index][QUEUE_PACKETS];
    if (list_empty(ahead) && try_packet(endpoint, header)) {
        return;
    }
    struct pml_packet *packet = pool_get_past_ceiling(&pml->pools[POOL_PACKETS]);
    *packet = (struct pml_packet){.endpoint = endpoint, .header = *header};
    pml_defer(pml, QUEUE_PACKETS, &packet->node);
}

static bool retry_packet(struct pml *pml, struct list *node)
{
    struct pml_packet *packet = container_of(node, struct pml_packet, node);
    bool sent = try_packet(packet->endpoint, &packet->header);
    if (sent) {
        pool_put(&pml->pools[POOL_PACKETS], packet);
    }
    return sent;
}

/* The request counts as queued meanwhile, so that it is neither queued twice nor completed. */
static bool retry_request(struct pml *pml, struct list *node)
{
    (void)pml;
    struct pml_request *request = container_of(node, struct pml_request, node);
    bool is_send = request->name.kind == OBJECT_SEND;
    if (!(is_send ? pml_send_resume(request) : pml_rdma_schedule(request))) {
        return false;
    }
    request->queued = false;
    pml_request_changed(request);
    (is_send ? pml_send_check_done : pml_recv_check_done)(request);
    return true;
}

static bool retry_transfer(struct pml *pml, struct list *node)
{
    (void)pml;
    return pml_rdma_resume(container_of(node, struct pml_rdma_frag, node));
}

/* The pass ends at the first shortage, and what met it keeps its place at the front. */
static void retry_queue(struct pml *pml, struct list *queue,
                        bool (*retry)(struct pml *, struct list *))
{
    struct list *node = NULL;
    while ((node = list_pop_front(queue)) != NULL) {
        if (!retry(pml, node)) {
            list_push_front(queue, node);
            return;
        }
        count_pending(pml, -1);
    }
}

void pml_retry_pending(struct pml *pml)
{
    while (pml->retry_pending) {
        pml->retry_pending = false;
        pml_match_stalled_peers(pml);
        for (size_t btl = 0; btl < pml->bml->btl_count && pml->pending_count > 0; btl++) {
            if (!defect_is_on(&pml->context->place, DEFECT_STRANDED_ACK)) {
                retry_queue(pml, &pml->pending[btl][QUEUE_PACKETS], retry_packet);
            }
            retry_queue(pml, &pml->pending[btl][QUEUE_RECVS], retry_request);
            retry_queue(pml, &pml->pending[btl][QUEUE_SENDS], retry_request);
            retry_queue(pml, &pml->pending[btl][QUEUE_RDMA], retry_transfer);
        }
    }
}
