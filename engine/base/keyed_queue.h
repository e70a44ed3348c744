/* Many first-in, first-out queues in one map. Each is a ring of nodes with no head, so a key costs
 * nothing while its queue is empty. */
#ifndef HANGAR_BASE_KEYED_QUEUE_H
#define HANGAR_BASE_KEYED_QUEUE_H

#include "engine/base/list.h"
#include "engine/base/map.h"

static inline struct list *keyed_queue_first(const struct map *queues, uint64_t key)
{
    return (struct list *)map_get(queues, key);
}

static inline void keyed_queue_push(struct map *queues, uint64_t key, struct list *node)
{
    struct list *first = keyed_queue_first(queues, key);
    if (first != NULL) {
        list_insert_before(first, node);
    } else {
        list_init(node);
        map_put(queues, key, node);
    }
}

static inline void keyed_queue_remove(struct map *queues, uint64_t key, struct list *node)
{
    if (node->next == node) {
        map_remove(queues, key);
    } else if (keyed_queue_first(queues, key) == node) {
        map_put(queues, key, node->next);
    }
    list_remove(node);
}

#endif
