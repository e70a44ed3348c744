/* The steps that `run` and `replay` share. Those that return false have said why. */
#ifndef HANGAR_CLI_JOB_PLANNING_H
#define HANGAR_CLI_JOB_PLANNING_H

#include "cli/launch/launch.h"
#include "cli/options/options.h"

/* Fills in the plan from the options and from `header`, which has its ranks, hosts and programs.
 * The header then describes this run. Its parameters, if it has any, are a recording's: they take
 * the place of the defaults and the environment. Free the plan either way. */
bool plan_prepare(struct plan *plan, struct trace_header *header, const struct options *options);
void plan_free(struct plan *plan);

/* Likewise for the job of a command line, whose ranks it places in a zeroed `header`. */
bool plan_prepare_job(struct plan *plan, struct trace_header *header,
                      const struct options *options);

/* Likewise for a replay of `trace`. It fills in `header`, which the caller frees either way. */
bool plan_prepare_replay(struct plan *plan, struct trace_header *header, const struct trace *trace,
                         const struct options *options);

/* Runs the job, reports it and finishes the trace. `judge`, unless NULL, may amend the result
 * first. Returns the status to exit with. */
int plan_execute(const struct plan *plan, const struct options *options,
                 void (*judge)(const struct plan *plan, const struct launch_outcome *outcome),
                 json_t **result);

#endif
