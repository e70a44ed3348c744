#include "engine/base/pool.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/base/meter.h"
#include "engine/base/pool_audit.h"
#include "engine/base/usage.h"

enum {
    FIRST_SAMPLE = 4
};

struct pool_chunk {
    struct pool_chunk *next;
    size_t count, untouched;
    alignas(max_align_t) char items[]; /* Each after its tag. */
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
        .next_sample = FIRST_SAMPLE,
    };
}

void pool_fini(struct pool *pool)
{
    if (pool->out > 0) {
        pool_audit_leftovers(pool);
    }
    teardown_mark(&pool->teardown, __builtin_return_address(0));
    while (pool->chunks != NULL) {
        struct pool_chunk *chunk = pool->chunks;
        pool->chunks = chunk->next;
        free(chunk);
    }
    pool->returned = NULL;
}

static size_t slot_bytes(const struct pool *pool)
{
    return sizeof(struct pool_tag) + pool->item_bytes;
}

static void grow(struct pool *pool)
{
    bool first = pool->chunks == NULL && pool->limits.initial > 0;
    size_t count = (size_t)(first ? pool->limits.initial : pool->limits.increment);
    struct pool_chunk *chunk = memory_alloc(sizeof(*chunk) + count * slot_bytes(pool));
    usage_classify(chunk, USAGE_POOLS);
    chunk->next = pool->chunks;
    chunk->count = chunk->untouched = count;
    pool->chunks = chunk;
}

static struct pool_tag *tag_at(const struct pool *pool, const struct pool_chunk *chunk,
                               size_t index)
{
    return (struct pool_tag *)(chunk->items + index * slot_bytes(pool));
}

static void *next_free(struct pool *pool)
{
    void *item = pool->returned;
    if (item != NULL) {
        pool->returned = *(void **)item;
        return item;
    }
    if (pool->chunks == NULL || pool->chunks->untouched == 0) {
        grow(pool);
    }
    struct pool_tag *tag = tag_at(pool, pool->chunks, pool->chunks->untouched - 1);
    *tag = (struct pool_tag){.pool = pool};
    list_init(&tag->owner_node);
    list_init(&tag->dependants);
    pool->chunks->untouched--;
    return tag + 1;
}

void *pool_take(struct pool *pool, const void *called_from)
{
    if (pool->teardown.done) {
        teardown_report_use(&pool->teardown, pool->name, __builtin_return_address(0));
    }
    void *item = next_free(pool);
    pool_tag_of(item)->origin = (struct pool_origin){__builtin_return_address(0), called_from};
    if (++pool->out >= pool->next_sample) {
        pool_audit_growth(pool);
    }
    METERED(meter_pool_changed(pool));
    return item;
}

void pool_put(struct pool *pool, void *item)
{
    if (pool->teardown.done) {
        teardown_report_use(&pool->teardown, pool->name, __builtin_return_address(0));
        return;
    }
    struct pool_tag *tag = pool_tag_of(item);
    assert(tag->origin.taken_at != NULL);
    if (!list_empty(&tag->dependants)) {
        pool_audit_orphans(tag);
    }
    list_remove(&tag->owner_node);
    tag->origin.taken_at = NULL;
    tag->leaked = false;
    pool->out--;
    METERED(meter_pool_changed(pool));
    *(void **)item = pool->returned;
    pool->returned = item;
}

void pool_assign(void *item, void *owner)
{
    list_push_back(&pool_tag_of(owner)->dependants, &pool_tag_of(item)->owner_node);
}

void *pool_next_out(const struct pool *pool, struct pool_cursor *cursor)
{
    const struct pool_chunk *chunk = cursor->chunk != NULL ? cursor->chunk : pool->chunks;
    for (; chunk != NULL; chunk = chunk->next, cursor->index = 0) {
        cursor->chunk = chunk;
        while (chunk->untouched + cursor->index < chunk->count) {
            struct pool_tag *tag = tag_at(pool, chunk, chunk->count - ++cursor->index);
            if (tag->origin.taken_at != NULL) {
                return tag + 1;
            }
        }
    }
    return NULL;
}
