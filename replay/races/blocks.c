#include "replay/races/blocks.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "engine/base/memory.h"

enum {
    GRANULE_BITS = 3, /* No allocator aligns to less. */
    LEVEL_BITS = 9,
    LEVELS = 5,
    MOST_RETIRED_BYTES = 1 << 20,
    RETIRED_OVERHEAD_BYTES = 512
};

/* A radix tree of addresses, whose leaves point to blocks. It only grows. */
struct node {
    _Atomic(void *) children[1 << LEVEL_BITS];
};

static _Atomic(void *) root;
static struct list spare = {&spare, &spare}, retired = {&retired, &retired};
static size_t retired_bytes;

static _Atomic(void *) *child_of(struct node *node, uintptr_t address, int level)
{
    return &node->children[(address >> (GRANULE_BITS + level * LEVEL_BITS)) % (1 << LEVEL_BITS)];
}

struct block *block_at(const void *address)
{
    void *node = root;
    for (int level = LEVELS - 1; level >= 0 && node != NULL; level--) {
        node = *child_of(node, (uintptr_t)address, level);
    }
    return node;
}

static struct node *leaf_for(uintptr_t address)
{
    _Atomic(void *) *link = &root;
    for (int level = LEVELS - 1;; level--) {
        if (*link == NULL) {
            *link = memory_zeroed(1, sizeof(struct node));
        }
        if (level == 0) {
            return *link;
        }
        link = child_of(*link, address, level);
    }
}

static void point_granules(const struct block *block, struct block *target)
{
    struct node *leaf = NULL;
    uintptr_t end = (uintptr_t)block->base + block->shadow.bytes;
    for (uintptr_t address = (uintptr_t)block->base; address < end; address += 1 << GRANULE_BITS) {
        if (leaf == NULL || child_of(leaf, address, 0) == leaf->children) {
            leaf = leaf_for(address);
        }
        atomic_store_explicit(child_of(leaf, address, 0), target, memory_order_release);
    }
}

void block_add(void *base, size_t bytes)
{
    struct list *node = list_pop_front(&spare);
    struct block *block =
        node != NULL ? container_of(node, struct block, node) : memory_zeroed(1, sizeof(*block));
    block->base = base;
    block->shadow.bytes = bytes;
    point_granules(block, block);
}

void block_remove(struct block *block)
{
    point_granules(block, NULL);
    block->generation++;
    shadow_clear(&block->shadow);
    size_t cursor = 0;
    for (struct vector *clock = NULL; (clock = map_next(&block->atomics, &cursor)) != NULL;) {
        vector_clear(clock);
        free(clock);
    }
    map_clear(&block->atomics);
    list_push_back(&spare, &block->node);
}

void block_retire(struct block *block)
{
    list_push_back(&retired, &block->node);
    retired_bytes += block->shadow.bytes + RETIRED_OVERHEAD_BYTES;
    while (retired_bytes > MOST_RETIRED_BYTES) {
        struct block *oldest = container_of(list_pop_front(&retired), struct block, node);
        retired_bytes -= oldest->shadow.bytes + RETIRED_OVERHEAD_BYTES;
        block_remove(oldest);
        free(oldest->base);
    }
}
