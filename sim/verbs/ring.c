#include "sim/verbs/ring.h"

#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"

void sim_ring_grow(struct sim_ring *ring)
{
    uint32_t capacity = sim_max(2 * (uint64_t)ring->capacity, 1);
    size_t element_bytes = ring->element_bytes;
    char *elements = sim_realloc(NULL, capacity * element_bytes);
    for (uint32_t i = 0; i < ring->count; i++) {
        memcpy(elements + i * element_bytes, sim_ring_at(ring, i), element_bytes);
    }
    free(ring->elements);
    ring->elements = elements;
    ring->capacity = capacity;
    ring->first = 0;
}

void sim_ring_free(struct sim_ring *ring)
{
    free(ring->elements);
    *ring = (struct sim_ring){.element_bytes = ring->element_bytes};
}
