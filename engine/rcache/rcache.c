#include "engine/rcache/rcache.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/defect.h"
#include "engine/base/gate.h"
#include "engine/base/lock.h"
#include "engine/base/memory.h"
#include "engine/base/usage.h"
#include "engine/rcache/index.h"

struct rcache {
    const struct btl_context *context;
    struct rcache_driver driver;
    bool leaves_pinned;

    struct lock lock; /* Guards the rest. Each call takes it once, whatever it finds. */
    struct rcache_index index;
    struct list in_use, idle;
    size_t pinned_bytes, idle_bytes;
    size_t hits, misses, evictions;
};

struct rcache *rcache_create(const struct btl_context *context, const struct rcache_driver *driver)
{
    struct rcache *cache = memory_zeroed(1, sizeof(*cache));
    cache->context = context;
    cache->driver = *driver;
    cache->leaves_pinned = context->params->rcache.leave_pinned && rcache_sees_frees();
    lock_init(&cache->lock, "registration cache lock", context->concurrent);
    rcache_index_open(&cache->index);
    list_init(&cache->in_use);
    list_init(&cache->idle);
    return cache;
}

static size_t entry_bytes(const struct rcache_entry *entry)
{
    return entry->end - entry->start;
}

static void unpin(struct rcache *cache, struct rcache_entry *entry)
{
    cache->driver.unpin(cache->driver.owner, entry->handle);
    cache->pinned_bytes -= entry_bytes(entry);
    usage_add(USAGE_PINNED, -(int64_t)entry_bytes(entry));
    list_remove(&entry->node);
    free(entry);
}

/* Nobody finds it again. It stays pinned for those who are using it. */
static void retire(struct rcache *cache, struct rcache_entry *entry)
{
    rcache_index_remove(&cache->index, entry);
    if (entry->users == 0) {
        cache->idle_bytes -= entry_bytes(entry);
        unpin(cache, entry);
    }
}

void rcache_destroy(struct rcache *cache)
{
    if (cache->context->params->rcache.print_stats) {
        fprintf(stderr, "hangar: rank %u's registration cache: %zu hits, %zu misses, %zu evicted\n",
                cache->context->place.rank, cache->hits, cache->misses, cache->evictions);
    }
    rcache_index_close(&cache->index);
    list_splice(&cache->in_use, &cache->idle);
    list_for_each (node, &cache->in_use) {
        unpin(cache, container_of(node, struct rcache_entry, node));
    }
    free(cache);
}

static void retire_stale(struct rcache *cache)
{
    if (cache->index.count == 0 ||
        !atomic_load_explicit(&cache->index.has_stale, memory_order_relaxed)) {
        return;
    }
    cache->index.has_stale = false;
    for (size_t i = cache->index.count; i-- > 0;) {
        if (cache->index.entries[i]->stale) {
            retire(cache, cache->index.entries[i]);
        }
    }
}

static bool evict_one(struct rcache *cache)
{
    if (list_empty(&cache->idle)) {
        return false;
    }
    cache->evictions++;
    retire(cache, container_of(cache->idle.next, struct rcache_entry, node));
    return true;
}

static struct rcache_entry *pin(struct rcache *cache, void *base, size_t bytes, size_t limit_bytes)
{
    if (limit_bytes > 0 && rcache_bytes_in_use(cache) + bytes > limit_bytes) {
        return NULL;
    }
    while (limit_bytes > 0 && cache->pinned_bytes + bytes > limit_bytes && evict_one(cache)) {
    }
    void *handle = NULL;
    while ((handle = cache->driver.pin(cache->driver.owner, base, bytes)) == NULL) {
        if (errno != ENOMEM || !evict_one(cache)) {
            return NULL;
        }
    }
    struct rcache_entry *entry = memory_alloc(sizeof(*entry));
    *entry = (struct rcache_entry){
        .handle = handle, .start = (uintptr_t)base, .end = (uintptr_t)base + bytes, .users = 1};
    list_push_back(&cache->in_use, &entry->node);
    cache->pinned_bytes += bytes;
    usage_add(USAGE_PINNED, (int64_t)bytes);
    return entry;
}

static struct rcache_entry *reuse(struct rcache *cache, uintptr_t start, uintptr_t end)
{
    struct rcache_entry *entry = rcache_index_find(&cache->index, start, end);
    if (entry == NULL || entry->stale || entry->start > start || entry->end < end) {
        return NULL;
    }
    if (entry->users++ == 0) {
        cache->idle_bytes -= entry_bytes(entry);
        list_remove(&entry->node);
        list_push_back(&cache->in_use, &entry->node);
    }
    return entry;
}

static struct rcache_entry *find_or_pin(struct rcache *cache, void *base, size_t bytes,
                                        enum rcache_memory memory, size_t limit_bytes)
{
    uintptr_t start = (uintptr_t)base;
    bool cached = cache->leaves_pinned && memory == RCACHE_PROGRAM_MEMORY && bytes > 0;
    struct rcache_entry *entry = cached ? reuse(cache, start, start + bytes) : NULL;
    if (entry != NULL) {
        cache->hits++;
        return entry;
    }
    cache->misses += memory == RCACHE_PROGRAM_MEMORY;
    while (cached && (entry = rcache_index_find(&cache->index, start, start + bytes)) != NULL) {
        retire(cache, entry);
    }
    entry = pin(cache, base, bytes, limit_bytes);
    if (cached && entry != NULL) {
        rcache_index_add(&cache->index, entry);
    }
    return entry;
}

static void drop_user(struct rcache *cache, struct rcache_entry *entry)
{
    if (--entry->users > 0) {
        return;
    }
    if (!entry->indexed) {
        unpin(cache, entry);
        return;
    }
    cache->idle_bytes += entry_bytes(entry);
    list_remove(&entry->node);
    list_push_back(&cache->idle, &entry->node);
}

struct rcache_entry *rcache_acquire(struct rcache *cache, void *base, size_t bytes,
                                    enum rcache_memory memory)
{
    size_t limit_bytes = (size_t)cache->context->params->rcache.size_limit;
    lock_acquire(&cache->lock);
    retire_stale(cache);
    struct rcache_entry *entry = find_or_pin(cache, base, bytes, memory, limit_bytes);
    bool registered = gate_choose(CHOICE_REGISTERED, entry != NULL);
    if (registered && entry == NULL) {
        entry = find_or_pin(cache, base, bytes, memory, 0); /* The replay's buffers lie apart. */
    } else if (!registered && entry != NULL) {
        drop_user(cache, entry);
        entry = NULL;
    }
    if (registered && entry == NULL) {
        gate_fail(
            FAILURE_ENGINE, EXIT_FAILURE,
            "the recorded run registered %zu bytes that this world refuses: %s; see ulimit -l",
            bytes, strerror(errno));
    }
    lock_release(&cache->lock);
    return entry;
}

void rcache_release(struct rcache *cache, struct rcache_entry *entry)
{
    lock_acquire(&cache->lock);
    drop_user(cache, entry);
    lock_release(&cache->lock);
}

void rcache_prune(struct rcache *cache)
{
    if (cache->leaves_pinned && defect_is_on(&cache->context->place, DEFECT_MR_CACHE_RACE)) {
        retire_stale(cache);
        return;
    }
    lock_acquire(&cache->lock);
    retire_stale(cache);
    lock_release(&cache->lock);
}

size_t rcache_bytes_in_use(const struct rcache *cache)
{
    return cache->pinned_bytes - cache->idle_bytes;
}
