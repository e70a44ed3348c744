/* What simulated processes of one host share and can do to each other, beyond the calls of libc. */
#ifndef HANGAR_SIM_IPC_IPC_H
#define HANGAR_SIM_IPC_IPC_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

/* A non-blocking descriptor that is readable from a ring until the next read. */
int sim_doorbell_open(uint64_t *name);

/* Does nothing once the descriptor has been closed. */
void sim_doorbell_ring(uint64_t name);

/* Lets the time pass that a copy between two processors' caches takes. */
void sim_spend_on_copy(size_t bytes);

/* dlopen(), as no process: its constructors take no virtual time and belong to none of them. */
void *sim_load_common_library(const char *name, const char **error);

#pragma GCC visibility pop

#endif
