#include "engine/base/map.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/base/memory.h"

static uint32_t home_of(const struct map *map, uint64_t key)
{
    return (uint32_t)(hash_mix(0, key) >> 32) & (map->capacity - 1);
}

/* The slot that holds `key`, or the empty one where it belongs. */
static struct map_slot *probe(const struct map *map, uint64_t key)
{
    uint32_t index = home_of(map, key);
    while (map->slots[index].value != NULL && map->slots[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->slots[index];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity == 0 ? 4 : old.capacity * 2;
    map->slots = memory_zeroed(map->capacity, sizeof(*map->slots));
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].value != NULL) {
            *probe(map, old.slots[i].key) = old.slots[i];
        }
    }
    free(old.slots);
}

void map_clear(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count == 0 ? NULL : probe(map, key)->value;
}

void map_put(struct map *map, uint64_t key, void *value)
{
    assert(value != NULL);
    if (map->count >= map->capacity - map->capacity / 4) {
        grow(map);
    }
    struct map_slot *slot = probe(map, key);
    map->count += slot->value == NULL;
    *slot = (struct map_slot){key, value};
}

void *map_remove(struct map *map, uint64_t key)
{
    void *value = map_get(map, key);
    if (value == NULL) {
        return NULL;
    }
    /* Close the hole with each later entry that a probe would otherwise stop short of. */
    uint32_t mask = map->capacity - 1;
    uint32_t hole = (uint32_t)(probe(map, key) - map->slots);
    for (uint32_t next = (hole + 1) & mask; map->slots[next].value != NULL;
         next = (next + 1) & mask) {
        uint32_t home = home_of(map, map->slots[next].key);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->slots[(*cursor)++].value;
        if (value != NULL) {
            return value;
        }
    }
    return NULL;
}
