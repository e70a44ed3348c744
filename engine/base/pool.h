/* A free list of equal items, with a ceiling. Its owner's lock guards it. */
#ifndef HANGAR_BASE_POOL_H
#define HANGAR_BASE_POOL_H

#include "engine/base/params.h"

struct pool_chunk;

struct pool {
    const char *name;
    const char *parameter; /* The one that sets limits.max. */
    size_t item_bytes;
    struct pool_limits limits;
    size_t out;
    void *returned;            /* Each free item starts with a pointer to the next. */
    struct pool_chunk *chunks; /* The first may have items that were never touched. */
};

void pool_init(struct pool *pool, const char *name, const char *parameter, size_t item_bytes,
               const struct pool_limits *limits);

/* Frees every item, returned or not. Until then an item stays readable even after pool_put(). */
void pool_fini(struct pool *pool);

/* Whether `count` items are as many as the ceiling allows. */
static inline bool pool_is_ceiling(const struct pool *pool, size_t count)
{
    return pool->limits.max > 0 && count >= (size_t)pool->limits.max;
}

/* NULL at the ceiling. The item's contents are undefined. */
void *pool_get(struct pool *pool);

/* For a caller that can neither wait nor queue its work. */
__attribute__((returns_nonnull)) void *pool_get_past_ceiling(struct pool *pool);

void pool_put(struct pool *pool, void *item);

#endif
