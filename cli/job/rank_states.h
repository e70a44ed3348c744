/* mpirun's --report-state-on-timeout. */
#ifndef HANGAR_CLI_RANK_STATES_H
#define HANGAR_CLI_RANK_STATES_H

#include "traces/header.h"

/* Lists each rank's host and state on standard error, from the result of a job that hung. */
void rank_states_print(const struct trace_header *header, const json_t *result);

#endif
