/* The program's mutexes, spin locks and read-write locks. The real lock does the excluding; the
 * gate orders who takes it and tells the watcher who holds it. */
#include <errno.h>

#include "engine/base/findings.h"
#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "replay/gate/outcomes.h"
#include "replay/gate/park.h"
#include "replay/interpose/sync.h"

enum lock_kind {
    LOCK_MUTEX,
    LOCK_SPIN,
    LOCK_READ,
    LOCK_WRITE
};

/* A bit of a mutex's kind in glibc. */
enum {
    MUTEX_ROBUST = 16
};

static const struct patience no_wait = {.blocking = BLOCKING_NEVER};
static const struct patience no_limit = {.blocking = BLOCKING_ALWAYS};

static int real_try(enum lock_kind kind, void *lock)
{
    switch (kind) {
    case LOCK_MUTEX:
        return NEXT(pthread_mutex_trylock)(lock);
    case LOCK_SPIN:
        return NEXT(pthread_spin_trylock)(lock);
    case LOCK_READ:
        return NEXT(pthread_rwlock_tryrdlock)(lock);
    default:
        return NEXT(pthread_rwlock_trywrlock)(lock);
    }
}

static int real_take_until(enum lock_kind kind, void *lock, clockid_t clock,
                           const struct timespec *deadline)
{
    switch (kind) {
    case LOCK_MUTEX:
        return NEXT(pthread_mutex_clocklock)(lock, clock, deadline);
    case LOCK_READ:
        return NEXT(pthread_rwlock_clockrdlock)(lock, clock, deadline);
    default:
        return NEXT(pthread_rwlock_clockwrlock)(lock, clock, deadline);
    }
}

static int real_take(enum lock_kind kind, void *lock, const struct patience *patience)
{
    if (patience->blocking == BLOCKING_NEVER) {
        return real_try(kind, lock);
    }
    if (patience->blocking == BLOCKING_UNTIL) {
        return real_take_until(kind, lock, patience->clock, patience->deadline);
    }
    switch (kind) {
    case LOCK_MUTEX:
        return NEXT(pthread_mutex_lock)(lock);
    case LOCK_SPIN:
        return NEXT(pthread_spin_lock)(lock);
    case LOCK_READ:
        return NEXT(pthread_rwlock_rdlock)(lock);
    default:
        return NEXT(pthread_rwlock_wrlock)(lock);
    }
}

static int real_release(enum lock_kind kind, void *lock)
{
    switch (kind) {
    case LOCK_MUTEX:
        return NEXT(pthread_mutex_unlock)(lock);
    case LOCK_SPIN:
        return NEXT(pthread_spin_unlock)(lock);
    default:
        return NEXT(pthread_rwlock_unlock)(lock);
    }
}

/* Its waiters sleep inside the real lock, so whoever changes the holder speaks for them. While it
 * has no holder that we know of, they count as about to run. */
static void publish_waiters(const struct sync_object *object, enum lock_kind kind)
{
    static const char *const names[] = {"mutex", "spin lock", "read-write lock", "read-write lock"};
    list_for_each (node, &object->sleepers) {
        struct gate_thread *thread = container_of(node, struct sync_sleeper, node)->thread;
        struct wait *wait = park_describe(thread, object->holds > 0 ? WAIT_LOCK : WAIT_NONE);
        note_text(wait->text, sizeof(wait->text), names[kind]);
        wait->thread = object->holder;
        wait->held_since_site = object->held_since_site;
        thread->record->woken = 0;
        park_publish(thread);
    }
}

static int wait_for_lock(struct gate_thread *self, enum lock_kind kind, void *lock)
{
    struct sync_sleeper sleeper;
    sync_enter(self->rank);
    sync_add_sleeper(self, lock, &sleeper);
    publish_waiters(sync_object_get(self->rank, lock), kind);
    sync_leave(self->rank);
    int result = real_take(kind, lock, &no_limit);
    sync_enter(self->rank);
    sync_remove_sleeper(self->rank, lock, &sleeper);
    park_finish(self);
    sync_leave(self->rank);
    return result;
}

static int attempt(struct gate_thread *self, enum lock_kind kind, void *lock,
                   const struct patience *patience)
{
    int result = real_try(kind, lock);
    if (result != EBUSY || patience->blocking == BLOCKING_NEVER) {
        return result;
    }
    if (patience->blocking == BLOCKING_ALWAYS) {
        return wait_for_lock(self, kind, lock);
    }
    struct timespec deadline =
        outcome_real_deadline(self->rank, patience->clock, patience->deadline);
    return real_take_until(kind, lock, patience->clock, &deadline);
}

static bool is_robust(enum lock_kind kind, const void *lock)
{
    return kind == LOCK_MUTEX &&
           (((const pthread_mutex_t *)lock)->__data.__kind & MUTEX_ROBUST) != 0;
}

