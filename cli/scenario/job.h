/* A scenario on a command line. These say what is wrong, if anything. */
#ifndef HANGAR_CLI_SCENARIO_JOB_H
#define HANGAR_CLI_SCENARIO_JOB_H

#include "cli/options/options.h"

/* A scenario where a job has its program. */
struct scenario_use {
    const char *label;
    enum command_id command;
    const char *command_name;
    struct words overrides; /* The user's own options. */
    struct words arguments; /* If `items` is not NULL, they replace the scenario's. */
};

/* Whether a job's program is a scenario. An executable of that name comes first. */
bool scenario_is_meant(const char *word);

/* Replaces `options`, which are the user's alone, by the scenario's with the user's on top. */
bool scenario_expand(struct options *options, const struct scenario_use *use);

/* Lets a scenario stand for its trace, and as --program for its program. */
bool scenario_resolve_names(struct options *options);

#endif
