/* What a pool knows of each item, by which leaks are found and named. For pool.c and notes.c. */
#ifndef HANGAR_BASE_POOL_AUDIT_H
#define HANGAR_BASE_POOL_AUDIT_H

#include <stdalign.h>

#include "engine/base/list.h"
#include "engine/base/pool.h"

/* Lies just before its item. */
struct pool_tag {
    alignas(max_align_t) struct pool_origin origin; /* `taken_at` is NULL while it is free. */
    struct pool *pool;
    struct list owner_node, dependants;
    bool leaked; /* And reported. */
};

static inline struct pool_tag *pool_tag_of(void *item)
{
    return (struct pool_tag *)item - 1;
}

/* The pool has more items out than at its last sample. */
void pool_audit_growth(struct pool *pool);

/* The owner is going back to its pool before its dependants. */
void pool_audit_orphans(struct pool_tag *owner);

/* The pool is closing with items out. */
void pool_audit_leftovers(struct pool *pool);

/* Where most of the items that are out were taken. Returns how many. Takes no lock. */
size_t pool_audit_commonest(const struct pool *pool, struct pool_origin *origin);

#endif
