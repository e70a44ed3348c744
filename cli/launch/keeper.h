/* A process between the launcher and the job, which makes sure that nothing outlives the launcher:
 * when its socket closes, for whatever reason, it kills every process descended from it. It has
 * its own session, so a terminal's Ctrl-C reaches the launcher alone. */
#ifndef HANGAR_CLI_LAUNCH_KEEPER_H
#define HANGAR_CLI_LAUNCH_KEEPER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "engine/base/status.h"

struct keeper {
    int fd; /* Readable while keeper_reap() has something to give. */
    pid_t pid;
    uint32_t child_count;
    bool *reaped;
};

/* Forks `child_count` children. Each calls `become`, which must not return. */
enum hangar_status keeper_start(struct keeper *keeper, uint32_t child_count,
                                void (*become)(void *context, uint32_t child), void *context,
                                struct hangar_error *error);

/* Takes one ended child. If the keeper itself is killed, so are they all. */
bool keeper_reap(struct keeper *keeper, uint32_t *child, int *wait_status);

void keeper_kill(const struct keeper *keeper, uint32_t child, int signal);

/* Returns when no process of the job is left. */
void keeper_stop(struct keeper *keeper);

#endif
