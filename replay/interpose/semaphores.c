/* The program's semaphores and barriers. Those that are shared between processes are left alone. */
#include <errno.h>
#include <semaphore.h>

#include "engine/base/races.h"
#include "replay/interpose/sync.h"

static const struct patience no_limit = {.blocking = BLOCKING_ALWAYS};

static void describe_object(const void *address, bool process_private, unsigned parties)
{
    struct gate_thread *self = program_thread();
    if (self != NULL) {
        sync_enter(self->rank);
        struct sync_object *object = sync_object_get(self->rank, address);
        object->process_private = process_private;
        object->parties = parties;
        sync_object_put(self->rank, object);
        sync_leave(self->rank);
    }
}

/* The calling thread, if the call is the program's and the gate saw the object initialised. */
static struct gate_thread *thread_for(const void *address, unsigned *parties)
{
    struct gate_thread *self = program_thread();
    if (self == NULL) {
        return NULL;
    }
    self->depth++; /* A signal handler may post a semaphore. */
    sync_enter(self->rank);
    const struct sync_object *object = map_get(&self->rank->sync_objects, (uintptr_t)address);
    bool known = object != NULL && object->process_private;
    *parties = known ? object->parties : 0;
    sync_leave(self->rank);
    self->depth--;
    return known ? self : NULL;
}

INTERPOSED int sem_init(sem_t *semaphore, int shared, unsigned value)
{
    describe_object(semaphore, shared == 0, 0);
    return NEXT(sem_init)(semaphore, shared, value);
}

INTERPOSED int sem_destroy(sem_t *semaphore)
{
    describe_object(semaphore, false, 0);
    return NEXT(sem_destroy)(semaphore);
}

/* Returns between sync_enter() and its commit. */
static int take_unit(struct gate_thread *self, sem_t *semaphore, const struct patience *patience)
{
    sync_enter(self->rank);
    int result = 0;
    for (;;) {
        struct sync_sleeper sleeper;
        sync_add_sleeper(self, semaphore, &sleeper); /* First, for a poster that takes no turn. */
        bool taken = NEXT(sem_trywait)(semaphore) == 0;
        if (!taken && patience->blocking == BLOCKING_NEVER) {
            result = EAGAIN;
        } else if (!taken) {
            sync_leave(self->rank);
            result = sync_sleep(self, &sleeper, patience, "semaphore", true);
            sync_enter(self->rank);
        }
        sync_remove_sleeper(self->rank, semaphore, &sleeper);
        if (taken || result != 0) {
            return result;
        }
    }
}

static int wait_call(const void *caller, struct gate_thread *self, sem_t *semaphore,
                     const struct patience *patience)
{
    int program_errno = errno;
    gate_call_begin(CALL_SEM_WAIT, caller, &(int64_t){patience->blocking}, 1,
                    (const void *[]){semaphore}, 1);
    if (patience->blocking == BLOCKING_UNTIL) {
        interpose_count_sleep(self);
    }
    int result = 0;
    bool forced = sync_await(self, &result);
    if (!forced) {
        result = take_unit(self, semaphore, patience);
    } else {
        sync_enter(self->rank);
        /* The player's semaphores start at 0, so this can fail until the real one had run dry. */
        (void)(result == 0 && NEXT(sem_trywait)(semaphore));
    }
    if (result == 0) {
        races_note(RACE_ACQUIRE, semaphore);
    }
    sync_commit(self, forced, result);
    result = interpose_end_cancellable(self, result);
    errno = result != 0 ? result : program_errno;
    return result != 0 ? -1 : 0;
}

INTERPOSED int sem_wait(sem_t *semaphore)
{
    struct gate_thread *self = thread_for(semaphore, &(unsigned){0});
    return self != NULL ? wait_call(CALLER, self, semaphore, &no_limit) : NEXT(sem_wait)(semaphore);
}

INTERPOSED int sem_trywait(sem_t *semaphore)
{
    struct gate_thread *self = thread_for(semaphore, &(unsigned){0});
    struct patience patience = {.blocking = BLOCKING_NEVER};
    return self != NULL ? wait_call(CALLER, self, semaphore, &patience)
                        : NEXT(sem_trywait)(semaphore);
}

static int wait_until(const void *caller, sem_t *semaphore, clockid_t clock,
                      const struct timespec *deadline)
{
    struct gate_thread *self = thread_for(semaphore, &(unsigned){0});
    struct patience patience = {BLOCKING_UNTIL, clock, deadline};
    return self != NULL ? wait_call(caller, self, semaphore, &patience)
                        : NEXT(sem_clockwait)(semaphore, clock, deadline);
}

INTERPOSED int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    return wait_until(CALLER, semaphore, CLOCK_REALTIME, deadline);
}

INTERPOSED int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    return wait_until(CALLER, semaphore, clock, deadline);
}

INTERPOSED int sem_post(sem_t *semaphore)
{
    struct gate_thread *self = thread_for(semaphore, &(unsigned){0});
    struct gate_rank *rank = gate_rank;
    int result = 0;
    if (self == NULL) {
        result = NEXT(sem_post)(semaphore);
        if (rank != NULL && rank->sync_sleepers > 0) {
            sync_enter(rank);
            sync_release_sleepers(rank, semaphore, SIZE_MAX);
            sync_leave(rank);
        }
        return result;
    }
    gate_call_begin(CALL_SEM_POST, CALLER, NULL, 0, (const void *[]){semaphore}, 1);
    bool forced = sync_await(self, &result);
    sync_enter(rank);
    races_note(RACE_RELEASE, semaphore);
    result = NEXT(sem_post)(semaphore);
    sync_release_sleepers(rank, semaphore, SIZE_MAX);
    sync_commit(self, forced, 0);
    gate_call_end();
    return result;
}

INTERPOSED int pthread_barrier_init(pthread_barrier_t *barrier,
                                    const pthread_barrierattr_t *attributes, unsigned count)
{
    int shared = PTHREAD_PROCESS_PRIVATE;
    if (attributes != NULL) {
        pthread_barrierattr_getpshared(attributes, &shared);
    }
    describe_object(barrier, shared == PTHREAD_PROCESS_PRIVATE, count);
    return NEXT(pthread_barrier_init)(barrier, attributes, count);
}

INTERPOSED int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    describe_object(barrier, false, 0);
    return NEXT(pthread_barrier_destroy)(barrier);
}

INTERPOSED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    unsigned parties = 0;
    struct gate_thread *self = thread_for(barrier, &parties);
    if (self == NULL) {
        return NEXT(pthread_barrier_wait)(barrier);
    }
    gate_call_begin(CALL_BARRIER_WAIT, CALLER, &(int64_t){parties}, 1, (const void *[]){barrier},
                    1);
    struct sync_sleeper sleeper;
    int result = 0;
    bool forced = sync_await(self, &result);
    sync_enter(self->rank);
    causality_signals(self);
    sync_add_sleeper(self, barrier, &sleeper);
    bool last = list_length(&sync_object_get(self->rank, barrier)->sleepers) >= parties;
    races_note(RACE_RELEASE, barrier);
    if (last) {
        races_note(RACE_ACQUIRE, barrier);
        sync_release_sleepers(self->rank, barrier, SIZE_MAX);
    }
    sync_commit(self, forced, last);
    sync_sleep(self, &sleeper, &no_limit, "barrier", false);
    races_note(RACE_TAKE, &sleeper);
    gate_call_end();
    return last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}
