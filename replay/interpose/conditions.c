/* The program's condition variables. Its threads wait in the gate and not in the real condition,
 * so that a replay wakes the same waiter and the watcher knows who has been signalled. */

#include "replay/interpose/sync.h"

/* glibc keeps a condition's attributes in the low bits of this field. */
enum {
    CONDITION_PROCESS_SHARED = 1,
    CONDITION_MONOTONIC = 2
};

static bool has_attribute(const pthread_cond_t *condition, unsigned attribute)
{
    return (condition->__data.__wrefs & attribute) != 0;
}

/* Three steps: join the waiters, leave them, and take the mutex again. */
static int wait_on(struct gate_thread *self, pthread_cond_t *condition, pthread_mutex_t *mutex,
                   const struct patience *patience)
{
    struct sync_sleeper sleeper;
    int result = 0;
    bool forced = sync_await(self, &result);
    sync_enter(self->rank);
    sync_add_sleeper(self, condition, &sleeper);
    sync_commit(self, forced, 0);
    int refusal = sync_mutex_unlock(self, mutex);

    forced = sync_await(self, &result);
    if (!forced) {
        result =
            refusal ? refusal : sync_sleep(self, &sleeper, patience, "condition variable", true);
    }
    sync_enter(self->rank);
    if (!forced && refusal == 0 && sleeper.released) {
        result = 0; /* It has used up a signal. */
    }
    sync_remove_sleeper(self->rank, condition, &sleeper);
    sync_commit(self, forced, result);

    int relocked = refusal == 0 ? sync_mutex_lock(self, mutex) : 0;
    return relocked != 0 ? relocked : result;
}

static int wait_call(const void *caller, pthread_cond_t *condition, pthread_mutex_t *mutex,
                     const struct patience *patience)
{
    struct gate_thread *self = program_thread();
    bool timed = patience->blocking == BLOCKING_UNTIL;
    if (self == NULL || has_attribute(condition, CONDITION_PROCESS_SHARED)) {
        return timed ? NEXT(pthread_cond_clockwait)(condition, mutex, patience->clock,
                                                    patience->deadline)
                     : NEXT(pthread_cond_wait)(condition, mutex);
    }
    gate_call_begin(CALL_COND_WAIT, caller, (int64_t[]){patience->blocking, sync_mutex_type(mutex)},
                    2, (const void *[]){condition, mutex}, 2);
    if (timed) {
        interpose_count_sleep(self);
    }
    return interpose_end_cancellable(self, wait_on(self, condition, mutex, patience));
}

/* Threads that the gate does not know may signal too, and may wait in the real condition. */
static void signal_call(const void *caller, enum call_kind kind, pthread_cond_t *condition)
{
    struct gate_thread *self = program_thread();
    struct gate_rank *rank = gate_rank;
    size_t most = kind == CALL_COND_SIGNAL ? 1 : SIZE_MAX;
    if (self != NULL) {
        int result = 0;
        gate_call_begin(kind, caller, NULL, 0, (const void *[]){condition}, 1);
        bool forced = sync_await(self, &result);
        sync_enter(rank);
        causality_signals(self);
        sync_release_sleepers(rank, condition, most);
        sync_commit(self, forced, 0);
        gate_call_end();
    } else if (rank != NULL && rank->sync_sleepers > 0) {
        sync_enter(rank);
        sync_release_sleepers(rank, condition, most);
        sync_leave(rank);
    }
}

INTERPOSED int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return wait_call(CALLER, condition, mutex, &(struct patience){.blocking = BLOCKING_ALWAYS});
}

INTERPOSED int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      const struct timespec *deadline)
{
    clockid_t clock =
        has_attribute(condition, CONDITION_MONOTONIC) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return wait_call(CALLER, condition, mutex, &(struct patience){BLOCKING_UNTIL, clock, deadline});
}

INTERPOSED int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      clockid_t clock, const struct timespec *deadline)
{
    return wait_call(CALLER, condition, mutex, &(struct patience){BLOCKING_UNTIL, clock, deadline});
}

/* The real call comes first: a waiter that we release may destroy the condition at once. */
INTERPOSED int pthread_cond_signal(pthread_cond_t *condition)
{
    int result = NEXT(pthread_cond_signal)(condition);
    signal_call(CALLER, CALL_COND_SIGNAL, condition);
    return result;
}

INTERPOSED int pthread_cond_broadcast(pthread_cond_t *condition)
{
    int result = NEXT(pthread_cond_broadcast)(condition);
    signal_call(CALLER, CALL_COND_BROADCAST, condition);
    return result;
}