/* A std::mutex comes and goes with no call, so a lock that has been taken is marked in a field that
 * glibc clears when it is made and otherwise leaves alone. Returns whether it had no mark. */
static bool mark_taken(enum lock_kind kind, void *lock, struct sync_object *object)
{
    bool unmarked = object->untaken;
    object->untaken = false;
    if (kind >= LOCK_READ) {
        pthread_rwlock_t *rwlock = lock;
        unmarked = rwlock->__data.__pad4 == 0;
        rwlock->__data.__pad4 = 1;
    } else if (kind == LOCK_MUTEX && !is_robust(kind, lock)) {
        __pthread_list_t *robust_list = &((pthread_mutex_t *)lock)->__data.__list;
        unmarked = robust_list->__next == NULL;
        robust_list->__next = robust_list;
    }
    return unmarked;
}

/* A replay without the program has a mutex in place of a spin lock, so the two share a name. */
static const char *name_for_findings(enum lock_kind kind)
{
    return kind < LOCK_READ ? "a mutex" : "a read-write lock";
}

/* A try or a timed wait can give up, so it closes no cycle. */
static void note_held(struct gate_thread *self, enum lock_kind kind, const void *lock,
                      const struct patience *patience)
{
    struct held_lock taken = {.lock = lock,
                              .name = name_for_findings(kind),
                              .call = self->record->call,
                              .site = self->record->site,
                              .reading = kind == LOCK_READ,
                              .unordered = is_robust(kind, lock),
                              .abandonable = is_robust(kind, lock)};
    if (patience->blocking == BLOCKING_ALWAYS) {
        lock_order_note(self, &self->program_locks, &taken);
    }
    held_add(&self->program_locks, &taken);
}

/* Returns whether the lock is a new one. */
static bool note_taken(struct gate_thread *self, enum lock_kind kind, void *lock, bool recorded_new)
{
    struct sync_object *object = sync_object_get(self->rank, lock);
    bool second_reader = kind == LOCK_READ && object->holds > 0;
    object->holder = second_reader ? WAIT_NOBODY : (int32_t)self->record->id;
    object->held_since_site = self->record->site;
    object->holds++;
    publish_waiters(object, kind);
    bool new_lock = mark_taken(kind, lock, object) || recorded_new;
    if (new_lock) {
        lock_order_forget(&self->rank->lock_order, lock);
    }
    return new_lock;
}

static int take(struct gate_thread *self, enum lock_kind kind, void *lock,
                const struct patience *patience)
{
    int result = 0;
    bool forced = sync_await(self, &result);
    bool new_lock = forced && sync_recorded_new_lock(self);
    if (result == 0) {
        result = attempt(self, kind, lock, forced ? &no_limit : patience);
    }
    sync_enter(self->rank);
    if (result == 0 || result == EOWNERDEAD) {
        races_note(RACE_ACQUIRE, lock);
        new_lock = note_taken(self, kind, lock, new_lock);
        note_held(self, kind, lock, patience);
    }
    sync_commit_lock(self, forced, result, new_lock);
    return result;
}

/* A mutex that checks its owner tells the program, and comes to no harm. */
static void note_released(struct gate_thread *self, enum lock_kind kind, const void *lock)
{
    if (held_remove(&self->program_locks, lock) || is_robust(kind, lock) ||
        (kind == LOCK_MUTEX && sync_mutex_type(lock) != PTHREAD_MUTEX_NORMAL)) {
        return;
    }
    struct finding finding = {.kind = FINDING_UNHELD_UNLOCK};
    finding_take_stack(&finding.stacks[0], "released", NULL);
    finding_publish(&finding, "%s is released by a thread that does not hold it",
                    name_for_findings(kind));
}

static int release(struct gate_thread *self, enum lock_kind kind, void *lock)
{
    note_released(self, kind, lock);
    sync_enter(self->rank);
    struct sync_object *object = sync_object_get(self->rank, lock);
    bool foreign = kind == LOCK_MUTEX && object->holder != (int32_t)self->record->id &&
                   sync_mutex_type(lock) != PTHREAD_MUTEX_NORMAL; /* It will refuse. */
    if (object->holds > 0 && !foreign && --object->holds == 0) {
        publish_waiters(object, kind);
    }
    sync_object_put(self->rank, object);
    sync_leave(self->rank);
    races_note(RACE_RELEASE, lock);
    return real_release(kind, lock);
}

int sync_mutex_lock(struct gate_thread *self, pthread_mutex_t *mutex)
{
    return take(self, LOCK_MUTEX, mutex, &no_limit);
}

