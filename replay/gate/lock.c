#include "engine/base/lock.h"

#include <string.h>

#include "engine/base/findings.h"
#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "engine/base/sites.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/park.h"
#include "replay/gate/schedule.h"
#include "replay/gate/turns.h"

void lock_init(struct lock *lock, const char *name, bool shared)
{
    *lock = (struct lock){.name = name, .shared = shared};
    lock_order_forget(&gate_rank->lock_order, lock);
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

static uint32_t site_before(const struct gate_thread *self, const void *return_address)
{
    return return_address == NULL
               ? SITE_UNKNOWN
               : site_intern(self->rank->board, (const char *)return_address - 1);
}

static void take_contended(struct lock *lock, struct gate_thread *self, const void *caller)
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
        wait->taken_site = site_before(self, lock->taken_at);
        wait->wanted_site = site_before(self, caller);
        park_sleep(self, NULL);
    }
    park_finish(self);
    self->awaited = NULL;
}

static inline struct held_lock as_held(const struct lock *lock, const struct gate_thread *self,
                                       const void *caller)
{
    uint32_t call = atomic_load_explicit(&self->record->call, memory_order_relaxed);
    uint32_t site = atomic_load_explicit(&self->record->site, memory_order_relaxed);
    return (struct held_lock){lock, lock->name, caller, call, site, .unordered = !lock->shared};
}

static void note_taken(struct lock *lock, struct gate_thread *self, const void *caller)
{
    struct held_lock taken = as_held(lock, self, caller);
    atomic_store_explicit(&lock->taken_at, caller, memory_order_relaxed);
    if (lock->shared && self->engine_locks.count > 0) {
        lock_order_note(self, &self->engine_locks, &taken);
    }
    held_add(&self->engine_locks, &taken);
}

/* A teardown takes no turn, so the log says which uses came after it, and a replay waits for it. */
static bool is_torn_down(struct lock *lock, struct gate_thread *self, const struct record *recorded)
{
    if (recorded == NULL || recorded->fields[1] == 0) {
        return recorded == NULL && lock->teardown.done;
    }
    self->awaited = &lock->teardown;
    self->record->at_gate = true;
    while (park_prepare(self), !lock->teardown.done && !self->rank->board->open) {
        struct wait *wait = park_describe(self, WAIT_RECORDED);
        note_text(wait->text, sizeof(wait->text), "another thread's teardown of a lock");
        park_sleep(self, NULL);
    }
    park_finish(self);
    self->awaited = NULL;
    return lock->teardown.done;
}

static void take_shared(struct lock *lock, struct gate_thread *self, const void *caller)
{
    world_switch_point();
    const struct record *recorded =
        schedule_expect(self, SCHEDULE_LOCK, "took a lock of the engine");
    if (recorded != NULL) {
        turn_await(self, TURNS_ENGINE, recorded);
    }
    if (try_take(lock, self) != NULL) {
        take_contended(lock, self, caller);
    }
    races_note(RACE_ACQUIRE, lock);
    note_taken(lock, self, caller);
    bool torn_down = is_torn_down(lock, self, recorded);
    if (torn_down) {
        teardown_report_use(&lock->teardown, lock->name, caller);
    }
    turn_take_engine(self, &(struct record){SCHEDULE_LOCK, {0, torn_down}});
    if (recorded != NULL) {
        log_consume(self, STREAM_SCHEDULE);
    }
}

SLOW_PATH static void acquire(struct lock *lock, struct gate_thread *self, const void *caller)
{
    if (lock->shared) {
        take_shared(lock, self, caller);
        return;
    }
    if (lock_held(lock)) {
        take_contended(lock, self, caller);
    }
    atomic_store_explicit(&lock->holder, self, memory_order_relaxed);
    note_taken(lock, self, caller);
    if (lock->teardown.done) {
        teardown_report_use(&lock->teardown, lock->name, caller);
    }
}

void lock_acquire(struct lock *lock)
{
    struct gate_thread *self = gate_self;
    struct held_locks *held = &self->engine_locks;
    const void *caller = __builtin_return_address(0);
    if (lock->shared || lock_held(lock) || lock->teardown.done || held->count == held->capacity) {
        acquire(lock, self, caller);
        return;
    }
    atomic_store_explicit(&lock->holder, self, memory_order_relaxed);
    atomic_store_explicit(&lock->taken_at, caller, memory_order_relaxed);
    held->locks[held->count++] = as_held(lock, self, caller);
}

void lock_fini(struct lock *lock)
{
    teardown_mark(&lock->teardown, __builtin_return_address(0));
    gate_wake_awaiting(gate_rank, &lock->teardown);
}

__attribute__((noinline)) static void report_unheld(const struct lock *lock, const void *caller)
{
    struct finding finding = {FINDING_UNHELD_UNLOCK, .in_engine = true};
    finding_take_stack(&finding.stacks[0], "released", caller);
    finding_publish(&finding, "%s is released by a thread that does not hold it", lock->name);
}

SLOW_PATH static void release(struct lock *lock, const void *caller)
{
    if (!held_remove(&gate_self->engine_locks, lock)) {
        report_unheld(lock, caller);
        return;
    }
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

void lock_release(struct lock *lock)
{
    if (!lock->shared && held_remove_latest(&gate_self->engine_locks, lock)) {
        atomic_store_explicit(&lock->holder, NULL, memory_order_relaxed);
    } else {
        release(lock, __builtin_return_address(0));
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
