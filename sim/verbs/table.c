#include "sim/verbs/table.h"

#include "sim/core/base.h"

#define MAX_RESTING 4096

uint32_t sim_table_add(struct sim_table *table, void *object)
{
    uint32_t number = table->resting.count > MAX_RESTING
                          ? *(uint32_t *)sim_ring_pop(&table->resting)
                          : table->next++;
    table->objects = sim_grow(table->objects, &table->capacity, number, sizeof(void *));
    table->objects[number] = object;
    return number;
}

void sim_table_remove(struct sim_table *table, uint32_t number)
{
    table->objects[number] = NULL;
    table->resting.element_bytes = sizeof number;
    *(uint32_t *)sim_ring_push(&table->resting) = number;
}
