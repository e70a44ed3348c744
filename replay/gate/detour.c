#include "replay/gate/detour.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/notes.h"

#define NEVER INT64_MAX
#define EVERY_CHANNEL (-1)

struct queue {
    struct list node, events;
    const struct inbox_source *source; /* NULL for those that are lost. */
    int32_t peer;
    int64_t channel; /* Or EVERY_CHANNEL. */
    int64_t due_ns;
};

void detour_init(struct detour *detour)
{
    list_init(&detour->queues);
}

/* The queue that an event on this channel must join, if any. */
static struct queue *find_queue(const struct detour *detour, const struct inbox_source *source,
                                int32_t peer, uint32_t channel)
{
    list_for_each (node, &detour->queues) {
        struct queue *queue = container_of(node, struct queue, node);
        if (queue->source == source && queue->peer == peer &&
            (queue->channel == EVERY_CHANNEL || queue->channel == channel % INBOX_CHANNEL_END)) {
            return queue;
        }
    }
    return NULL;
}

/* `wanted` is the queue to make if there is none. */
static void keep(struct detour *detour, struct inbox_event *event, struct queue wanted)
{
    struct queue *queue = find_queue(detour, wanted.source, event->peer, event->channel);
    if (queue == NULL) {
        queue = memory_copy(&wanted, sizeof(wanted));
        queue->peer = event->peer;
        list_init(&queue->events);
        list_push_back(&detour->queues, &queue->node);
    }
    list_push_back(&queue->events, &event->node);
}

/* ---- Delays. ---- */

static const struct fault *delay_of(const struct inbox_event *event)
{
    if (event->source->id < SOURCE_FIRST_FROM_PEERS) {
        return NULL;
    }
    const struct fault *fault = gate_wire_fault(FAULT_DELAY, event->peer);
    return fault == NULL && event->connects ? gate_wire_fault(FAULT_DELAY_CONNECT, event->peer)
                                            : fault;
}

bool detour_divert(struct detour *detour, struct inbox_event *event)
{
    const struct fault *fault = delay_of(event);
    uint64_t ns = fault != NULL ? fault->for_ns : event->delay_ns;
    if (ns == 0 && find_queue(detour, event->source, event->peer, event->channel) == NULL) {
        return false;
    }
    bool one_connection = fault != NULL && fault->kind == FAULT_DELAY_CONNECT;
    keep(detour, event,
         (struct queue){.source = event->source,
                        .channel = one_connection ? (int64_t)(event->channel % INBOX_CHANNEL_END)
                                                  : EVERY_CHANNEL,
                        .due_ns = world_compute_clock_ns() + (int64_t)ns});
    return true;
}

static struct queue *earliest(const struct detour *detour)
{
    struct queue *first = NULL;
    list_for_each (node, &detour->queues) {
        struct queue *queue = container_of(node, struct queue, node);
        first = queue->due_ns < (first != NULL ? first->due_ns : NEVER) ? queue : first;
    }
    return first;
}

int64_t detour_wait_ns(const struct detour *detour)
{
    const struct queue *queue = earliest(detour);
    if (queue == NULL) {
        return -1;
    }
    int64_t wait_ns = queue->due_ns - world_compute_clock_ns();
    return wait_ns > 0 ? wait_ns : 0;
}

static void free_if_empty(struct queue *queue)
{
    if (list_empty(&queue->events)) {
        list_remove(&queue->node);
        free(queue);
    }
}

struct inbox_event *detour_take_due(struct detour *detour)
{
    if (detour_wait_ns(detour) != 0) {
        return NULL;
    }
    struct queue *queue = earliest(detour);
    struct list *node = list_pop_front(&queue->events);
    free_if_empty(queue);
    return container_of(node, struct inbox_event, node);
}

void detour_discard_named(struct detour *detour, const struct inbox_source *source, int32_t peer,
                          uint32_t channel)
{
    struct queue *queue = find_queue(detour, source, peer, channel);
    if (queue == NULL) {
        return;
    }
    list_for_each (node, &queue->events) {
        struct inbox_event *event = container_of(node, struct inbox_event, node);
        if (event->channel == channel) {
            list_remove(node);
            source->discard(event);
        }
    }
    free_if_empty(queue);
}

void detour_discard_all(struct detour *detour)
{
    list_for_each (node, &detour->queues) {
        struct queue *queue = container_of(node, struct queue, node);
        list_for_each (event_node, &queue->events) {
            struct inbox_event *event = container_of(event_node, struct inbox_event, node);
            event->source->discard(event);
        }
        free(queue);
    }
    detour_init(detour);
}

/* ---- Cuts. ---- */

static bool has_cut(const struct board *board, int32_t rank, int32_t peer, const char *transport)
{
    board_for_each (const struct board_link, link, board,
                    board_rank(board, (uint32_t)rank)->links) {
        if (link->cut && link->peer == peer && strcmp(link->transport, transport) == 0) {
            return true;
        }
    }
    return false;
}

/* The watcher adds up a rank's records of one link, so this one need not be the transport's. */
static void publish_cut(const struct gate_rank *rank, const struct inbox_event *event)
{
    struct board_link *link = board_at(rank->board, board_alloc(rank->board, sizeof(*link)));
    link->peer = event->peer;
    link->cut = true;
    link->broken = true;
    note_text(link->transport, sizeof(link->transport), event->source->name);
    note_text(link->state, sizeof(link->state), "it was cut, and no error reached either end");
    board_push(rank->board, &rank->record->links, link);
}

bool detour_cut(struct detour *detour, struct inbox_event *event)
{
    const struct gate_rank *rank = gate_rank;
    int32_t self = (int32_t)rank->place.rank;
    const char *transport = event->source->name;
    if (event->source->id < SOURCE_FIRST_FROM_PEERS || event->peer < 0) {
        return false;
    }
    bool lost = has_cut(rank->board, self, event->peer, transport) ||
                gate_choose(CHOICE_FAULT, has_cut(rank->board, event->peer, self, transport));
    if (!lost && gate_fault(FAULT_CUT, event->peer) != NULL) {
        publish_cut(rank, event);
        lost = true;
    }
    if (lost) {
        keep(detour, event, (struct queue){.channel = EVERY_CHANNEL, .due_ns = NEVER});
    }
    return lost;
}
