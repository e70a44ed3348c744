/* Keeps threads that never block from holding up the others. Computation is free, so a loop that
 * polls would otherwise stop the clock. Every simulated call reports here. */
#ifndef HANGAR_SIM_CORE_PACING_H
#define HANGAR_SIM_CORE_PACING_H

#include "sim/core/thread.h"

/* Goes up with every call and every switch. */
extern volatile uint64_t sim_activity_count;

/* Draws from the seed how often this run preempts. */
/* The start of a simulated call: other threads may run here, so look at shared state only after.
 * False outside the simulation, where the call belongs to libc. */
bool sim_call_begin(void);

/* The call found nothing, or only read the clock. After a few in a row, time passes here. */
void sim_call_was_fruitless(void);

/* The same, for a call that a program repeats in order to wait. A diagnosis can then name it. */
void sim_call_polled(struct sim_wait poll);

/* What such calls were given as their subject is being freed. */
void sim_polls_forget(struct sim_process *process, const void *subject);

static inline void sim_call_was_fruitful(void)
{
    sim_self->fruitless_calls = 0;
    sim_self->polling_since_ns = SIM_NEVER;
    sim_self->poll.call = NULL;
}

#endif
