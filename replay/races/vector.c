#include "replay/races/vector.h"

#include <stdlib.h>

#include "engine/base/memory.h"

static void widen(struct vector *vector, uint32_t count)
{
    if (vector->count < count) {
        vector->epochs = memory_resize(vector->epochs, count, sizeof(uint64_t));
    }
    while (vector->count < count) {
        vector->epochs[vector->count++] = 0;
    }
}

void vector_tick(struct vector *vector, uint32_t slot)
{
    widen(vector, slot + 1);
    vector->epochs[slot]++;
}

void vector_join(struct vector *vector, const struct vector *other)
{
    widen(vector, other->count);
    for (uint32_t slot = 0; slot < other->count; slot++) {
        if (vector->epochs[slot] < other->epochs[slot]) {
            vector->epochs[slot] = other->epochs[slot];
        }
    }
}

bool vector_covers(const struct vector *vector, const struct vector *other)
{
    uint32_t slot = 0;
    while (slot < other->count && other->epochs[slot] <= vector_at(vector, slot)) {
        slot++;
    }
    return slot == other->count;
}

void vector_clear(struct vector *vector)
{
    free(vector->epochs);
    *vector = (struct vector){0};
}
