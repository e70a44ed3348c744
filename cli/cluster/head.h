/* Rank 0's process, which supervises the whole job: its own node's ranks directly, and the others
 * through their relays. */
#ifndef HANGAR_CLI_CLUSTER_HEAD_H
#define HANGAR_CLI_CLUSTER_HEAD_H

#include <netinet/in.h>

#include "cli/launch/world.h"

struct head_contacts {
    int *fds;          /* To the relay of each host but the first. head_run() closes them. */
    in_addr_t address; /* Where the runtime is to listen for the ranks. */
    pid_t launcher;    /* The process that started this one. */
};

/* As a world's `run`. */
void head_run(const struct launch *launch, const struct head_contacts *contacts);

#endif
