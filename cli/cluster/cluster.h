/* `hangar run` as one of the processes that a PMIx launcher has started, one for each rank.
 *
 * They find each other through PMIx, and then have no more need of it. Rank 0's becomes the head,
 * which runs the command as ever and alone reports. The first on each other node becomes its relay.
 * Those two kinds start their nodes' ranks; the rest only hold their places until the job ends. */
#ifndef HANGAR_CLI_CLUSTER_CLUSTER_H
#define HANGAR_CLI_CLUSTER_CLUSTER_H

#include "cli/options/options.h"

/* Returns whether this process is to go on with the command: it is the head, or in no such job.
 * Otherwise it has played its part, and is to exit with `status`. */
bool cluster_join(const struct options *options, int *status);

bool cluster_is_joined(void);

/* In the head, in place of an ordinary run. Returns the status to exit with. */
int cluster_run(const struct options *options, json_t **result);

#endif
