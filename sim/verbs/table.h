/* Numbers for objects that packets name. A number rests long before it is given again, so that a
 * stale key or a late packet finds nothing. */
#ifndef HANGAR_SIM_VERBS_TABLE_H
#define HANGAR_SIM_VERBS_TABLE_H

#include "sim/verbs/ring.h"

/* Zeroes make an empty table. Numbers count from 0. */
struct sim_table {
    void **objects;
    size_t capacity;
    uint32_t next;
    struct sim_ring resting;
};

uint32_t sim_table_add(struct sim_table *table, void *object);
void sim_table_remove(struct sim_table *table, uint32_t number);

/* NULL if no object has the number. */
static inline void *sim_table_find(const struct sim_table *table, uint32_t number)
{
    return number < table->next ? table->objects[number] : NULL;
}

#endif
