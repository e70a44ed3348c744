/* Mutexes and condition variables. They keep libc's layout, and its init and destroy. */
#include <errno.h>
#include <pthread.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/pacing.h"
#include "sim/posix/time.h"

enum {
    FREE,
    HELD,
    CONTENDED,
};

static int acquire(pthread_mutex_t *mutex, uint64_t deadline_ns)
{
    struct __pthread_mutex_s *state = &mutex->__data;
    if (state->__lock != FREE && state->__owner == sim_self->tid) {
        int type = sim_glibc_mutex_type(mutex);
        if (type == PTHREAD_MUTEX_RECURSIVE) {
            state->__count++;
            return 0;
        }
        if (type == PTHREAD_MUTEX_ERRORCHECK) {
            return EDEADLK;
        }
    }
    int taken_as = HELD;
    while (state->__lock != FREE) {
        state->__lock = taken_as = CONTENDED;
        if (!sim_address_wait(mutex, "pthread_mutex_lock", deadline_ns)) {
            return ETIMEDOUT;
        }
    }
    state->__lock = taken_as;
    state->__owner = sim_self->tid;
    state->__count = 1;
    return 0;
}

static int release(pthread_mutex_t *mutex)
{
    struct __pthread_mutex_s *state = &mutex->__data;
    if (state->__owner != sim_self->tid) {
        int type = sim_glibc_mutex_type(mutex);
        if (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK) {
            return EPERM;
        }
    } else if (--state->__count > 0) {
        return 0;
    }
    if (state->__lock == CONTENDED) {
        sim_address_wake_one(mutex);
    }
    state->__lock = FREE;
    state->__owner = 0;
    return 0;
}

SIM_EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return sim_call_begin() ? acquire(mutex, SIM_NEVER) : SIM_REAL(pthread_mutex_lock)(mutex);
}

SIM_EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_mutex_trylock)(mutex);
    }
    return acquire(mutex, 0) == 0 ? 0 : EBUSY;
}

SIM_EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                       const struct timespec *time)
{
    return sim_call_begin() ? acquire(mutex, sim_deadline_at(clock, time))
                            : SIM_REAL(pthread_mutex_clocklock)(mutex, clock, time);
}

SIM_EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
    return sim_call_begin() ? acquire(mutex, sim_deadline_at(CLOCK_REALTIME, time))
                            : SIM_REAL(pthread_mutex_timedlock)(mutex, time);
}

SIM_EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    return sim_call_begin() ? release(mutex) : SIM_REAL(pthread_mutex_unlock)(mutex);
}

static int await(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                 const struct timespec *time)
{
    if (time != NULL && (uint64_t)time->tv_nsec >= SIM_SECOND) {
        return EINVAL;
    }
    int error = release(mutex);
    if (error != 0) {
        return error;
    }
    bool woken = sim_address_wait_interruptibly(condition, "pthread_cond_wait",
                                                sim_deadline_at(clock, time));
    acquire(mutex, SIM_NEVER);
    sim_address_interruption_point(condition);
    return woken ? 0 : ETIMEDOUT;
}

SIM_EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return sim_call_begin() ? await(condition, mutex, CLOCK_MONOTONIC, NULL)
                            : SIM_REAL(pthread_cond_wait)(condition, mutex);
}

SIM_EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      const struct timespec *time)
{
    return sim_call_begin() ? await(condition, mutex, sim_glibc_condition_clock(condition), time)
                            : SIM_REAL(pthread_cond_timedwait)(condition, mutex, time);
}

SIM_EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      clockid_t clock, const struct timespec *time)
{
    return sim_call_begin() ? await(condition, mutex, clock, time)
                            : SIM_REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
}

SIM_EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_cond_signal)(condition);
    }
    sim_address_wake_one(condition);
    return 0;
}

SIM_EXPORT int pthread_cond_broadcast(pthread_cond_t *condition)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_cond_broadcast)(condition);
    }
    sim_address_wake_all(condition);
    return 0;
}
