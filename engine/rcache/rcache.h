/* A registration cache, for transports that must pin memory. Any thread may call it.
 *
 * With mpi_leave_pinned, a range stays registered after use until its memory is freed or unmapped,
 * or until the room is needed. Hits and evictions depend on addresses, so they stay below the gate:
 * only the answer, registered or not, passes it. */
#ifndef HANGAR_RCACHE_RCACHE_H
#define HANGAR_RCACHE_RCACHE_H

#include "engine/btl/btl.h"

struct rcache;

struct rcache_driver {
    /* Returns the transport's handle, or NULL with errno set: ENOMEM if unpinning may help. */
    void *(*pin)(void *owner, void *base, size_t bytes);
    void (*unpin)(void *owner, void *handle);
    void *owner;
};

struct rcache_entry {
    void *handle;
    uintptr_t start, end; /* What was pinned, which may be more than was asked for. */

    /* The rest is the cache's own. */
    struct list node; /* In use, or idle and least recently used first. */
    size_t users;
    bool indexed;
    ATOMIC(bool) stale;
};

enum rcache_memory {
    RCACHE_PROGRAM_MEMORY,
    RCACHE_TRANSPORT_MEMORY /* Counts towards the limit, and is never looked up or kept. */
};

struct rcache *rcache_create(const struct btl_context *context, const struct rcache_driver *driver);

/* Unpins everything, in use or not. */
void rcache_destroy(struct rcache *cache);

/* NULL if the range cannot be registered even with every idle one evicted. */
struct rcache_entry *rcache_acquire(struct rcache *cache, void *base, size_t bytes,
                                    enum rcache_memory memory);
void rcache_release(struct rcache *cache, struct rcache_entry *entry);

/* Unpins what has been freed since the last call. For the end of a transfer. */
void rcache_prune(struct rcache *cache);

/* The bytes that eviction cannot free. Safe in a signal handler. */
size_t rcache_bytes_in_use(const struct rcache *cache);

#endif
