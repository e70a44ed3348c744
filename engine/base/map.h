/* A hash table from integers to non-NULL pointers. All zeroes is an empty map. */
#ifndef HANGAR_BASE_MAP_H
#define HANGAR_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key;
    void *value;
};

struct map {
    struct map_slot *slots;
    uint32_t capacity, count;
};

/* Frees the table, not the values, and leaves the map empty. */
void map_clear(struct map *map);

void *map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* Gives each value, then NULL; start with *cursor at 0. The order follows from the keys and from
 * how they were added, so it is repeatable only if they are. */
void *map_next(const struct map *map, size_t *cursor);

/* Folds `value` into a running hash. Digests are built from it, so it never changes. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u + 1;
    return hash ^ (hash >> 29);
}

#endif
