/* The PML's life, its lock, and its two ends at the BTLs: what arrives and what is sent. */
#include "engine/pml/internal.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

void pml_work_and_unlock(struct pml *pml)
{
    /* A batch sends and receives as it advances; the outermost caller takes the next one. */
    static _Thread_local bool advancing __attribute__((tls_model("initial-exec")));
    for (;;) {
        if (pml->retry_pending) {
            pml_retry_pending(pml);
        }
        struct list *ready = advancing ? NULL : list_pop_front(&pml->ready_batches);
        lock_release(&pml->lock);
        if (ready == NULL) {
            return;
        }
        advancing = true;
        pml_batch_run(container_of(ready, struct pml_request, node));
        advancing = false;
    }
}

uint64_t pml_name_object(struct pml *pml, struct pml_name *name)
{
    if (name->ordinal == 0) {
        name->ordinal = ++pml->last_name;
        map_put(&pml->named, name->ordinal, name);
    }
    return name->ordinal;
}

void pml_unname_object(struct pml *pml, struct pml_name *name)
{
    if (name->ordinal != 0) {
        map_remove(&pml->named, name->ordinal);
        name->ordinal = 0;
    }
}

void pml_fail_protocol(const struct btl_endpoint *from, const char *what)
{
    gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "rank %d sent %s over %s", from->peer, what,
              from->btl->name);
}

struct pml_name *pml_find_object(struct pml *pml, uint64_t ordinal, enum pml_object kind,
                                 const struct btl_endpoint *from)
{
    struct pml_name *name = map_get(&pml->named, ordinal);
    if (name == NULL || name->kind != kind) {
        pml_fail_protocol(from, "a header for a request that does not exist");
    }
    return name;
}

struct btl_frag *pml_frag_alloc(struct btl_endpoint *endpoint, const union pml_header *header,
                                size_t payload_bytes)
{
    if (pml_in_drought(endpoint)) {
        return NULL;
    }
    size_t header_bytes = pml_header_bytes(header->type);
    struct btl_frag *frag = endpoint->btl->ops->alloc(endpoint, header_bytes + payload_bytes);
    if (frag != NULL) {
        memcpy(frag->data, header, header_bytes);
    }
    return frag;
}

enum hangar_status pml_frag_send(struct btl_frag *frag, const union pml_header *header)
{
    size_t payload_bytes = frag->data_bytes + frag->tail_bytes - pml_header_bytes(header->type);
    pml_header_note(FACT_SENT, header, frag->endpoint->peer, payload_bytes);
    return frag->endpoint->btl->ops->send(frag, header->type);
}

static void on_receive(struct btl_receiver *receiver, struct btl_endpoint *from, uint8_t tag,
                       const void *data, size_t bytes)
{
    struct pml *pml = container_of(receiver, struct pml, receiver);
    union pml_header header;
    if (!pml_header_parse(tag, data, bytes, &header)) {
        pml_fail_protocol(from, "a malformed header");
    }
    const void *payload = (const char *)data + pml_header_bytes(tag);
    size_t payload_bytes = bytes - pml_header_bytes(tag);
    pml_header_note(FACT_ARRIVED, &header, from->peer, payload_bytes);

    lock_acquire(&pml->lock);
    switch (header.type) {
    case HEADER_ACK:
        (header.ack.flags & HEADER_CANCEL ? pml_cancel_on_ack : pml_send_on_ack)(pml, from,
                                                                                 &header.ack);
        break;
    case HEADER_FRAG:
        pml_recv_on_frag(pml, from, &header.frag, payload, payload_bytes);
        break;
    case HEADER_PUT:
        pml_rdma_on_put(pml, from, &header.put);
        break;
    case HEADER_FIN:
        pml_rdma_on_fin(pml, from, &header.fin);
        break;
    default:
        pml_match_arrival(pml, from, &header, payload, payload_bytes);
    }
    pml_unlock(pml);
}

static void on_room(struct btl_receiver *receiver)
{
    struct pml *pml = container_of(receiver, struct pml, receiver);
    lock_acquire(&pml->lock);
    pml->retry_pending = true;
    pml_unlock(pml);
}

static void init_pools(struct pml *pml)
{
    const struct {
        const char *name;
        size_t item_bytes;
    } pools[POOL_COUNT] = {
        [POOL_SEND_REQUESTS] = {"ob1 send requests", sizeof(struct pml_request)},
        [POOL_RECV_REQUESTS] = {"ob1 receive requests", sizeof(struct pml_request)},
        [POOL_RDMA_FRAGS] = {"ob1 RDMA fragments", sizeof(struct pml_rdma_frag)},
        [POOL_RECV_FRAGS] = {"ob1 receive fragments",
                             sizeof(struct pml_arrival) + (size_t)pml->params->unexpected_limit},
        [POOL_SEND_RANGES] = {"ob1 send ranges", sizeof(struct pml_range)},
        [POOL_PACKETS] = {"ob1 pending packets", sizeof(struct pml_packet)},
    };
    for (size_t i = 0; i < POOL_COUNT; i++) {
        pool_init(&pml->pools[i], pools[i].name, "pml_ob1_free_list_max", pools[i].item_bytes,
                  &pml->params->free_list);
    }
}

struct pml *pml_create(struct btl_context *context, struct bml *bml)
{
    struct pml *pml = memory_zeroed(1, sizeof(*pml));
    pml->receiver = (struct btl_receiver){on_receive, on_room};
    pml->context = context;
    pml->params = &context->params->ob1;
    pml->record = board_rank(context->place.board, context->place.rank);
    pml->bml = bml;
    lock_init(&pml->lock, "PML lock", context->concurrent);
    init_pools(pml);
    for (size_t btl = 0; btl < BML_MAX_BTLS; btl++) {
        for (size_t queue = 0; queue < QUEUE_COUNT; queue++) {
            list_init(&pml->pending[btl][queue]);
        }
    }
    list_init(&pml->pool_waiters);
    list_init(&pml->early);
    list_init(&pml->stalled_peers);
    list_init(&pml->spare_records);
    list_init(&pml->ready_batches);
    pml_staging_init(pml);
    pml_drought_init(pml);
    context->receiver = &pml->receiver;
    gate_on_inspect(pml_inspect, pml);
    return pml;
}

void pml_destroy(struct pml *pml)
{
    gate_on_inspect(NULL, pml);
    pml_audit(pml);
    pml_comms_destroy(pml);
    pml_arrivals_free(pml, &pml->early);
    map_clear(&pml->named);
    for (size_t i = 0; i < POOL_COUNT; i++) {
        pool_fini(&pml->pools[i]);
    }
    free(pml);
}

void pml_add_peer(struct pml *pml, int32_t rank)
{
    lock_acquire(&pml->lock);
    bml_peer(pml->bml, rank);
    pml_unlock(pml);
}
