/* Runs one thread at a time, and moves the clock when none can run. */
#ifndef HANGAR_SIM_CORE_SCHEDULER_H
#define HANGAR_SIM_CORE_SCHEDULER_H

#include "sim/core/thread.h"

_Noreturn void sim_scheduler_run(void);

/* `check` looks for events in the real world and wakes their waiters. With `may_block` it waits
 * for one, and returns false if nobody expects any. */
void sim_scheduler_watch_outside(bool (*check)(bool may_block));

/* Suspends the caller until it is woken (true) or the deadline comes (false). The caller may first
 * put its wait_node on a list, and is taken off it either way. */
bool sim_wait_with(struct sim_wait wait, enum sim_on_interruption on_interruption,
                   uint64_t deadline_ns);

static inline bool sim_wait(struct sim_wait wait, uint64_t deadline_ns)
{
    return sim_wait_with(wait, SIM_INTERRUPTION_RUNS, deadline_ns);
}

/* Ends the thread's wait, if it has an interruption and the wait yields to one. */
void sim_interrupt(struct sim_thread *thread);

static inline void sim_interruption_point(void)
{
    if (sim_self->interruption != NULL && sim_self->visit == NULL) {
        sim_self->interruption();
    }
}

/* Suspends a thread that could go on but has nothing to do. If it `is_hopeless`, its next try does
 * not count as activity. */
void sim_back_off(uint64_t deadline_ns, bool is_hopeless);

void sim_sleep_until(const char *call, uint64_t deadline_ns);

/* Takes the processor from the caller for a while. Nothing wakes it sooner. */
void sim_pause(uint64_t ns);

/* Lets the seed choose again among the threads that can run now, the caller included. */
void sim_yield(void);

/* The thread runs at this instant or a few nanoseconds later. No effect unless it is waiting. */
void sim_wake(struct sim_thread *thread);
void sim_wake_at(struct sim_thread *thread, uint64_t time_ns);

/* Something happened that the process's polling loops may be looking for. */
void sim_stir(struct sim_process *process);

/* Takes a thread out of scheduling for good and runs its cleanups. */
void sim_thread_stop(struct sim_thread *thread);

#endif
