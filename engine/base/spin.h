/* Excludes other threads for a few instructions, unseen by the gate. For the gate itself and for
 * wire halves; protocol state needs a `struct lock`. All zeroes is unlocked. */
#ifndef HANGAR_BASE_SPIN_H
#define HANGAR_BASE_SPIN_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

struct spin {
    _Atomic(bool) held;
};

static inline void spin_acquire(struct spin *spin)
{
    while (atomic_exchange_explicit(&spin->held, true, memory_order_acquire)) {
        sched_yield();
    }
}

static inline void spin_release(struct spin *spin)
{
    atomic_store_explicit(&spin->held, false, memory_order_release);
}

#endif
