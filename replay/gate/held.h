/* The locks that a thread holds. Only that thread uses its lists. */
#ifndef HANGAR_GATE_HELD_H
#define HANGAR_GATE_HELD_H

#include <stdbool.h>
#include <stdint.h>

struct held_lock {
    const void *lock;
    const char *name;
    const void *taken_at; /* A return address in the engine; NULL for a lock of the program. */
    uint32_t call, site;
    bool reading;     /* Other readers may hold it too. */
    bool unordered;   /* It takes no part in the order of locks. */
    bool abandonable; /* A thread may end with it, as with a robust mutex. */
};

/* Oldest first. A lock that was taken again is listed again. */
struct held_locks {
    struct held_lock *locks;
    uint32_t count, capacity;
};

void held_grow(struct held_locks *held);

static inline void held_add(struct held_locks *held, const struct held_lock *lock)
{
    if (held->count == held->capacity) {
        held_grow(held);
    }
    held->locks[held->count++] = *lock;
}

bool held_has(const struct held_locks *held, const void *lock);

/* False unless it is the latest, as it nearly always is. */
static inline bool held_remove_latest(struct held_locks *held, const void *lock)
{
    bool latest = held->count > 0 && held->locks[held->count - 1].lock == lock;
    held->count -= latest;
    return latest;
}

/* False if it is not there. */
bool held_remove(struct held_locks *held, const void *lock);

/* Makes a finding of each lock from the `first` on. `when` continues "still held ...". */
void held_report(const struct held_locks *held, uint32_t first, const char *when);

/* As the thread ends: reports what it still holds, and frees the list. */
void held_fini(struct held_locks *held);

#endif
