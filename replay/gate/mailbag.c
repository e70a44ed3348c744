#include "replay/gate/mailbag.h"

#include <string.h>

#include "engine/base/keyed_queue.h"

/* Ranks fit in 24 bits. */
static uint64_t channel_key(int64_t source, int64_t peer, int64_t channel)
{
    return (uint64_t)source << 56 | ((uint64_t)peer & 0xffffff) << 32 | (uint32_t)channel;
}

static uint64_t key_of(const struct inbox_event *event)
{
    return channel_key(event->source->id, event->peer, event->channel);
}

void mailbag_init(struct mailbag *bag, bool indexed)
{
    *bag = (struct mailbag){.indexed = indexed};
    list_init(&bag->events);
}

void mailbag_add(struct mailbag *bag, struct inbox_event *event)
{
    list_push_back(&bag->events, &event->node);
    if (bag->indexed) {
        keyed_queue_push(&bag->channels, key_of(event), &event->channel_node);
    }
}

void mailbag_remove(struct mailbag *bag, struct inbox_event *event)
{
    list_remove(&event->node);
    if (bag->indexed) {
        keyed_queue_remove(&bag->channels, key_of(event), &event->channel_node);
    }
}

struct inbox_event *mailbag_take_named(struct mailbag *bag, int64_t source, int64_t peer,
                                       int64_t channel)
{
    struct list *node = keyed_queue_first(&bag->channels, channel_key(source, peer, channel));
    if (node == NULL) {
        return NULL;
    }
    struct inbox_event *event = container_of(node, struct inbox_event, channel_node);
    mailbag_remove(bag, event);
    return event;
}

struct link_counts {
    uint64_t completed, received;
};

static struct link_counts count_link(const struct board *board, int32_t rank, int32_t peer,
                                     const char *transport)
{
    struct link_counts counts = {0};
    board_for_each (const struct board_link, link, board,
                    board_rank(board, (uint32_t)rank)->links) {
        if (link->peer == peer && strcmp(link->transport, transport) == 0) {
            counts.completed += link->completed;
            counts.received += link->received;
        }
    }
    return counts;
}

/* A replay's pump has sent even what the recorded wire still held, and would have sent only once
 * its rank made progress again. */
static bool came_too_soon(const struct inbox_event *arrival, const struct world_place *place)
{
    const struct board_rank *sender = board_rank(place->board, (uint32_t)arrival->peer);
    int32_t self = (int32_t)place->rank;
    const char *transport = arrival->source->name;
    return !sender->progressed_freely && !sender->exited &&
           count_link(place->board, self, arrival->peer, transport).received >=
               count_link(place->board, arrival->peer, self, transport).completed;
}

static bool is_withheld(const struct mailbag *bag, const struct inbox_event *event,
                        const struct world_place *place)
{
    if (event->withheld_until_received > 0) {
        return count_link(place->board, event->peer, (int32_t)place->rank, event->source->name)
                   .received < event->withheld_until_received;
    }
    return bag->indexed && event->needs_sender && came_too_soon(event, place);
}

struct inbox_event *mailbag_peek(const struct mailbag *bag, const struct world_place *place)
{
    list_for_each (node, &bag->events) {
        struct inbox_event *event = container_of(node, struct inbox_event, node);
        if (!is_withheld(bag, event, place) &&
            (bag->sole_source == NULL || bag->sole_source == event->source)) {
            return event;
        }
    }
    return NULL;
}

void mailbag_discard_named(struct mailbag *bag, int64_t source, int64_t peer, int64_t channel)
{
    list_for_each (node, &bag->events) {
        struct inbox_event *event = container_of(node, struct inbox_event, node);
        if (key_of(event) == channel_key(source, peer, channel)) {
            mailbag_remove(bag, event);
            event->source->discard(event);
        }
    }
}

void mailbag_discard_all(struct mailbag *bag)
{
    map_clear(&bag->channels);
    struct list *node = NULL;
    while ((node = list_pop_front(&bag->events)) != NULL) {
        struct inbox_event *event = container_of(node, struct inbox_event, node);
        event->source->discard(event);
    }
}
