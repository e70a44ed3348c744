/* What the functions that instrumented code calls have in common. */
#ifndef HANGAR_RACES_ENTRIES_H
#define HANGAR_RACES_ENTRIES_H

#include "engine/base/memory.h"
#include "replay/races/checker.h"

#define CALLER __builtin_return_address(0)

/* Begins the definition of a function that no source calls by this name. */
#define ENTRY(type, name, ...) \
    type name(__VA_ARGS__); \
    type name(__VA_ARGS__)

enum {
    MOST_CHECKED_COPY_BYTES = 1024 /* What is longer is payload, and its start stands for it. */
};

static inline void entry_access(const void *address, size_t bytes, enum access_kind kind,
                                const void *return_address)
{
    struct block *block = block_at(address);
    if (block != NULL) {
        checker_list(block, address, min_size(bytes, MOST_CHECKED_COPY_BYTES), kind,
                     return_address);
    }
}

#endif
