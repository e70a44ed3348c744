/* Decides how many ranks a job has and which host each is on. */
#ifndef HANGAR_CLI_JOB_PLACEMENT_H
#define HANGAR_CLI_JOB_PLACEMENT_H

#include "cli/options/options.h"

/* Fills in the header's ranks, hosts and programs from the job's command line. The functions that
 * can fail say what is wrong, if anything. */
bool placement_decide(struct trace_header *header, const struct options *options);

/* Lists each host's ranks on standard error. */
void placement_print(const struct trace_header *header);

/* Moves a recorded job onto --platform, if there is one and it lacks the recorded hosts. */
bool placement_adapt(struct trace_header *header, const struct options *options);

#endif
