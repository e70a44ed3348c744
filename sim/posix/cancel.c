/* Cancellation. A thread that is due to be cancelled has an `interruption`, which the scheduler's
 * waits and the other cancellation points run. libc's pthread_exit() then does the unwinding. */
#include <errno.h>
#include <pthread.h>

#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/pacing.h"
#include "sim/core/scheduler.h"
#include "sim/posix/pthread.h"

static void act_on_cancellation(void)
{
    while (sim_self->cleanup != &sim_pthread_of(sim_self)->forget_values) {
        sim_cleanup_pop(sim_self);
    }
    pthread_exit(PTHREAD_CANCELED);
}

void sim_cancellation_update(struct sim_thread *thread)
{
    const struct sim_pthread *state = sim_pthread_of(thread);
    bool is_due = state->is_cancelled && !state->refuses_cancellation && !state->is_exiting;
    thread->interruption = is_due ? act_on_cancellation : NULL;
}

SIM_EXPORT int pthread_cancel(pthread_t handle)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_cancel)(handle);
    }
    struct sim_thread *thread = sim_tcb_owner((void *)handle);
    sim_pthread_of(thread)->is_cancelled = true;
    sim_cancellation_update(thread);
    sim_interrupt(thread);
    sim_call_begin();
    return 0;
}

SIM_EXPORT void pthread_testcancel(void)
{
    if (!sim_call_begin()) {
        SIM_REAL(pthread_testcancel)();
        return;
    }
    sim_interruption_point();
    sim_call_was_fruitless();
}

/* Both settings have the values 0 and 1. */
static int exchange(bool *setting, int wanted, int *old)
{
    if (wanted != 0 && wanted != 1) {
        return EINVAL;
    }
    if (old != NULL) {
        *old = *setting;
    }
    *setting = wanted;
    sim_cancellation_update(sim_self);
    if (sim_self->is_interruptible_anywhere) {
        sim_interruption_point();
    }
    return 0;
}

SIM_EXPORT int pthread_setcancelstate(int state, int *old)
{
    return sim_self != NULL ? exchange(&sim_pthread_of(sim_self)->refuses_cancellation, state, old)
                            : SIM_REAL(pthread_setcancelstate)(state, old);
}

SIM_EXPORT int pthread_setcanceltype(int type, int *old)
{
    return sim_self != NULL ? exchange(&sim_self->is_interruptible_anywhere, type, old)
                            : SIM_REAL(pthread_setcanceltype)(type, old);
}
