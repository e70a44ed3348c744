/* Allocation for bookkeeping that nothing can go on without: these abort when memory runs out.
 * What may run short in ordinary use comes from a pool. */
#ifndef HANGAR_BASE_MEMORY_H
#define HANGAR_BASE_MEMORY_H

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((returns_nonnull)) void *memory_alloc(size_t bytes);
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t item_bytes);
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t count, size_t item_bytes);
__attribute__((returns_nonnull)) void *memory_copy(const void *source, size_t bytes);
__attribute__((returns_nonnull)) char *memory_copy_text(const char *text);

/* From now on `observer` hears of each block that these give out, and with 0 bytes of one that is
 * about to be resized. Call it while there is one thread. */
void memory_observe(void (*observer)(void *block, size_t bytes));

/* From now on the process exits with `status` when memory runs out, and does not abort. */
void memory_exit_when_out(int status);

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

#endif
