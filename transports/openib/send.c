/* Descriptors, from alloc to completion. A send is copied into a registered buffer of the first
 * queue that is large enough, and has left once it is posted. RDMA uses the last queue pair. Work
 * that the device gives up on ends the job, since its queue pair is then of no more use. */
#include "transports/openib/internal.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

static uint32_t queue_for(const struct receive_queues *queues, size_t bytes)
{
    uint32_t queue = 0;
    while (queues->at[queue].bytes < bytes) {
        queue++;
        assert(queue < queues->count);
    }
    return queue;
}

struct btl_frag *openib_alloc(struct btl_endpoint *endpoint, size_t data_bytes)
{
    struct openib *openib = openib_of(endpoint->btl);
    uint32_t queue = queue_for(&openib->params->queues, data_bytes);
    struct openib_buffer buffer;
    lock_acquire(&openib->lock);
    struct openib_frag *frag = pool_get(&openib->frags);
    if (frag != NULL && !openib_take_send_buffer(openib, queue, &buffer)) {
        openib->queues[queue].refused_peer = endpoint->peer;
        pool_put(&openib->frags, frag);
        frag = NULL;
    }
    openib->ran_short |= frag == NULL;
    lock_release(&openib->lock);
    if (frag == NULL) {
        return NULL;
    }
    *frag = (struct openib_frag){
        .frag = {.endpoint = endpoint, .data = buffer.data, .data_bytes = data_bytes},
        .work = {.queue = queue, .local = buffer.data, .memory = buffer.memory},
    };
    return &frag->frag;
}

enum hangar_status openib_send(struct btl_frag *descriptor, uint8_t tag)
{
    struct openib *openib = openib_of(descriptor->endpoint->btl);
    struct openib_frag *frag = container_of(descriptor, struct openib_frag, frag);
    frag->work.bytes = descriptor->data_bytes;
    frag->work.header.tag = tag;
    lock_acquire(&openib->lock);
    bool posted = openib_flow_submit(frag);
    if (posted) {
        descriptor->on_complete = NULL;
    } else {
        openib_await(openib, frag);
    }
    lock_release(&openib->lock);
    return posted ? HANGAR_OK : HANGAR_PENDING;
}

static enum hangar_status start_transfer(struct btl_endpoint *endpoint,
                                         struct btl_transfer *transfer,
                                         enum openib_operation operation)
{
    struct openib *openib = openib_of(endpoint->btl);
    const struct openib_registration *registration =
        container_of(transfer->registration, struct openib_registration, registration);
    lock_acquire(&openib->lock);
    struct openib_frag *frag = pool_get(&openib->frags);
    openib->ran_short |= frag == NULL;
    if (frag != NULL) {
        *frag = (struct openib_frag){.frag.endpoint = endpoint,
                                     .transfer = transfer,
                                     .work = {.operation = operation,
                                              .queue = openib->params->queues.count - 1,
                                              .local = transfer->local,
                                              .bytes = transfer->bytes,
                                              .memory = registration->memory,
                                              .remote = transfer->remote}};
        openib_await(openib, frag);
        openib_flow_submit(frag);
    }
    lock_release(&openib->lock);
    return frag != NULL ? HANGAR_PENDING : HANGAR_AGAIN;
}

enum hangar_status openib_put(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    return start_transfer(endpoint, transfer, OPENIB_WRITE);
}

enum hangar_status openib_get(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    return start_transfer(endpoint, transfer, OPENIB_READ);
}

static void check_outcome(const struct openib *openib, const struct openib_frag *frag)
{
    static const char *const operations[] = {"a send to", "an RDMA write to", "an RDMA read from"};
    const struct openib_work *work = &frag->work;
    int64_t outcome = gate_choose(CHOICE_WORK_STATUS, work->outcome);
    int32_t peer = frag->frag.endpoint->peer;
    if (outcome == OPENIB_NO_BUFFER) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE,
                  "rank %d had no receive buffer in queue %u, and the %" PRId64
                  " retries of btl_openib_ib_rnr_retry ran out; 7 retries for ever",
                  peer, work->queue, openib->params->rnr_retry);
    }
    if (outcome != OPENIB_SUCCEEDED) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "%s rank %d on openib queue %u failed: %s",
                  operations[work->operation], peer, work->queue,
                  outcome == OPENIB_NO_ANSWER ? "no answer came within btl_openib_ib_retry_count "
                                                "retries of btl_openib_ib_timeout"
                  : outcome == OPENIB_FLUSHED ? "its queue pair is in the error state"
                                              : "the device or the peer rejected it");
    }
}

/* MPI_Finalize looks for leaks only once every send has completed. */
bool openib_awaits_completion(struct inbox_source *source)
{
    const struct openib *openib = container_of(source, struct openib, source);
    return openib->awaited_work > 0 || openib->ran_short || openib->record->backlog > 0 ||
           openib->record->finalizing;
}

void openib_on_done(struct openib *openib, struct openib_frag *frag)
{
    check_outcome(openib, frag);
    lock_acquire(&openib->lock);
    struct btl_frag sent = frag->frag;
    struct btl_transfer *transfer = frag->transfer;
    openib->awaited_work -= frag->is_awaited;
    openib_flow_on_done(frag);
    if (sent.data != NULL) {
        openib_return_send_buffer(openib, frag->work.queue,
                                  (struct openib_buffer){sent.data, frag->work.memory});
    }
    pool_put(&openib->frags, frag);
    bool ran_short = openib->ran_short;
    openib->ran_short = false;
    lock_release(&openib->lock);
    if (transfer != NULL) {
        transfer->on_complete(transfer, HANGAR_OK);
        rcache_prune(openib->cache);
    } else if (sent.on_complete != NULL) {
        sent.on_complete(sent.context, sent.context_bytes);
    }
    if (ran_short) {
        openib->btl.context->receiver->on_room(openib->btl.context->receiver);
    }
    if (transfer != NULL) {
        sent.endpoint->link->underway--;
    } else {
        sent.endpoint->link->completed++;
    }
}
