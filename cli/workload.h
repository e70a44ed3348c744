/* A trace's calls, moved to another machine. */
#ifndef HANGAR_CLI_WORKLOAD_H
#define HANGAR_CLI_WORKLOAD_H

#include "cli/options/options.h"
#include "traces/reader.h"

struct workload {
    struct trace trace; /* Borrows from the original, and is never closed. */
    struct trace_header placed;
    json_t *no_parameters;
};

/* The trace as it was recorded. */
void workload_init(struct workload *workload, const struct trace *trace);
void workload_free(struct workload *workload);

/* Gives it the hosts that a job of its size would get. Returns false after a refusal. */
bool workload_place(struct workload *workload, const struct options *options);

/* The recorded parameters chose and tuned the transports of the recorded machine, so another
 * platform starts from its own. */
void workload_forget_parameters(struct workload *workload);

#endif
