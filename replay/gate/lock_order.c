/* An edge says that a thread waited for one lock while it held another. A cycle of edges is a
 * finding only if they could all wait at once: their threads are concurrent, no outer lock keeps
 * two of them apart, and none only reads a lock that the next only reads. */
#include "replay/gate/lock_order.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/findings.h"
#include "engine/base/memory.h"
#include "replay/gate/state.h"

enum {
    HELD_LIMIT = 8,
    CYCLE_LIMIT = 6,
    EDGE_LIMIT = 1 << 14,
    SEARCH_STEPS = 1 << 12,
    STACKS_PER_THREAD = 256 /* Later edges have just a place, since unwinding is slow. */
};

struct node {
    uint64_t ordinal;
    const char *name;
    struct list outgoing, incoming;
};

struct hold {
    uint64_t node; /* Its ordinal. */
    bool reading;
};

struct edge {
    struct list from_node, to_node;
    struct node *from, *to;
    uint64_t key;
    bool holds_to_read, wants_to_read, reported;
    uint32_t hold_count;
    struct hold holds[HELD_LIMIT];
    uint32_t version; /* Of its thread's clock, at `stamp`. */
    struct causal_stamp stamp;
    struct finding_stack stack;
};

struct search {
    const struct edge *path[CYCLE_LIMIT];
    size_t length, steps;
};

/* ---- The graph. ---- */

static struct node *node_of(struct lock_order *order, const struct held_lock *lock)
{
    struct node *node = map_get(&order->nodes, (uintptr_t)lock->lock);
    if (node == NULL) {
        node = memory_alloc(sizeof(*node));
        *node = (struct node){.ordinal = ++order->last_node, .name = lock->name};
        list_init(&node->outgoing);
        list_init(&node->incoming);
        map_put(&order->nodes, (uintptr_t)lock->lock, node);
    }
    return node;
}

static void free_edge(struct lock_order *order, struct edge *edge)
{
    list_remove(&edge->from_node);
    list_remove(&edge->to_node);
    map_remove(&order->edges, edge->key);
    free(edge->stamp.clock.ticks);
    free(edge);
}

void lock_order_forget(struct lock_order *order, const void *lock)
{
    spin_acquire(&order->guard);
    struct node *node = map_remove(&order->nodes, (uintptr_t)lock);
    if (node != NULL) {
        list_for_each (link, &node->outgoing) {
            free_edge(order, container_of(link, struct edge, from_node));
        }
        list_for_each (link, &node->incoming) {
            free_edge(order, container_of(link, struct edge, to_node));
        }
        free(node);
        order->forgotten++;
    }
    spin_release(&order->guard);
}

static void take_stack(struct finding_stack *stack, const struct held_lock *taken, bool whole)
{
    char label[FINDING_LABEL_BYTES];
    snprintf(label, sizeof(label), "thread %u takes its second lock", gate_self->record->id);
    (whole ? finding_take_stack : finding_take_place)(stack, label, taken->taken_at);
}

/* Copies `pattern`, whose ends and key are set. */
static struct edge *add_edge(struct gate_thread *self, const struct edge *pattern,
                             const struct held_lock *taken)
{
    struct edge *edge = memory_copy(pattern, sizeof(*edge));
    take_stack(&edge->stack, taken, self->order.stacks_taken < STACKS_PER_THREAD);
    self->order.stacks_taken += self->order.stacks_taken < STACKS_PER_THREAD;
    list_push_back(&edge->from->outgoing, &edge->from_node);
    list_push_back(&edge->to->incoming, &edge->to_node);
    map_put(&self->rank->lock_order.edges, edge->key, edge);
    return edge;
}

/* ---- Cycles. ---- */

static bool kept_apart(const struct edge *a, const struct edge *b)
{
    for (uint32_t i = 0; i < a->hold_count; i++) {
        for (uint32_t j = 0; j < b->hold_count; j++) {
            if (a->holds[i].node == b->holds[j].node &&
                !(a->holds[i].reading && b->holds[j].reading)) {
                return true;
            }
        }
    }
    return false;
}

static bool is_blocked_by(const struct edge *waiter, const struct edge *holder)
{
    return waiter->to == holder->from && !(waiter->wants_to_read && holder->holds_to_read);
}

static bool may_follow(const struct search *search, const struct edge *edge)
{
    bool fits = is_blocked_by(search->path[search->length - 1], edge);
    for (size_t i = 0; fits && i < search->length; i++) {
        fits = causality_concurrent(&search->path[i]->stamp, &edge->stamp) &&
               !kept_apart(search->path[i], edge);
    }
    return fits;
}

