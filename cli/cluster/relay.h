/* The leader of a node other than rank 0's. It starts the node's ranks on a board of its own, and
 * does as the head says. It decides nothing, except to end them if the head is lost. */
#ifndef HANGAR_CLI_CLUSTER_RELAY_H
#define HANGAR_CLI_CLUSTER_RELAY_H

#include <netinet/in.h>
#include <sys/types.h>

/* Takes the connection to the head, which is at `head_address`. `launcher` is the process that
 * started this one. Returns the status to exit with: 0 unless the head cannot speak for the job. */
int relay_run(int fd, in_addr_t head_address, pid_t launcher);

#endif
