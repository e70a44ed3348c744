/* A free list of equal items, with a ceiling. Its owner's lock guards it. */
#ifndef HANGAR_BASE_POOL_H
#define HANGAR_BASE_POOL_H

#include "engine/base/params.h"
#include "engine/base/teardown.h"

struct board_pool;
struct pool_chunk;

struct pool {
    const char *name;
    const char *parameter; /* The one that sets limits.max. */
    size_t item_bytes;
    struct pool_limits limits;
    size_t out;
    void *returned;            /* Each free item starts with a pointer to the next. */
    struct pool_chunk *chunks; /* The first may have items that were never touched. */
    size_t next_sample;        /* Its growth is published when so many are out. */
    struct board_pool *record; /* NULL until then. */
    struct teardown teardown;
};

/* Where an item was taken: two return addresses, which cost no unwinding. */
struct pool_origin {
    const void *taken_at, *called_from;
};

/* All zeroes is the start. */
struct pool_cursor {
    const struct pool_chunk *chunk;
    size_t index;
};

void pool_init(struct pool *pool, const char *name, const char *parameter, size_t item_bytes,
               const struct pool_limits *limits);

/* Frees every item, returned or not. Until then an item stays readable even after pool_put().
 * One that is still out has leaked, unless the rank leaves work unfinished. */
void pool_fini(struct pool *pool);

/* Whether `count` items are as many as the ceiling allows. */
static inline bool pool_is_ceiling(const struct pool *pool, size_t count)
{
    return pool->limits.max > 0 && count >= (size_t)pool->limits.max;
}

__attribute__((returns_nonnull)) void *pool_take(struct pool *pool, const void *called_from);

/* For a caller that can neither wait nor queue its work. */
__attribute__((always_inline)) static inline void *pool_get_past_ceiling(struct pool *pool)
{
    void *item = pool_take(pool, __builtin_return_address(0));
    __asm__ volatile(""); /* A tail call would hide the site. */
    return item;
}

/* NULL at the ceiling. The item's contents are undefined. */
__attribute__((always_inline)) static inline void *pool_get(struct pool *pool)
{
    return pool_is_ceiling(pool, pool->out) ? NULL : pool_get_past_ceiling(pool);
}

void pool_put(struct pool *pool, void *item);

/* Says that `item` serves `owner`, an item of any pool under the same lock, and must go back first.
 * If it does not, that is reported as a leak at once. */
void pool_assign(void *item, void *owner);

/* Gives each item that is out, then NULL. */
void *pool_next_out(const struct pool *pool, struct pool_cursor *cursor);

#endif
