/* The part of the world interface that concerns the processes of one node. */
#ifndef HANGAR_BASE_NODE_H
#define HANGAR_BASE_NODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A descriptor that the node's other processes can make readable. Reading silences it. */
struct doorbell {
    uint64_t name;
    int fd; /* Start another process's doorbell with -1. close() it if it has become valid. */
};

/* These two return false with errno set. Ringing for a process that has ended does nothing. */
bool world_doorbell_open(struct doorbell *own);
bool world_doorbell_ring(struct doorbell *other);

/* Accounts for a copy to or from shared memory. Other threads may run meanwhile. */
void world_charge_copy(size_t bytes);

/* dlopen(), for a library that stays loaded. In a simulation all processes share its globals. */
void *world_load_library(const char *name, const char **error);

#endif
