/* The faults and defects of a job: from the options and the trace to the board, and back into the
 * result. */
#ifndef HANGAR_CLI_JOB_FAULTS_H
#define HANGAR_CLI_JOB_FAULTS_H

#include "cli/launch/launch.h"
#include "cli/options/options.h"

/* Adds those of the options to the header's, and reads them all into the plan. Says what is wrong,
 * if anything. */
bool faults_plan(struct plan *plan, const struct options *options);

/* Adds `faults` to the result: where each one struck. */
void faults_describe(const struct board *board, json_t *result);

/* A fault that never struck would leave a user thinking that the job survived it. */
void faults_notice_unused(const struct plan *plan, const json_t *result);

/* For `hangar info`: these print the list too. */
json_t *faults_list(void);
json_t *defects_list(void);

#endif
