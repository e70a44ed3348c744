#include "replay/player/posix_calls.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "replay/gate/outcomes.h"
#include "replay/interpose/interpose.h"

enum object_kind {
    OBJECT_MUTEX,
    OBJECT_RWLOCK,
    OBJECT_CONDITION,
    OBJECT_SEMAPHORE,
    OBJECT_BARRIER
};

union object {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_cond_t condition;
    sem_t semaphore;
    pthread_barrier_t barrier;
};

static struct spin objects_guard;
static struct map objects;

/* When nothing forces a timed wait, it gives up at once. */
static const struct timespec long_ago;

static void init_object(union object *object, enum object_kind kind, int64_t variant)
{
    pthread_mutexattr_t attributes;
    switch (kind) {
    case OBJECT_MUTEX:
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_settype(&attributes, (int)variant);
        pthread_mutex_init(&object->mutex, &attributes);
        break;
    case OBJECT_SEMAPHORE:
        sem_init(&object->semaphore, 0, 0);
        break;
    case OBJECT_BARRIER:
        pthread_barrier_init(&object->barrier, NULL, (unsigned)variant);
        break;
    default:
        break; /* All zeroes will do. */
    }
}

/* The stand-in for whatever of this kind the program had at one of the call's places. */
static void *object_at(const struct call *call, size_t place, enum object_kind kind,
                       int64_t variant)
{
    uint64_t key = hash_mix(hash_mix(kind, call->places[place].region), call->places[place].offset);
    key = hash_mix(key, (uint64_t)variant);
    spin_acquire(&objects_guard);
    union object *object = map_get(&objects, key);
    if (object == NULL) {
        object = memory_zeroed(1, sizeof(*object));
        init_object(object, kind, variant);
        map_put(&objects, key, object);
    }
    spin_release(&objects_guard);
    return object;
}

static void play_mutex_lock(pthread_mutex_t *mutex, int64_t blocking)
{
    (void)(blocking == BLOCKING_NEVER    ? pthread_mutex_trylock(mutex)
           : blocking == BLOCKING_ALWAYS ? pthread_mutex_lock(mutex)
                                         : pthread_mutex_timedlock(mutex, &long_ago));
}

static void play_rwlock_lock(pthread_rwlock_t *lock, int64_t blocking, bool write)
{
    if (blocking == BLOCKING_NEVER) {
        (void)(write ? pthread_rwlock_trywrlock(lock) : pthread_rwlock_tryrdlock(lock));
    } else if (blocking == BLOCKING_ALWAYS) {
        (void)(write ? pthread_rwlock_wrlock(lock) : pthread_rwlock_rdlock(lock));
    } else {
        (void)(write ? pthread_rwlock_timedwrlock(lock, &long_ago)
                     : pthread_rwlock_timedrdlock(lock, &long_ago));
    }
}

static void play_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t blocking)
{
    // NOLINTBEGIN(bugprone-spuriously-wake-up-functions): the program's loop is in the trace.
    (void)(blocking == BLOCKING_ALWAYS ? pthread_cond_wait(condition, mutex)
                                       : pthread_cond_timedwait(condition, mutex, &long_ago));
    // NOLINTEND(bugprone-spuriously-wake-up-functions)
}

static void play_sem_wait(sem_t *semaphore, int64_t blocking)
{
    (void)(blocking == BLOCKING_NEVER    ? sem_trywait(semaphore)
           : blocking == BLOCKING_ALWAYS ? sem_wait(semaphore)
                                         : sem_timedwait(semaphore, &long_ago));
}

static void play_create(void *(*run)(void *), void *argument)
{
    pthread_t thread = 0;
    int error = pthread_create(&thread, NULL, run, argument);
    if (error != 0) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    }
    pthread_detach(thread);
}

static void play_join(int64_t id)
{
    const struct gate_rank *rank = gate_rank;
    gate_call_begin(CALL_THREAD_JOIN, NULL, &id, 1, NULL, 0);
    board_for_each (const struct board_thread, thread, rank->board, rank->record->threads) {
        if (thread->id == id) {
            gate_thread_await_end(gate_self, thread);
            break;
        }
    }
    gate_call_end();
}

