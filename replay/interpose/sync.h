/* What the gate knows of the program's locks, conditions, semaphores and barriers.
 *
 * Each step on one of them takes a turn in the program's order, and its result is an outcome:
 *
 *     bool forced = sync_await(self, &result);
 *     ... whatever may block ...
 *     sync_enter(rank);
 *     ... change the object ...
 *     sync_commit(self, forced, result);
 */
#ifndef HANGAR_INTERPOSE_SYNC_H
#define HANGAR_INTERPOSE_SYNC_H

#include "replay/interpose/interpose.h"

/* Exists only while it has something to remember. Use it between sync_enter() and sync_leave(). */
struct sync_object {
    const void *address;
    struct list sleepers;
    unsigned holds; /* Of a lock: readers, or the depth of one holder. */
    int32_t holder;
    uint32_t held_since_site;
    bool untaken;         /* Of a spin lock, since it was initialised. */
    unsigned parties;     /* Of a barrier. */
    bool process_private; /* Of a semaphore, when that is known. */
};

struct sync_sleeper {
    struct list node;
    struct gate_thread *thread;
    _Atomic(bool) released;
};

/* In a replay, waits for the step's turn, gives its recorded result and returns true. */
bool sync_await(struct gate_thread *self, int *result);
void sync_enter(struct gate_rank *rank);
void sync_leave(struct gate_rank *rank);

/* Logs the step, and leaves. */
void sync_commit(struct gate_thread *self, bool forced, int result);

/* For a step that takes a lock. The log also says whether the lock was new, which a replay without
 * the program could not tell. Ask for that between sync_await() and the commit. */
bool sync_recorded_new_lock(struct gate_thread *self);
void sync_commit_lock(struct gate_thread *self, bool forced, int result, bool new_lock);

struct sync_object *sync_object_get(struct gate_rank *rank, const void *address);
void sync_object_put(struct gate_rank *rank, struct sync_object *object);

void sync_add_sleeper(struct gate_thread *self, const void *address, struct sync_sleeper *sleeper);

/* Does nothing to a sleeper that has been released. */
void sync_remove_sleeper(struct gate_rank *rank, const void *address, struct sync_sleeper *sleeper);
void sync_release_sleepers(struct gate_rank *rank, const void *address, size_t most);

/* Waits to be released: returns 0, ETIMEDOUT or ECANCELED. `what` names the object for a user. */
int sync_sleep(struct gate_thread *self, struct sync_sleeper *sleeper,
               const struct patience *patience, const char *what, bool cancellable);

/* ---- locks.c ---- */

/* For a condition wait. Each returns an errno. */
int sync_mutex_lock(struct gate_thread *self, pthread_mutex_t *mutex);
int sync_mutex_unlock(struct gate_thread *self, pthread_mutex_t *mutex);

/* The PTHREAD_MUTEX_ type that a recorded call carries. */
int sync_mutex_type(const pthread_mutex_t *mutex);

#endif
