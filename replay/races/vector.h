/* Vector clocks: for each thread, the latest of its epochs that is known to have come before. */
#ifndef HANGAR_RACES_VECTOR_H
#define HANGAR_RACES_VECTOR_H

#include <stdbool.h>
#include <stdint.h>

/* All zeroes knows of nothing. Epochs count from 1. */
struct vector {
    uint64_t *epochs;
    uint32_t count;
};

static inline uint64_t vector_at(const struct vector *vector, uint32_t slot)
{
    return slot < vector->count ? vector->epochs[slot] : 0;
}

void vector_tick(struct vector *vector, uint32_t slot);
void vector_join(struct vector *vector, const struct vector *other);
bool vector_covers(const struct vector *vector, const struct vector *other);
void vector_clear(struct vector *vector);

#endif
