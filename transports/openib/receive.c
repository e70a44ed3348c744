/* The count of posted receive buffers. A queue is refilled when it falls to its low mark. Each
 * buffer that a P queue posts again is a credit owed to the peer. An S queue doubles when it runs
 * low. */
#include "transports/openib/internal.h"

#include <stdlib.h>

#include "engine/base/memory.h"

static void fill(struct openib *openib, struct openib_ring *ring, uint32_t queue, uint32_t count)
{
    if (!openib_add_receive_buffers(openib, ring, queue, count)) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE,
                  "openib cannot register %u receive buffers of %u bytes for queue %u, with %zu "
                  "bytes registered already; raise %s, or shrink btl_openib_receive_queues",
                  count, openib->queues[queue].entry->bytes, queue,
                  rcache_bytes_in_use(openib->cache),
                  openib->btl.context->params->rcache.size_limit > 0 ? "rcache_grdma_size_limit"
                                                                     : "ulimit -l");
    }
}

static bool may_grow(const struct openib_queue *queue)
{
    return queue->size < queue->entry->count && queue->growth_limit > 0;
}

static void size_shared(const struct openib *openib, struct openib_queue *queue)
{
    queue->size = openib->params->enable_srq_resize ? queue->entry->initial : queue->entry->count;
    queue->posted = queue->size;
    queue->growth_limit = queue->entry->growth_limit;
}

/* If they cannot be filled together, filling them one by one finds the queue that does not fit. */
void openib_receive_fill_shared(struct openib *openib)
{
    for (uint32_t index = 0; index < openib->params->queues.count; index++) {
        if (!openib->queues[index].entry->per_peer) {
            size_shared(openib, &openib->queues[index]);
        }
    }
    bool filled = openib_add_shared_buffers(openib);
    for (uint32_t index = 0; index < openib->params->queues.count; index++) {
        const struct openib_queue *queue = &openib->queues[index];
        struct openib_ring *ring = openib_wire_shared_ring(openib->wire, index);
        if (!filled && queue->size > 0) {
            fill(openib, ring, index, queue->size);
        }
        if (may_grow(queue)) {
            openib_ring_arm(ring, queue->growth_limit);
        }
    }
}

void openib_receive_fill_own(struct openib_endpoint *endpoint)
{
    struct openib *openib = openib_owning(endpoint);
    const struct receive_queues *queues = &openib->params->queues;
    for (uint32_t queue = 0; queue < queues->count; queue++) {
        if (queues->at[queue].per_peer) {
            uint32_t reserve =
                queue == openib_credit_queue(queues) ? openib_credit_reserve(queues) : 0;
            endpoint->lanes[queue].posted = queues->at[queue].count;
            fill(openib, openib_connection_ring(endpoint->connection, queue), queue,
                 queues->at[queue].count + reserve);
        }
    }
}

/* A queue that is refused the memory keeps its size for good. */
static void grow(struct openib *openib, uint32_t index, struct openib_ring *ring)
{
    struct openib_queue *queue = &openib->queues[index];
    uint32_t more = (uint32_t)min_size(queue->size, queue->entry->count - queue->size);
    if (!openib_add_receive_buffers(openib, ring, index, more)) {
        queue->growth_limit = 0;
        return;
    }
    queue->size += more;
    queue->posted += more;
    queue->growth_limit = (uint32_t)min_size((size_t)2 * queue->growth_limit, queue->size);
    if (may_grow(queue)) {
        openib_ring_arm(ring, queue->growth_limit);
    }
}

static void recycle_shared(struct openib *openib, uint32_t index)
{
    struct openib_queue *queue = &openib->queues[index];
    struct openib_ring *ring = openib_wire_shared_ring(openib->wire, index);
    bool full_size = queue->size == queue->entry->count;
    if (--queue->posted <= (full_size ? queue->entry->low_mark : queue->size - queue->size / 4)) {
        openib_ring_refill(ring, queue->size - queue->posted);
        queue->posted = queue->size;
    }
    if (may_grow(queue) && gate_choose(CHOICE_QUEUE_RAN_LOW, openib_ring_ran_low(ring))) {
        grow(openib, index, ring);
    }
}

void openib_receive_recycle(struct openib_lane *lane)
{
    struct openib *openib = openib_owning(lane->endpoint);
    const struct receive_queue *entry = openib->queues[lane->queue].entry;
    lane->finished++;
    if (!entry->per_peer) {
        recycle_shared(openib, lane->queue);
    } else if (--lane->posted <= entry->low_mark) {
        openib_ring_refill(openib_connection_ring(lane->endpoint->connection, lane->queue),
                           entry->count - lane->posted);
        lane->credits_owed += entry->count - lane->posted;
        lane->posted = entry->count;
    }
}
