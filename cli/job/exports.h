/* mpirun's -x. */
#ifndef HANGAR_CLI_JOB_EXPORTS_H
#define HANGAR_CLI_JOB_EXPORTS_H

#include "cli/options/options.h"

/* Whether one of options->exports is for all of the job's programs. Only such a one reaches the
 * loader in sim, where they share a process. */
bool exports_is_job_wide(const struct options *options, const char *word);

/* Each word is NAME or NAME=VALUE, and a later one wins. The ranks inherit the launcher's
 * environment in every world, so the values are set there. */
void exports_apply(struct words exports);

/* Gives a notice for each OMPI_MCA_ variable that has two values. */
void exports_check(struct words exports);

#endif
