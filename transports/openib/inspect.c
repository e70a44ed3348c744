/* What a stopped rank says of its credits, receive buffers and registered memory. Sender and
 * receiver each know only their own counts; the diagnosis adds them up. */
#include "transports/openib/internal.h"

#include "engine/base/notes.h"

#define QUEUES_PARAMETER "btl_openib_receive_queues"
#define UNREAD "in messages from rank %d that it has not dealt with"
#define RETURNING "that rank %d has returned and it has not seen"

static const struct world_place *place_of(const struct openib *openib)
{
    return &openib->btl.context->place;
}

static void note_size(const struct openib *openib, struct board_stock stock, uint32_t size)
{
    char entry[64];
    receive_queue_format(openib->queues[stock.queue].entry, entry, sizeof(entry));
    note_stock(place_of(openib), stock, size, 0, QUEUES_PARAMETER, entry);
}

static void note_credits_as_sender(const struct openib *openib, const struct openib_lane *lane)
{
    const struct world_place *place = place_of(openib);
    int32_t self = (int32_t)place->rank;
    int32_t peer = lane->endpoint->endpoint.peer;
    struct board_stock stock = {STOCK_CREDITS, peer, self, (int32_t)lane->queue};
    if (lane->credits == 0 && !list_empty(&lane->waiting)) {
        note_shortage(place, stock, peer, (int64_t)list_length(&lane->waiting));
        note_size(openib, stock, openib->queues[lane->queue].entry->count);
        note_holding(place, stock, peer, (int64_t)lane->sent, UNREAD, self);
        note_holding(place, stock, self, -(int64_t)lane->credits_regained, RETURNING, peer);
    }
}

static void note_credits_as_receiver(const struct openib *openib, const struct openib_lane *lane)
{
    const struct world_place *place = place_of(openib);
    const struct receive_queue *entry = openib->queues[lane->queue].entry;
    int32_t self = (int32_t)place->rank;
    int32_t peer = lane->endpoint->endpoint.peer;
    struct board_stock stock = {STOCK_CREDITS, self, peer, (int32_t)lane->queue};
    note_holding(place, stock, self, -(int64_t)lane->finished, UNREAD, peer);
    note_holding(place, stock, peer, (int64_t)lane->credits_returned, RETURNING, self);
    note_holding(place, stock, self, entry->count - lane->posted,
                 "in buffers that it posts again only at the low mark of %u", entry->low_mark);
    if (lane->credits_owed < entry->window) {
        note_holding(place, stock, self, lane->credits_owed,
                     "that it owes, and keeps until they reach the window of %u", entry->window);
    } else {
        note_holding(place, stock, self, lane->credits_owed,
                     "that it owes, with no room for a credit message in its reserve of %u",
                     entry->reserve);
    }
}

static void note_shared_lane(const struct openib *openib, const struct openib_lane *lane)
{
    const struct world_place *place = place_of(openib);
    int32_t self = (int32_t)place->rank;
    int32_t peer = lane->endpoint->endpoint.peer;
    struct board_stock ours = {STOCK_RECEIVE_BUFFERS, self, WAIT_ANY, (int32_t)lane->queue};
    struct board_stock its = {STOCK_RECEIVE_BUFFERS, peer, WAIT_ANY, (int32_t)lane->queue};
    note_holding(place, ours, self, -(int64_t)lane->finished, UNREAD, peer);
    note_holding(place, its, peer, (int64_t)lane->completed, UNREAD, self);
    if (lane->sent > lane->completed) {
        note_shortage(place, its, peer,
                      (int64_t)(lane->sent - lane->completed + list_length(&lane->waiting)));
    }
}

static void note_endpoint(const struct openib *openib, const struct openib_endpoint *endpoint)
{
    for (uint32_t queue = 0; queue < openib->params->queues.count; queue++) {
        const struct openib_lane *lane = &endpoint->lanes[queue];
        if (openib->queues[queue].entry->per_peer) {
            note_credits_as_sender(openib, lane);
            note_credits_as_receiver(openib, lane);
        } else {
            note_shared_lane(openib, lane);
        }
    }
}

static void note_shared_queue(const struct openib *openib, uint32_t index)
{
    const struct openib_queue *queue = &openib->queues[index];
    int32_t self = (int32_t)place_of(openib)->rank;
    struct board_stock stock = {STOCK_RECEIVE_BUFFERS, self, WAIT_ANY, (int32_t)index};
    note_size(openib, stock, queue->size);
    note_holding(place_of(openib), stock, self, queue->size - queue->posted,
                 "that it posts again only at the low mark");
}

static void note_memory(const struct openib *openib)
{
    const struct world_place *place = place_of(openib);
    int32_t self = (int32_t)place->rank;
    struct board_stock stock = {STOCK_REGISTERED_BYTES, self, self, WAIT_ANY};
    int64_t limit = openib->btl.context->params->rcache.size_limit;
    note_stock(place, stock, limit > 0 ? limit : -1, (int64_t)rcache_bytes_in_use(openib->cache),
               limit > 0 ? "rcache_grdma_size_limit" : "ulimit -l", "");
    note_holding(place, stock, self, (int64_t)openib->receive_buffer_bytes, "in receive buffers");
    note_holding(place, stock, self, (int64_t)openib->send_buffer_bytes, "in send buffers");
    for (uint32_t queue = 0; queue < openib->params->queues.count; queue++) {
        stock.queue = (int32_t)queue;
        note_shortage(place, stock, openib->queues[queue].refused_peer,
                      openib->queues[queue].refused_memory);
    }
}

void openib_inspect(void *argument)
{
    const struct openib *openib = argument;
    note_pool(place_of(openib), &openib->frags);
    const struct openib_endpoint *endpoint = NULL;
    for (size_t cursor = 0; (endpoint = map_next(&openib->endpoints, &cursor)) != NULL;) {
        if (endpoint->connection != NULL) {
            note_endpoint(openib, endpoint);
        }
    }
    for (uint32_t queue = 0; queue < openib->params->queues.count; queue++) {
        if (openib->queues[queue].size > 0) {
            note_shared_queue(openib, queue);
        }
    }
    if (openib->record->awaiting_memory > 0) {
        note_memory(openib);
    }
}
