/* A first-in, first-out queue that takes memory only for what it has held at once. */
#ifndef HANGAR_SIM_VERBS_RING_H
#define HANGAR_SIM_VERBS_RING_H

#include <stddef.h>
#include <stdint.h>

/* Zeroes and an `element_bytes` make an empty ring. A push may move the elements. */
struct sim_ring {
    char *elements;
    uint32_t element_bytes;
    uint32_t capacity; /* A power of two. */
    uint32_t first, count;
};

void sim_ring_grow(struct sim_ring *ring);
void sim_ring_free(struct sim_ring *ring);

static inline void *sim_ring_at(const struct sim_ring *ring, uint32_t index)
{
    size_t slot = (ring->first + index) & (ring->capacity - 1);
    return ring->elements + slot * ring->element_bytes;
}

/* Returns the new last element, for the caller to fill. */
static inline void *sim_ring_push(struct sim_ring *ring)
{
    if (ring->count == ring->capacity) {
        sim_ring_grow(ring);
    }
    return sim_ring_at(ring, ring->count++);
}

/* The element stays readable until the next push. */
static inline void *sim_ring_pop(struct sim_ring *ring)
{
    void *element = sim_ring_at(ring, 0);
    ring->first = --ring->count > 0 ? ring->first + 1 : 0; /* A quiet ring stays in one place. */
    return element;
}

#endif
