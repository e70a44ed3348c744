/* The counting primitives: semaphores, spin locks and barriers. libc initialises them. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/pacing.h"
#include "sim/posix/time.h"

static bool take(int *count, const char *call, uint64_t deadline_ns)
{
    while (*count <= 0) {
        if (!sim_address_wait(count, call, deadline_ns)) {
            return false;
        }
    }
    --*count;
    return true;
}

static int take_semaphore(sem_t *semaphore, uint64_t deadline_ns, int failure)
{
    int *value = sim_glibc_semaphore_value(semaphore);
    for (bool may_wait = true; may_wait;) {
        may_wait = *value <= 0 && sim_address_wait_interruptibly(value, "sem_wait", deadline_ns);
        sim_address_interruption_point(value);
    }
    return *value > 0 && take(value, "sem_wait", 0) ? 0 : (int)sim_result(-failure);
}

SIM_EXPORT int sem_wait(sem_t *semaphore)
{
    return sim_call_begin() ? take_semaphore(semaphore, SIM_NEVER, EINTR)
                            : SIM_REAL(sem_wait)(semaphore);
}

SIM_EXPORT int sem_trywait(sem_t *semaphore)
{
    if (!sim_call_begin()) {
        return SIM_REAL(sem_trywait)(semaphore);
    }
    return take(sim_glibc_semaphore_value(semaphore), "sem_wait", 0) ? 0 : (int)sim_result(-EAGAIN);
}

SIM_EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    return sim_call_begin() ? take_semaphore(semaphore, sim_deadline_at(clock, time), ETIMEDOUT)
                            : SIM_REAL(sem_clockwait)(semaphore, clock, time);
}

SIM_EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
    return sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

SIM_EXPORT int sem_post(sem_t *semaphore)
{
    if (!sim_call_begin()) {
        return SIM_REAL(sem_post)(semaphore);
    }
    int *value = sim_glibc_semaphore_value(semaphore);
    if (*value == INT_MAX) {
        return (int)sim_result(-EOVERFLOW);
    }
    ++*value;
    sim_address_wake_one(value);
    return 0;
}

/* A spin lock holds 1 while it is free. Waiting instead of spinning makes its deadlocks exact. */
SIM_EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_spin_lock)(lock);
    }
    take((int *)lock, "pthread_spin_lock", SIM_NEVER);
    return 0;
}

SIM_EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_spin_trylock)(lock);
    }
    return take((int *)lock, "pthread_spin_lock", 0) ? 0 : EBUSY;
}

SIM_EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_spin_unlock)(lock);
    }
    *lock = 1;
    sim_address_wake_one((int *)lock);
    return 0;
}

/* A woken thread does not touch the barrier again, so the last to arrive may destroy it. */
SIM_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_barrier_wait)(barrier);
    }
    struct sim_glibc_barrier *state = (struct sim_glibc_barrier *)barrier;
    if (++state->arrived < state->count) {
        sim_address_wait(barrier, "pthread_barrier_wait", SIM_NEVER);
        return 0;
    }
    state->arrived = 0;
    sim_address_wake_all(barrier);
    return PTHREAD_BARRIER_SERIAL_THREAD;
}