int sync_mutex_unlock(struct gate_thread *self, pthread_mutex_t *mutex)
{
    return release(self, LOCK_MUTEX, mutex);
}

/* The field is part of glibc's ABI, since the static initialisers fill it in. */
int sync_mutex_type(const pthread_mutex_t *mutex)
{
    int type = mutex->__data.__kind & 3;
    return type == PTHREAD_MUTEX_ADAPTIVE_NP ? PTHREAD_MUTEX_NORMAL : type;
}

/* A tail call hides its caller, so the lock's own place counts too. */
static struct gate_thread *program_thread_for(const void *caller, const void *lock)
{
    struct gate_thread *self = program_thread();
    bool hidden =
        self != NULL && (gate_is_hidden(self->rank, caller) || gate_is_hidden(self->rank, lock));
    return hidden ? NULL : self;
}

static int lock_call(const void *caller, enum lock_kind kind, void *lock,
                     const struct patience *patience)
{
    struct gate_thread *self = program_thread_for(caller, lock);
    if (self == NULL) {
        return real_take(kind, lock, patience);
    }
    int64_t variant = kind == LOCK_MUTEX ? sync_mutex_type(lock) : kind == LOCK_WRITE;
    gate_call_begin(kind < LOCK_READ ? CALL_MUTEX_LOCK : CALL_RWLOCK_LOCK, caller,
                    (int64_t[]){patience->blocking, variant}, 2, (const void *[]){lock}, 1);
    int result = take(self, kind, lock, patience);
    gate_call_end();
    return result;
}

static int unlock_call(const void *caller, enum lock_kind kind, void *lock)
{
    struct gate_thread *self = program_thread_for(caller, lock);
    if (self == NULL) {
        return real_release(kind, lock);
    }
    int64_t type = kind == LOCK_MUTEX ? sync_mutex_type(lock) : PTHREAD_MUTEX_NORMAL;
    gate_call_begin(kind < LOCK_READ ? CALL_MUTEX_UNLOCK : CALL_RWLOCK_UNLOCK, caller, &type,
                    kind < LOCK_READ, (const void *[]){lock}, 1);
    int result = release(self, kind, lock);
    gate_call_end();
    return result;
}

#define UNTIL(clock, deadline) (&(struct patience){BLOCKING_UNTIL, clock, deadline})

INTERPOSED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return lock_call(CALLER, LOCK_MUTEX, mutex, &no_limit);
}

INTERPOSED int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return lock_call(CALLER, LOCK_MUTEX, mutex, &no_wait);
}

INTERPOSED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    return lock_call(CALLER, LOCK_MUTEX, mutex, UNTIL(CLOCK_REALTIME, deadline));
}

INTERPOSED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                       const struct timespec *deadline)
{
    return lock_call(CALLER, LOCK_MUTEX, mutex, UNTIL(clock, deadline));
}

INTERPOSED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    return unlock_call(CALLER, LOCK_MUTEX, mutex);
}

INTERPOSED int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
    struct gate_thread *self = program_thread();
    if (self != NULL) {
        sync_enter(self->rank);
        sync_object_get(self->rank, (void *)lock)->untaken = true;
        sync_leave(self->rank);
    }
    return NEXT(pthread_spin_init)(lock, shared);
}

INTERPOSED int pthread_spin_lock(pthread_spinlock_t *lock)
{
    return lock_call(CALLER, LOCK_SPIN, (void *)lock, &no_limit);
}

INTERPOSED int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    return lock_call(CALLER, LOCK_SPIN, (void *)lock, &no_wait);
}

INTERPOSED int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    return unlock_call(CALLER, LOCK_SPIN, (void *)lock);
}

INTERPOSED int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
    return lock_call(CALLER, LOCK_READ, lock, &no_limit);
}

INTERPOSED int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
    return lock_call(CALLER, LOCK_READ, lock, &no_wait);
}

INTERPOSED int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    return lock_call(CALLER, LOCK_READ, lock, UNTIL(CLOCK_REALTIME, deadline));
}

INTERPOSED int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                          const struct timespec *deadline)
{
    return lock_call(CALLER, LOCK_READ, lock, UNTIL(clock, deadline));
}

INTERPOSED int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
    return lock_call(CALLER, LOCK_WRITE, lock, &no_limit);
}

INTERPOSED int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
    return lock_call(CALLER, LOCK_WRITE, lock, &no_wait);
}

INTERPOSED int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    return lock_call(CALLER, LOCK_WRITE, lock, UNTIL(CLOCK_REALTIME, deadline));
}

INTERPOSED int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                          const struct timespec *deadline)
{
    return lock_call(CALLER, LOCK_WRITE, lock, UNTIL(clock, deadline));
}

INTERPOSED int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    return unlock_call(CALLER, LOCK_WRITE, lock);
}
