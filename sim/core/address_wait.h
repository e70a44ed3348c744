/* Waiting on an address, as with a futex. An address among the swapped globals belongs to the
 * calling process; any other is common to all, and may also be woken from a timer. */
#ifndef HANGAR_SIM_CORE_ADDRESS_WAIT_H
#define HANGAR_SIM_CORE_ADDRESS_WAIT_H

#include <limits.h>

#include "sim/core/scheduler.h"

#define SIM_ANY_BITS UINT32_MAX

/* False if the deadline came first. */
bool sim_address_wait_bits(const void *address, uint32_t bits, struct sim_wait wait,
                           uint64_t deadline_ns);

/* The same, but an interruption ends the wait too. The caller must then run it. */
bool sim_address_wait_interruptibly(const void *address, const char *call, uint64_t deadline_ns);

/* A cancellation point for a thread that may have just been woken from the address. The wake-up
 * goes to another waiter, if this one is not to use it. */
void sim_address_interruption_point(const void *address);

/* Wakes up to `limit` of the waiters that share a bit, oldest first, and returns how many. */
int sim_address_wake_bits(const void *address, uint32_t bits, int limit);

static inline bool sim_address_wait(const void *address, const char *call, uint64_t deadline_ns)
{
    return sim_address_wait_bits(address, SIM_ANY_BITS, (struct sim_wait){.call = call},
                                 deadline_ns);
}

static inline void sim_address_wake_one(const void *address)
{
    sim_address_wake_bits(address, SIM_ANY_BITS, 1);
}

static inline void sim_address_wake_all(const void *address)
{
    sim_address_wake_bits(address, SIM_ANY_BITS, INT_MAX);
}

#endif