static void play_random(int64_t bytes)
{
    gate_call_begin(CALL_RANDOM, NULL, &bytes, 1, NULL, 0);
    for (; bytes > 0 && !gate_rank->board->open; bytes -= (int64_t)sizeof(int64_t)) {
        outcome_random(gate_self, 0);
    }
    gate_call_end();
}

/* A recorded sleep has no argument and is skipped. One that `hangar shrink` wrote has its length.
 */
static void play_sleep(int64_t ns)
{
    struct timespec length = timespec_from_ns(ns > 0 ? ns : 0);
    nanosleep(&length, NULL);
}

static bool has_its_shape(const struct call *call)
{
    static const struct {
        uint8_t arguments, places;
    } shapes[CALL_FIRST_MPI] = {
        [CALL_EXIT] = {1, 0},         [CALL_THREAD_JOIN] = {1, 0},    [CALL_MUTEX_LOCK] = {2, 1},
        [CALL_MUTEX_UNLOCK] = {1, 1}, [CALL_RWLOCK_LOCK] = {2, 1},    [CALL_RWLOCK_UNLOCK] = {0, 1},
        [CALL_COND_WAIT] = {2, 2},    [CALL_COND_SIGNAL] = {0, 1},    [CALL_SEM_WAIT] = {1, 1},
        [CALL_SEM_POST] = {0, 1},     [CALL_COND_BROADCAST] = {0, 1}, [CALL_BARRIER_WAIT] = {1, 1},
        [CALL_RANDOM] = {1, 0},
    };
    bool timed_sleep = call->kind == CALL_SLEEP && call->argument_count == 1;
    return (timed_sleep || call->argument_count == shapes[call->kind].arguments) &&
           call->place_count == shapes[call->kind].places;
}

bool player_play_posix(const struct call *call, void *(*run)(void *), void *argument)
{
    if (!has_its_shape(call)) {
        return false;
    }
    int64_t first = call->argument_count > 0 ? call->arguments[0] : 0;
    int64_t second = call->argument_count > 1 ? call->arguments[1] : 0;
    switch (call->kind) {
    case CALL_EXIT:
        exit((int)first);
    case CALL_THREAD_EXIT:
        pthread_exit(NULL);
    case CALL_THREAD_CREATE:
        play_create(run, argument);
        break;
    case CALL_THREAD_JOIN:
        play_join(first);
        break;
    case CALL_MUTEX_LOCK:
        play_mutex_lock(object_at(call, 0, OBJECT_MUTEX, second), first);
        break;
    case CALL_MUTEX_UNLOCK:
        pthread_mutex_unlock(object_at(call, 0, OBJECT_MUTEX, first));
        break;
    case CALL_RWLOCK_LOCK:
        play_rwlock_lock(object_at(call, 0, OBJECT_RWLOCK, 0), first, second != 0);
        break;
    case CALL_RWLOCK_UNLOCK:
        pthread_rwlock_unlock(object_at(call, 0, OBJECT_RWLOCK, 0));
        break;
    case CALL_COND_WAIT:
        play_cond_wait(object_at(call, 0, OBJECT_CONDITION, 0),
                       object_at(call, 1, OBJECT_MUTEX, second), first);
        break;
    case CALL_COND_SIGNAL:
        pthread_cond_signal(object_at(call, 0, OBJECT_CONDITION, 0));
        break;
    case CALL_COND_BROADCAST:
        pthread_cond_broadcast(object_at(call, 0, OBJECT_CONDITION, 0));
        break;
    case CALL_SEM_WAIT:
        play_sem_wait(object_at(call, 0, OBJECT_SEMAPHORE, 0), first);
        break;
    case CALL_SEM_POST:
        sem_post(object_at(call, 0, OBJECT_SEMAPHORE, 0));
        break;
    case CALL_BARRIER_WAIT:
        pthread_barrier_wait(object_at(call, 0, OBJECT_BARRIER, first));
        break;
    case CALL_SLEEP:
        play_sleep(first);
        break;
    case CALL_CLOCK:
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
        break;
    case CALL_RANDOM:
        play_random(first);
        break;
    default:
        return false;
    }
    return true;
}
