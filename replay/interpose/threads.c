/* The program's threads: numbered in the order of their creation, which a replay repeats. */
#include <errno.h>

#include "engine/base/futex.h"
#include "engine/base/races.h"
#include "replay/gate/park.h"
#include "replay/interpose/sync.h"

static struct gate_thread *thread_named(struct gate_rank *rank, pthread_t handle)
{
    sync_enter(rank);
    struct gate_thread *thread = map_get(&rank->handles, handle);
    sync_leave(rank);
    return thread;
}

INTERPOSED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                              void *(*run)(void *), void *argument)
{
    struct gate_thread *self = program_thread();
    if (self == NULL) {
        return NEXT(pthread_create)(handle, attributes, run, argument);
    }
    struct gate_rank *rank = self->rank;
    gate_call_begin(CALL_THREAD_CREATE, CALLER, NULL, 0, NULL, 0);
    int result = 0;
    bool forced = sync_await(self, &result);
    sync_enter(rank);
    uint32_t id = rank->program_threads++;
    sync_commit(self, forced, (int)id);

    struct gate_thread *thread = gate_thread_create(rank, id, (int32_t)self->record->id);
    thread->run = run;
    thread->argument = argument;
    result = gate_thread_start(thread, handle, attributes);
    gate_call_end();
    return result;
}

INTERPOSED int pthread_join(pthread_t handle, void **value)
{
    struct gate_thread *self = program_thread();
    if (self == NULL) {
        return NEXT(pthread_join)(handle, value);
    }
    struct gate_thread *thread = thread_named(self->rank, handle);
    int64_t id = thread != NULL && thread != self ? (int64_t)thread->record->id : WAIT_NOBODY;
    gate_call_begin(CALL_THREAD_JOIN, CALLER, &id, 1, NULL, 0);
    if (id != WAIT_NOBODY) {
        park_describe(self, WAIT_JOIN)->thread = (int32_t)id;
        self->record->woken = 0;
        park_publish(self);
    }
    int result = NEXT(pthread_join)(handle, value);
    park_finish(self);
    if (id != WAIT_NOBODY) {
        races_note(RACE_ACQUIRE, thread->record);
    }
    if (result == 0 && id != WAIT_NOBODY) {
        causality_joined(self, (uint32_t)id);
    }
    gate_call_end();
    return result;
}

/* A thread that sleeps or waits in the gate meets its cancellation there, as an outcome, so a
 * replay must not also deliver it at some other moment. */
INTERPOSED int pthread_cancel(pthread_t handle)
{
    struct gate_thread *self = program_thread();
    struct gate_thread *thread = self != NULL ? thread_named(self->rank, handle) : NULL;
    if (thread == NULL) {
        return NEXT(pthread_cancel)(handle);
    }
    bool forced = !self->rank->board->open && thread->met_cancellation_point;
    int result = forced ? 0 : NEXT(pthread_cancel)(handle);
    thread->cancelled = 1;
    futex_wake_all(&thread->cancelled);
    park_wake(thread);
    return result;
}

bool interpose_cancelled(struct gate_thread *self)
{
    int state = PTHREAD_CANCEL_DISABLE;
    if (self->cancelled != 0) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    }
    return state == PTHREAD_CANCEL_ENABLE;
}

int interpose_end_cancellable(struct gate_thread *self, int result)
{
    self->met_cancellation_point = true;
    gate_call_end();
    if (result == ECANCELED && !self->rank->board->job.played) {
        pthread_exit(PTHREAD_CANCELED);
    }
    return result;
}
