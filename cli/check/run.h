/* Each run of a trial is a `hangar` command of its own, so that anybody can repeat it. */
#ifndef HANGAR_CLI_CHECK_RUN_H
#define HANGAR_CLI_CHECK_RUN_H

#include "cli/check/trial.h"

/* Runs every open trial. Returns the signal that cut this short, or 0. */
int check_run(struct check *check);

/* In the scratch folder: the latest run's "trace", "json" or "txt". */
struct path trial_file(const struct check *check, const struct trial *trial, const char *suffix);

#endif
