/* What is remembered of the accesses to one block of memory. The checker's guard is held. */
#ifndef HANGAR_RACES_SHADOW_H
#define HANGAR_RACES_SHADOW_H

#include <stddef.h>

#include "replay/races/frames.h"
#include "replay/races/vector.h"

enum access_kind {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_FREE
};

struct access {
    enum access_kind kind;
    uint32_t slot;       /* Its thread's, in vector clocks. */
    uint32_t call, site; /* As in that thread's board_thread. */
    uint64_t epoch;
    struct frame frame;
};

/* With only `bytes` set, nothing has been accessed. */
struct shadow {
    size_t bytes;
    struct mark **words;
    struct access *freed;
};

/* Adds an access that was made with the clock `now`; all that came before it must have been added.
 * Returns one that conflicts with it and did not come before, or NULL. */
const struct access *shadow_add(struct shadow *shadow, size_t offset, size_t bytes,
                                const struct access *access, const struct vector *now);

void shadow_clear(struct shadow *shadow);

#endif
