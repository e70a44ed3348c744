#include "engine/base/pool.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>

#include "engine/base/memory.h"

struct pool_chunk {
    struct pool_chunk *next;
    size_t untouched;
    alignas(max_align_t) char items[];
};

void pool_init(struct pool *pool, const char *name, const char *parameter, size_t item_bytes,
               const struct pool_limits *limits)
{
    size_t alignment = alignof(max_align_t);
    *pool = (struct pool){
        .name = name,
        .parameter = parameter,
        .item_bytes = (item_bytes + alignment - 1) / alignment * alignment,
        .limits = *limits,
    };
}

void pool_fini(struct pool *pool)
{
    while (pool->chunks != NULL) {
        struct pool_chunk *chunk = pool->chunks;
        pool->chunks = chunk->next;
        free(chunk);
    }
    pool->returned = NULL;
}

static void grow(struct pool *pool)
{
    bool first = pool->chunks == NULL && pool->limits.initial > 0;
    size_t count = (size_t)(first ? pool->limits.initial : pool->limits.increment);
    struct pool_chunk *chunk = memory_alloc(sizeof(*chunk) + count * pool->item_bytes);
    chunk->next = pool->chunks;
    chunk->untouched = count;
    pool->chunks = chunk;
}

void *pool_get_past_ceiling(struct pool *pool)
{
    pool->out++;
    void *item = pool->returned;
    if (item != NULL) {
        pool->returned = *(void **)item;
        return item;
    }
    if (pool->chunks == NULL || pool->chunks->untouched == 0) {
        grow(pool);
    }
    return pool->chunks->items + --pool->chunks->untouched * pool->item_bytes;
}

void *pool_get(struct pool *pool)
{
    return pool_is_ceiling(pool, pool->out) ? NULL : pool_get_past_ceiling(pool);
}

void pool_put(struct pool *pool, void *item)
{
    assert(pool->out > 0);
    pool->out--;
    *(void **)item = pool->returned;
    pool->returned = item;
}
