/* Read-write locks, which prefer readers as libc's do. */
#include <errno.h>
#include <pthread.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/pacing.h"
#include "sim/posix/time.h"

static int acquire_shared(pthread_rwlock_t *lock, uint64_t deadline_ns)
{
    if (lock->__data.__cur_writer == sim_self->tid) {
        return EDEADLK;
    }
    while (lock->__data.__cur_writer != 0) {
        if (!sim_address_wait(lock, "pthread_rwlock_rdlock", deadline_ns)) {
            return ETIMEDOUT;
        }
    }
    ++*sim_glibc_rwlock_spare(lock);
    return 0;
}

static int acquire_exclusive(pthread_rwlock_t *lock, uint64_t deadline_ns)
{
    if (lock->__data.__cur_writer == sim_self->tid) {
        return EDEADLK;
    }
    while (lock->__data.__cur_writer != 0 || *sim_glibc_rwlock_spare(lock) != 0) {
        if (!sim_address_wait(lock, "pthread_rwlock_wrlock", deadline_ns)) {
            return ETIMEDOUT;
        }
    }
    lock->__data.__cur_writer = sim_self->tid;
    return 0;
}

SIM_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
    return sim_call_begin() ? acquire_shared(lock, SIM_NEVER)
                            : SIM_REAL(pthread_rwlock_rdlock)(lock);
}

SIM_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
    return sim_call_begin() ? acquire_exclusive(lock, SIM_NEVER)
                            : SIM_REAL(pthread_rwlock_wrlock)(lock);
}

SIM_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_rwlock_tryrdlock)(lock);
    }
    return acquire_shared(lock, 0) == 0 ? 0 : EBUSY;
}

SIM_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_rwlock_trywrlock)(lock);
    }
    return acquire_exclusive(lock, 0) == 0 ? 0 : EBUSY;
}

SIM_EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                          const struct timespec *time)
{
    return sim_call_begin() ? acquire_shared(lock, sim_deadline_at(clock, time))
                            : SIM_REAL(pthread_rwlock_clockrdlock)(lock, clock, time);
}

SIM_EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                          const struct timespec *time)
{
    return sim_call_begin() ? acquire_exclusive(lock, sim_deadline_at(clock, time))
                            : SIM_REAL(pthread_rwlock_clockwrlock)(lock, clock, time);
}

SIM_EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time)
{
    return pthread_rwlock_clockrdlock(lock, CLOCK_REALTIME, time);
}

SIM_EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time)
{
    return pthread_rwlock_clockwrlock(lock, CLOCK_REALTIME, time);
}

SIM_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_rwlock_unlock)(lock);
    }
    if (lock->__data.__cur_writer != 0) {
        lock->__data.__cur_writer = 0;
    } else if (*sim_glibc_rwlock_spare(lock) == 0) {
        return EPERM;
    } else if (--*sim_glibc_rwlock_spare(lock) > 0) {
        return 0;
    }
    sim_address_wake_all(lock);
    return 0;
}
