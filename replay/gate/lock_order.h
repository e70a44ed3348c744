/* Finds locks that threads take in a circular order, although this run did not deadlock on them. */
#ifndef HANGAR_GATE_LOCK_ORDER_H
#define HANGAR_GATE_LOCK_ORDER_H

#include "engine/base/map.h"
#include "engine/base/spin.h"
#include "replay/gate/held.h"

enum {
    LOCK_ORDER_RECENT = 16
};

struct lock_order {
    struct spin guard; /* Guards the rest. */
    struct map nodes;  /* By the lock's address. */
    struct map edges;  /* By all that tells them apart. */
    uint64_t last_node;
    _Atomic(uint32_t) forgotten;
};

struct lock_order_thread {
    uint64_t recent[LOCK_ORDER_RECENT]; /* Hashes of steps that can teach nothing new. */
    uint32_t stacks_taken;
};

struct gate_thread;

/* The thread has taken `taken`, and would have waited for it. It is not in `held` yet. */
void lock_order_note(struct gate_thread *self, const struct held_locks *held,
                     const struct held_lock *taken);

/* What is at this address is a new lock. */
void lock_order_forget(struct lock_order *order, const void *lock);

#endif
