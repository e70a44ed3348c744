/* What one rank's engine holds. Bytes are counted as they were asked for, so the figures mean the
 * same in every world, and in sim, where all ranks share a process. Nothing is counted until
 * usage_start(). None of this passes the gate, so nothing in the engine may depend on it. */
#ifndef HANGAR_BASE_USAGE_H
#define HANGAR_BASE_USAGE_H

#include <stdint.h>

enum usage_kind {
    USAGE_HEAP, /* From memory.h, other than pools. */
    USAGE_POOLS,
    USAGE_REGISTERED,
    USAGE_PINNED,      /* Those buffers, and the program's memory that is registered. */
    USAGE_QUEUE_PAIRS, /* A count. */
    USAGE_KIND_COUNT
};

/* Call it before the engine starts any thread. */
void usage_start(void);

/* For what does not come from memory.h. */
void usage_add(enum usage_kind kind, int64_t amount);

/* Counts a block from memory.h as another kind, until it is freed. */
void usage_classify(void *block, enum usage_kind kind);

/* free() calls this for every block, whoever allocated it. */
void usage_forget(const void *block);

/* -1 before usage_start(). */
int64_t usage_of(enum usage_kind kind);

#endif
