#include "sim/posix/pthread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/pacing.h"
#include "sim/posix/exit.h"
#include "sim/posix/signal.h"
#include "sim/posix/time.h"

/* The simulator, and the driver when it takes output, run on the program's stacks. */
#define MIN_STACK_BYTES (128 * SIM_KIB)

static struct sim_thread *thread_of(pthread_t handle)
{
    return sim_tcb_owner((void *)handle);
}

static void bury(void *argument)
{
    struct sim_thread *thread = argument;
    sim_thread_stop(thread);
    sim_stir(thread->process);
    if (sim_pthread_of(thread)->is_detached) {
        sim_thread_destroy(thread);
    } else {
        sim_address_wake_all(thread);
    }
}

static void begin_exit(void)
{
    sim_pthread_of(sim_self)->is_exiting = true;
    sim_cancellation_update(sim_self);
}

static _Noreturn void finish(void *unused)
{
    (void)unused;
    begin_exit();
    sim_glibc_destroy_thread_locals();
    sim_keys_destruct();
    if (sim_self->process->live_threads == 1) {
        sim_exit(EXIT_SUCCESS);
    }
    sim_thread_leave(bury, sim_self);
}

static void forget_values(struct sim_cleanup *cleanup)
{
    free(container_of(cleanup, struct sim_pthread, forget_values)->values);
}

/* libc's pthread_exit() unwinds the stack and runs its cleanup handlers. Ours is the outermost. */
static void run(void *unused)
{
    (void)unused;
    struct sim_pthread *self = sim_pthread_of(sim_self);
    self->forget_values.run = forget_values;
    sim_cleanup_push(&self->forget_values);
    pthread_cleanup_push(finish, NULL);
    self->result = self->start(self->argument);
    pthread_cleanup_pop(true);
}

struct sim_thread *sim_pthread_create(struct sim_process *process, size_t stack_bytes,
                                      void *(*start)(void *), void *argument)
{
    struct sim_thread *thread = sim_thread_create(process, sim_max(stack_bytes, MIN_STACK_BYTES),
                                                  sizeof(struct sim_pthread), run, NULL);
    sim_pthread_of(thread)->start = start;
    sim_pthread_of(thread)->argument = argument;
    return thread;
}

SIM_EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                              void *(*start)(void *), void *argument)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_create)(handle, attributes, start, argument);
    }
    size_t stack_bytes = SIM_DEFAULT_STACK_BYTES;
    int detach_state = PTHREAD_CREATE_JOINABLE;
    if (attributes != NULL) {
        SIM_REAL(pthread_attr_getstacksize)(attributes, &stack_bytes);
        SIM_REAL(pthread_attr_getdetachstate)(attributes, &detach_state);
    }
    struct sim_thread *thread = sim_pthread_create(sim_self->process, stack_bytes, start, argument);
    sim_pthread_of(thread)->is_detached = detach_state == PTHREAD_CREATE_DETACHED;
    thread->blocked_signals = sim_self->blocked_signals;
    *handle = (pthread_t)thread->tcb;
    sim_wake(thread);
    sim_call_was_fruitful();
    sim_call_begin(); /* The new thread may run before this returns. */
    return 0;
}

SIM_EXPORT void pthread_exit(void *result)
{
    if (sim_self != NULL) {
        sim_pthread_of(sim_self)->result = result;
        begin_exit();
    }
    SIM_REAL(pthread_exit)(result);
    __builtin_unreachable();
}

static int join(pthread_t handle, void **result, uint64_t deadline_ns)
{
    struct sim_thread *thread = thread_of(handle);
    if (thread == sim_self) {
        return EDEADLK;
    }
    if (sim_pthread_of(thread)->is_detached) {
        return EINVAL;
    }
    while (thread->state != SIM_THREAD_ENDED) {
        bool woken = sim_address_wait_interruptibly(thread, "pthread_join", deadline_ns);
        if (deadline_ns != 0) {
            sim_interruption_point();
        }
        if (!woken) {
            return ETIMEDOUT;
        }
    }
    if (result != NULL) {
        *result = sim_pthread_of(thread)->result;
    }
    sim_thread_destroy(thread);
    return 0;
}

SIM_EXPORT int pthread_join(pthread_t handle, void **result)
{
    return sim_call_begin() ? join(handle, result, SIM_NEVER)
                            : SIM_REAL(pthread_join)(handle, result);
}

SIM_EXPORT int pthread_tryjoin_np(pthread_t handle, void **result)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_tryjoin_np)(handle, result);
    }
    int error = join(handle, result, 0);
    return error == ETIMEDOUT ? EBUSY : error;
}

SIM_EXPORT int pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock,
                                    const struct timespec *time)
{
    return sim_call_begin() ? join(handle, result, sim_deadline_at(clock, time))
                            : SIM_REAL(pthread_clockjoin_np)(handle, result, clock, time);
}

SIM_EXPORT int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *time)
{
    return pthread_clockjoin_np(handle, result, CLOCK_REALTIME, time);
}

SIM_EXPORT int pthread_detach(pthread_t handle)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_detach)(handle);
    }
    struct sim_thread *thread = thread_of(handle);
    if (sim_pthread_of(thread)->is_detached) {
        return EINVAL;
    }
    sim_pthread_of(thread)->is_detached = true;
    if (thread->state == SIM_THREAD_ENDED) {
        sim_thread_destroy(thread);
    }
    return 0;
}

SIM_EXPORT int pthread_kill(pthread_t handle, int signal)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pthread_kill)(handle, signal);
    }
    if (signal < 0 || signal >= NSIG) {
        return EINVAL;
    }
    if (thread_of(handle) == sim_self) {
        sim_signal_raise(signal);
    } else if (signal != 0) {
        sim_refuse("pthread_kill of another thread is not supported in a simulation");
    }
    return 0;
}

SIM_EXPORT int pthread_getattr_np(pthread_t handle, pthread_attr_t *attributes)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_getattr_np)(handle, attributes);
    }
    struct sim_thread *thread = thread_of(handle);
    SIM_REAL(pthread_attr_init)(attributes);
    SIM_REAL(pthread_attr_setdetachstate)(attributes, sim_pthread_of(thread)->is_detached);
    return SIM_REAL(pthread_attr_setstack)(attributes, thread->stack.bottom, thread->stack.bytes);
}

SIM_EXPORT int pthread_setname_np(pthread_t handle, const char *name)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_setname_np)(handle, name);
    }
    struct sim_pthread *thread = sim_pthread_of(thread_of(handle));
    int length = snprintf(thread->name, sizeof thread->name, "%s", name);
    return (size_t)length < sizeof thread->name ? 0 : ERANGE;
}

SIM_EXPORT int pthread_getname_np(pthread_t handle, char *name, size_t capacity)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_getname_np)(handle, name, capacity);
    }
    int length = snprintf(name, capacity, "%s", sim_pthread_of(thread_of(handle))->name);
    return (size_t)length < capacity ? 0 : ERANGE;
}

/* Pinning a simulated thread would pin them all. */
SIM_EXPORT int pthread_setaffinity_np(pthread_t handle, size_t bytes, const cpu_set_t *cpus)
{
    return sim_self != NULL ? 0 : SIM_REAL(pthread_setaffinity_np)(handle, bytes, cpus);
}