static bool close_cycle(struct search *search)
{
    const struct edge *last = search->path[search->length - 1];
    if (is_blocked_by(last, search->path[0])) {
        return true;
    }
    list_for_each (link, &last->to->outgoing) {
        const struct edge *edge = container_of(link, struct edge, from_node);
        if (search->length == CYCLE_LIMIT || search->steps++ >= SEARCH_STEPS) {
            break;
        }
        if (may_follow(search, edge)) {
            search->path[search->length++] = edge;
            if (close_cycle(search)) {
                return true;
            }
            search->length--;
        }
    }
    return false;
}

static void report(const struct search *cycle, const struct held_lock *taken)
{
    const struct edge *own = cycle->path[0];
    const struct edge *other = cycle->path[cycle->length - 1];
    struct finding finding = {FINDING_LOCK_ORDER, .in_engine = taken->taken_at != NULL};
    take_stack(&finding.stacks[0], taken, true);
    finding.stacks[1] = other->stack;
    if (cycle->length > 2) {
        finding_publish(&finding,
                        "%zu threads take as many locks in a circular order, which can deadlock",
                        cycle->length);
        return;
    }
    finding_publish(&finding,
                    "thread %u takes %s while it holds %s, and thread %u takes the two in the "
                    "opposite order, which can deadlock",
                    own->stack.thread, own->to->name,
                    own->to->name == own->from->name ? "another" : own->from->name,
                    other->stack.thread);
}

/* ---- A step. ---- */

static void note_edge(struct gate_thread *self, const struct edge *pattern,
                      const struct held_lock *taken)
{
    struct lock_order *order = &self->rank->lock_order;
    struct edge *edge = map_get(&order->edges, pattern->key);
    if (edge != NULL ? edge->reported || edge->version == self->causal.version
                     : order->edges.count == EDGE_LIMIT) {
        return;
    }
    edge = edge != NULL ? edge : add_edge(self, pattern, taken);
    edge->version = self->causal.version;
    struct search search = {{edge}, .length = 1};
    if (!causality_stamp(self, &edge->stamp)) {
        free_edge(order, edge);
    } else if (close_cycle(&search)) {
        edge->reported = true;
        report(&search, taken);
    }
}

static void note_edges(struct gate_thread *self, const struct held_locks *held,
                       const struct held_lock *taken)
{
    struct lock_order *order = &self->rank->lock_order;
    struct edge pattern = {.to = node_of(order, taken), .wants_to_read = taken->reading};
    uint64_t key =
        hash_mix(hash_mix(0, self->record->id), pattern.to->ordinal << 1 | taken->reading);
    for (uint32_t i = 0; i < held->count; i++) {
        struct hold hold = {node_of(order, &held->locks[i])->ordinal, held->locks[i].reading};
        pattern.holds[pattern.hold_count++] = hold;
        key = hash_mix(key, hold.node << 1 | hold.reading);
    }
    for (uint32_t i = 0; i < held->count; i++) {
        if (!held->locks[i].unordered) {
            pattern.from = node_of(order, &held->locks[i]);
            pattern.holds_to_read = held->locks[i].reading;
            pattern.key = hash_mix(key, i);
            note_edge(self, &pattern, taken);
        }
    }
}

static uint64_t hash_lock(uint64_t hash, const struct held_lock *lock)
{
    return hash_mix(hash, (uintptr_t)lock->lock << 1 | lock->reading);
}

/* The engine nests the same few locks for every message, and must not share a guard for that. */
static bool is_recent(struct gate_thread *self, const struct held_locks *held,
                      const struct held_lock *taken)
{
    uint64_t hash = hash_mix(hash_mix(0, self->causal.version), self->rank->lock_order.forgotten);
    for (uint32_t i = 0; i < held->count; i++) {
        hash = hash_lock(hash, &held->locks[i]);
    }
    hash = hash_lock(hash, taken);
    uint64_t *slot = &self->order.recent[hash % LOCK_ORDER_RECENT];
    bool recent = *slot == hash;
    *slot = hash;
    return recent;
}

void lock_order_note(struct gate_thread *self, const struct held_locks *held,
                     const struct held_lock *taken)
{
    if (held->count == 0 || held->count > HELD_LIMIT || taken->unordered ||
        is_recent(self, held, taken) || held_has(held, taken->lock)) {
        return;
    }
    struct lock_order *order = &self->rank->lock_order;
    spin_acquire(&order->guard);
    if (order->nodes.count < EDGE_LIMIT || map_get(&order->nodes, (uintptr_t)taken->lock) != NULL) {
        note_edges(self, held, taken);
    }
    spin_release(&order->guard);
}
