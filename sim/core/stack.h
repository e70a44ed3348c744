/* Stacks for fibers, with a guard below each. Only the pages that are touched cost memory. */
#ifndef HANGAR_SIM_CORE_STACK_H
#define HANGAR_SIM_CORE_STACK_H

#include <stddef.h>

#define SIM_DEFAULT_STACK_BYTES ((size_t)8 << 20)

struct sim_stack {
    char *bottom;
    size_t bytes;
};

struct sim_stack sim_stack_create(size_t bytes);
void sim_stack_destroy(struct sim_stack stack);

#endif
