/* A request's life, from its pool to its release. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/device/device.h"
#include "engine/pml/internal.h"

struct pool_waiter {
    struct waiter waiter;
    struct list node;
    const struct pool *pool;
};

static struct pool *pool_for(struct pml *pml, enum pml_object kind)
{
    return &pml->pools[kind == OBJECT_RECV ? POOL_RECV_REQUESTS : POOL_SEND_REQUESTS];
}

static void describe_pool_wait(struct waiter *waiter, struct wait *wait)
{
    wait->kind = WAIT_POOL;
    note_text(wait->text, sizeof(wait->text),
              container_of(waiter, struct pool_waiter, waiter)->pool->name);
}

static struct pml_request *take_from_pool(struct pml *pml, struct pool *pool)
{
    struct pml_request *request = NULL;
    while ((request = pool_get(pool)) == NULL) {
        struct pool_waiter entry = {.pool = pool};
        waiter_init(&entry.waiter, describe_pool_wait);
        list_push_back(&pml->pool_waiters, &entry.node);
        pml_unlock(pml);
        METERED(meter_held_back(METER_SHORT_OF_POOL, PML_ANY, 1));
        inbox_wait(pml->context->inbox, &entry.waiter);
        METERED(meter_held_back(METER_SHORT_OF_POOL, PML_ANY, -1));
        lock_acquire(&pml->lock);
    }
    return request;
}

struct pml_request *pml_request_create(enum pml_object kind, const struct pml_message *message,
                                       struct pml_request *batch)
{
    struct pml *pml = message->comm->pml;
    struct pool *pool = pool_for(pml, kind);
    if (gate_fault(FAULT_ALLOC, FAULT_ANY) != NULL) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "there is no memory to add to the %s", pool->name);
    }
    bool collective = batch != NULL || kind == OBJECT_BATCH;
    struct pml_request *request =
        collective ? pool_get_past_ceiling(pool) : take_from_pool(pml, pool);
    const struct board_thread *thread = gate_thread_record();
    *request = (struct pml_request){
        .name = {.kind = kind},
        .message = *message,
        .call = (uint16_t)(batch != NULL ? batch->call : thread->call),
        .site = batch != NULL ? batch->site : thread->site,
        .batch = batch,
    };
    request->message.base = device_mapping(message->base);
    request->on_device = request->message.base != message->base;
    message->comm->references++;
    if (kind == OBJECT_RECV) {
        METERED(meter_receive_posted(request, request->call));
    }
    if (batch != NULL) {
        request->next_part = batch->next_part;
        batch->next_part = request;
        batch->rounds.outstanding++;
    }
    return request;
}

void pml_request_free(struct pml_request *request)
{
    struct pml_comm *comm = request->message.comm;
    struct pml *pml = comm->pml;
    pool_put(pool_for(pml, request->name.kind), request);
    pml_comm_release(comm);
    struct list *node = NULL;
    while ((node = list_pop_front(&pml->pool_waiters)) != NULL) {
        waiter_signal(&container_of(node, struct pool_waiter, node)->waiter);
    }
}

void pml_request_changed(struct pml_request *request)
{
    struct request_waiter *waiter = (request->batch != NULL ? request->batch : request)->waiter;
    if (waiter != NULL && waiter->needed > 0) {
        waiter_refresh(&waiter->waiter);
    }
}

void pml_request_complete(struct pml_request *request)
{
    assert(!request->complete);
    METERED(meter_request_done(request));
    if (request->name.ordinal != 0) {
        pml_unname_object(request->message.comm->pml, &request->name);
    }
    atomic_store_explicit(&request->complete, true, memory_order_release);
    struct request_waiter *waiter = request->waiter;
    if (waiter != NULL && waiter->needed == 1) {
        waiter->needed = 0;
        waiter_signal(&waiter->waiter);
    } else if (waiter != NULL && waiter->needed > 1) {
        waiter->needed--;
        waiter_refresh(&waiter->waiter);
    } else if (request->batch != NULL) {
        pml_batch_part_done(request);
    } else if (request->released) {
        pml_request_free(request);
    }
}

void pml_request_release(struct pml_request *request, struct pml_status *status)
{
    struct pml *pml = request->message.comm->pml;
    lock_acquire(&pml->lock);
    if (status != NULL) {
        *status = request->status;
    }
    METERED(meter_request_released(request));
    if (request->complete) {
        pml_request_free(request);
    } else {
        request->released = true;
    }
    pml_unlock(pml);
}

void pml_pack(const struct pml_message *message, size_t offset, void *packed, size_t bytes)
{
    if (message->layout != NULL) {
        message->layout->pack(message->layout, message->base, offset, packed, bytes);
    } else if (bytes > 0) {
        memcpy(packed, (const char *)message->base + offset, bytes);
    }
}

void pml_unpack(const struct pml_message *message, size_t offset, const void *packed, size_t bytes)
{
    bytes = offset < message->bytes ? min_size(bytes, message->bytes - offset) : 0;
    if (bytes > 0 && message->layout != NULL) {
        message->layout->unpack(message->layout, message->base, offset, packed, bytes);
    } else if (bytes > 0) {
        memcpy((char *)message->base + offset, packed, bytes);
    }
}
