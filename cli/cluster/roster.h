/* What the processes that a PMIx launcher started tell each other about themselves. Each puts a
 * card, for rank 0 to describe the job by, and a seat: the environment, folder and cores that its
 * rank is to have, for its node's leader to start it with. Those that return false have said why.
 */
#ifndef HANGAR_CLI_CLUSTER_ROSTER_H
#define HANGAR_CLI_CLUSTER_ROSTER_H

#include <sys/types.h>

#include "cli/cluster/exchange.h"
#include "cli/support/words.h"
#include "traces/header.h"

bool roster_put(const struct exchange_place *place, struct words command);

/* The rest are for after the fence. */

bool roster_find_process(uint32_t rank, pid_t *process);

/* Fills in the ranks, hosts and programs of a zeroed header. Hosts are in the order of their
 * leaders. */
bool roster_describe_job(const struct exchange_place *place, struct trace_header *header);

/* In a leader: fetches and keeps the seats of its node. */
bool roster_fetch_seats(const struct exchange_place *place);

/* In a child of the leader that is about to become `rank`. */
void roster_take_seat(uint32_t rank);

#endif
