/* Functions that must tell the checker something when instrumented code calls them. The build
 * gives their names the prefix `checked_` in those sources. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/inbox.h"
#include "engine/base/races.h"
#include "engine/rcache/index.h"
#include "replay/races/entries.h"

enum {
    MOST_CHECKED_BLOCK_BYTES = 256 * 1024 /* What is larger holds payload. */
};

/* What a wire half posts orders nothing: which thread polls is the gate's business. */
ENTRY(void, checked_inbox_post, struct inbox *inbox, struct inbox_event *event)
{
    races_note(RACE_GIVE, event);
    inbox_post(inbox, event);
}

/* ---- Copies, which the compiler leaves to the runtime. clang names them itself. ---- */

ENTRY(void *, checked_memmove, void *target, const void *source, size_t bytes)
{
    entry_access(source, bytes, ACCESS_READ, CALLER);
    entry_access(target, bytes, ACCESS_WRITE, CALLER);
    return memmove(target, source, bytes);
}

ENTRY(void *, checked_memset, void *target, int value, size_t bytes)
{
    entry_access(target, bytes, ACCESS_WRITE, CALLER);
    return memset(target, value, bytes);
}

void *checked_memcpy(void *, const void *, size_t) __attribute__((alias("checked_memmove")));
void *__tsan_memcpy(void *, const void *, size_t) __attribute__((alias("checked_memmove")));
void *__tsan_memmove(void *, const void *, size_t) __attribute__((alias("checked_memmove")));
void *__tsan_memset(void *, int, size_t) __attribute__((alias("checked_memset")));

/* ---- Allocation. ---- */

static void *check(void *memory, size_t bytes)
{
    if (bytes > 0 && bytes <= MOST_CHECKED_BLOCK_BYTES && checker_enter() != NULL) {
        block_add(memory, bytes);
        checker_unlock();
    }
    return memory;
}

static void free_from(void *memory, const void *return_address)
{
    struct block *block = block_at(memory);
    if (block != NULL) {
        rcache_forget(memory, block->shadow.bytes); /* Now, and not when it is really freed. */
    }
    if (block == NULL || !checker_list(block, memory, 0, ACCESS_FREE, return_address)) {
        free(memory);
    }
}

ENTRY(void *, checked_memory_alloc, size_t bytes)
{
    return check(memory_alloc(bytes), bytes);
}

ENTRY(void *, checked_memory_zeroed, size_t count, size_t item_bytes)
{
    return check(memory_zeroed(count, item_bytes), count * item_bytes);
}

ENTRY(void *, checked_memory_copy, const void *source, size_t bytes)
{
    entry_access(source, bytes, ACCESS_READ, CALLER);
    return check(memory_copy(source, bytes), bytes);
}

/* It always moves, so that the accesses do not depend on the state of the heap. */
ENTRY(void *, checked_memory_resize, void *old, size_t count, size_t item_bytes)
{
    void *memory = check(memory_resize(NULL, count, item_bytes), count * item_bytes);
    if (old != NULL) {
        memcpy(memory, old, min_size(malloc_usable_size(old), count * item_bytes));
        free_from(old, CALLER);
    }
    return memory;
}

ENTRY(void, checked_free, void *memory)
{
    free_from(memory, CALLER);
}
