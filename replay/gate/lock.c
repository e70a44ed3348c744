#include "engine/base/lock.h"

#include <assert.h>
#include <string.h>

#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/park.h"
#include "replay/gate/schedule.h"
#include "replay/gate/turns.h"

void lock_init(struct lock *lock, const char *name, bool shared)
{
    *lock = (struct lock){.name = name, .shared = shared};
}

bool lock_held(const struct lock *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == gate_self;
}

/* Returns the holder that is in the way, or NULL once the lock is taken. */
static struct gate_thread *try_take(struct lock *lock, struct gate_thread *self)
{
    struct gate_thread *holder = NULL;
    atomic_compare_exchange_strong(&lock->holder, &holder, self);
    return holder;
}

static void take_contended(struct lock *lock, struct gate_thread *self)
{
    self->awaited = lock;
    for (;;) {
        park_prepare(self);
        lock->contended = true;
        struct gate_thread *holder = try_take(lock, self);
        if (holder == NULL) {
            break;
        }
        struct wait *wait = park_describe(self, WAIT_LOCK);
        note_text(wait->text, sizeof(wait->text), lock->name);
        wait->thread = (int32_t)holder->record->id;
        wait->held_since_site = holder->record->site;
        park_sleep(self, NULL);
    }
    park_finish(self);
    self->awaited = NULL;
}

void lock_acquire(struct lock *lock)
{
    struct gate_thread *self = gate_self;
    if (!lock->shared) {
        atomic_store_explicit(&lock->holder, self, memory_order_relaxed);
        return;
    }
    world_switch_point();
    const struct record *recorded =
        schedule_expect(self, SCHEDULE_LOCK, "took a lock of the engine");
    if (recorded != NULL) {
        turn_await(self, TURNS_ENGINE, recorded);
    }
    if (try_take(lock, self) != NULL) {
        take_contended(lock, self);
    }
    races_note(RACE_ACQUIRE, lock);
    turn_take_engine(self, &(struct record){.kind = SCHEDULE_LOCK});
    if (recorded != NULL) {
        log_consume(self, STREAM_SCHEDULE);
    }
}

void lock_release(struct lock *lock)
{
    assert(lock_held(lock));
    if (!lock->shared) {
        atomic_store_explicit(&lock->holder, NULL, memory_order_relaxed);
        return;
    }
    races_note(RACE_RELEASE, lock);
    lock->holder = NULL;
    if (lock->contended && atomic_exchange(&lock->contended, false)) {
        gate_wake_awaiting(gate_rank, lock);
    }
}

struct condition_waiter {
    struct waiter waiter;
    struct list node;
    const struct wait *reason;
};

static void describe_reason(struct waiter *waiter, struct wait *wait)
{
    memcpy(wait, container_of(waiter, struct condition_waiter, waiter)->reason, sizeof(*wait));
}

void condition_init(struct condition *condition)
{
    list_init(&condition->waiters);
}

void condition_wait(struct condition *condition, struct lock *lock, const struct wait *reason)
{
    struct condition_waiter entry = {.reason = reason};
    waiter_init(&entry.waiter, describe_reason);
    list_push_back(&condition->waiters, &entry.node);
    lock_release(lock);
    inbox_wait(NULL, &entry.waiter);
    lock_acquire(lock);
}

void condition_broadcast(struct condition *condition)
{
    struct list *node = NULL;
    while ((node = list_pop_front(&condition->waiters)) != NULL) {
        waiter_signal(&container_of(node, struct condition_waiter, node)->waiter);
    }
}
