#include "replay/gate/held.h"

#include <stdlib.h>

#include "engine/base/findings.h"
#include "engine/base/memory.h"

void held_grow(struct held_locks *held)
{
    held->capacity = (uint32_t)max_size(4, (size_t)2 * held->capacity);
    held->locks = memory_resize(held->locks, held->capacity, sizeof(*held->locks));
}

/* One past the lock's latest entry, or 0. */
static uint32_t end_of(const struct held_locks *held, const void *lock)
{
    uint32_t end = held->count;
    while (end > 0 && held->locks[end - 1].lock != lock) {
        end--;
    }
    return end;
}

bool held_has(const struct held_locks *held, const void *lock)
{
    return end_of(held, lock) > 0;
}

bool held_remove(struct held_locks *held, const void *lock)
{
    uint32_t end = end_of(held, lock);
    if (end == 0) {
        return false;
    }
    for (; end < held->count; end++) {
        held->locks[end - 1] = held->locks[end];
    }
    held->count--;
    return true;
}

void held_report(const struct held_locks *held, uint32_t first, const char *when)
{
    for (uint32_t i = first; i < held->count; i++) {
        const struct held_lock *lock = &held->locks[i];
        if (lock->abandonable) {
            continue;
        }
        struct finding finding = {FINDING_LOCK_LEFT_HELD, .in_engine = lock->taken_at != NULL};
        struct finding_stack *taken = &finding.stacks[0];
        finding_take_place(taken, "taken", lock->taken_at);
        taken->call = lock->call;
        taken->site = lock->site;
        finding_publish(&finding, "%s is still held %s", lock->name, when);
    }
}

void held_fini(struct held_locks *held)
{
    held_report(held, 0, "when its thread ends");
    free(held->locks);
    *held = (struct held_locks){0};
}
