/* The engine's locks and conditions. Who gets one, and when, passes the gate. */
#ifndef HANGAR_BASE_LOCK_H
#define HANGAR_BASE_LOCK_H

#include "engine/base/list.h"
#include "engine/base/shared.h"
#include "engine/base/teardown.h"
#include "engine/base/wait.h"

struct gate_thread;

/* Not recursive: a thread that takes it again waits for ever, even if it is not `shared`. */
struct lock {
    const char *name;
    bool shared;
    ATOMIC(struct gate_thread *) holder;
    ATOMIC(bool) contended;
    ATOMIC(const void *) taken_at; /* A return address, for reports. */
    struct teardown teardown;
};

/* As in Open MPI, a lock that only one thread at a time can reach is not really taken: pass
 * `shared` as false, and it only keeps track of its holder. */
void lock_init(struct lock *lock, const char *name, bool shared);

/* Call it where the state that the lock guards is torn down: taking it later is a finding. */
void lock_fini(struct lock *lock);

void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);
bool lock_held(const struct lock *lock);

/* Guarded by the lock that its waiters pass. */
struct condition {
    struct list waiters;
};

void condition_init(struct condition *condition);

/* `reason` is what the watcher is told meanwhile. */
void condition_wait(struct condition *condition, struct lock *lock, const struct wait *reason);
void condition_broadcast(struct condition *condition);

#endif
