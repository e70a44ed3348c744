/* Virtual time, which passes only by jumping to the next timer. */
#ifndef HANGAR_SIM_CORE_TIMER_H
#define HANGAR_SIM_CORE_TIMER_H

#include "sim/sim.h"

/* Zeroes and a `fire` make an unset timer. It fires outside the simulation, when no thread can
 * run, so it must not wait, and any process's globals may be in place. */
struct sim_timer {
    void (*fire)(struct sim_timer *timer);
    uint32_t position;   /* In the heap, from 1; 0 when unset. */
    bool is_drivers_own; /* Not counted as activity. */
};

/* Replaces any earlier setting; SIM_NEVER unsets. Timers of one instant fire in the order set. */
void sim_timer_set(struct sim_timer *timer, uint64_t time_ns);
void sim_timer_cancel(struct sim_timer *timer);

/* SIM_NEVER when unset. */
uint64_t sim_timer_due_ns(const struct sim_timer *timer);

/* Now plus a delay, saturating at SIM_NEVER. */
uint64_t sim_after_ns(uint64_t delay_ns);

uint64_t sim_timers_next_ns(void);
uint64_t sim_timers_next_activity_ns(void);

/* Moves the clock to the earliest timer, which must exist, and fires all that are then due. */
void sim_timers_fire_next(void);

#endif
