#include "engine/rcache/index.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/spin.h"

/* Keeps rcache_forget() out of an index that is changing. Nothing is freed while it is held. */
static struct spin guard;
static struct rcache_index *indexes;
static _Atomic(size_t) watched_count;

void rcache_index_open(struct rcache_index *index)
{
    spin_acquire(&guard);
    *index = (struct rcache_index){.next = indexes};
    indexes = index;
    spin_release(&guard);
}

void rcache_index_close(struct rcache_index *index)
{
    spin_acquire(&guard);
    struct rcache_index **link = &indexes;
    while (*link != index) {
        link = &(*link)->next;
    }
    *link = index->next;
    watched_count -= index->count;
    spin_release(&guard);
    free((void *)index->entries);
}

static size_t first_ending_after(const struct rcache_index *index, uintptr_t address)
{
    size_t low = 0;
    size_t high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->entries[middle]->end > address) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

struct rcache_entry *rcache_index_find(const struct rcache_index *index, uintptr_t start,
                                       uintptr_t end)
{
    size_t at = first_ending_after(index, start);
    return at < index->count && index->entries[at]->start < end ? index->entries[at] : NULL;
}

static void grow(struct rcache_index *index)
{
    struct rcache_entry **old = index->entries;
    index->capacity = 2 * index->capacity + 16;
    struct rcache_entry **entries = memory_zeroed(index->capacity, sizeof(void *));
    if (old != NULL) {
        memcpy((void *)entries, (void *)old, index->count * sizeof(void *));
    }
    spin_acquire(&guard);
    index->entries = entries;
    spin_release(&guard);
    free((void *)old);
}

void rcache_index_add(struct rcache_index *index, struct rcache_entry *entry)
{
    if (index->count == index->capacity) {
        grow(index);
    }
    size_t at = first_ending_after(index, entry->start);
    spin_acquire(&guard);
    memmove(&index->entries[at + 1], &index->entries[at], (index->count++ - at) * sizeof(void *));
    index->entries[at] = entry;
    watched_count++;
    spin_release(&guard);
    entry->indexed = true;
}

void rcache_index_remove(struct rcache_index *index, struct rcache_entry *entry)
{
    size_t at = first_ending_after(index, entry->start);
    spin_acquire(&guard);
    memmove(&index->entries[at], &index->entries[at + 1], (--index->count - at) * sizeof(void *));
    watched_count--;
    spin_release(&guard);
    entry->indexed = false;
}

bool rcache_is_watching(void)
{
    return atomic_load_explicit(&watched_count, memory_order_relaxed) > 0;
}

void rcache_forget(const void *base, size_t bytes)
{
    if (!rcache_is_watching()) {
        return;
    }
    uintptr_t start = (uintptr_t)base;
    uintptr_t end = start + min_size(bytes, UINTPTR_MAX - start);
    spin_acquire(&guard);
    for (struct rcache_index *index = indexes; index != NULL; index = index->next) {
        size_t at = first_ending_after(index, start);
        for (; at < index->count && index->entries[at]->start < end; at++) {
            index->entries[at]->stale = true;
            index->has_stale = true;
        }
    }
    spin_release(&guard);
}

bool rcache_sees_frees(void)
{
    void (*volatile process_free)(void *) = free;
    void *block = memory_alloc(1);
    struct rcache_entry probe = {.start = (uintptr_t)block, .end = (uintptr_t)block + 1};
    struct rcache_index index;
    rcache_index_open(&index);
    rcache_index_add(&index, &probe);
    process_free(block);
    rcache_index_close(&index);
    return probe.stale;
}
