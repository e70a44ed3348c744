/* The memory that is checked: the library's globals, and what instrumented code has allocated. The
 * table is a global, so each simulated rank has its own although they share a heap. Only
 * block_at() may be called without the checker's guard. */
#ifndef HANGAR_RACES_BLOCKS_H
#define HANGAR_RACES_BLOCKS_H

#include "engine/base/list.h"
#include "engine/base/map.h"
#include "replay/races/shadow.h"

/* Never freed, but used again for other memory under the next generation. */
struct block {
    char *base;
    uint32_t generation;
    struct shadow shadow;
    struct map atomics; /* The vector clock of each, by offset. */
    struct list node;
};

/* NULL for memory that is not checked. */
struct block *block_at(const void *address);

void block_add(void *base, size_t bytes);

/* Forgets the block and its accesses. The caller frees the memory. */
void block_remove(struct block *block);

/* Frees the memory after a while, so that a late access still meets the record of its free. */
void block_retire(struct block *block);

#endif
