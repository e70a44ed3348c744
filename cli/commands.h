/* The commands of `hangar`. */
#ifndef HANGAR_CLI_COMMANDS_H
#define HANGAR_CLI_COMMANDS_H

#include "cli/options/options.h"

/* Runs the command called `name`, which may be NULL, and returns the status to exit with. */
int commands_dispatch(const char *name, struct words words);

/* Each returns the status to exit with. If it has a result for --json, it gives that too. */
int command_run(const struct options *options, json_t **result);
int command_replay(const struct options *options, json_t **result);
int command_explore(const struct options *options, json_t **result);
int command_capture(const struct options *options, json_t **result);
int command_explain(const struct options *options, json_t **result);
int command_shrink(const struct options *options, json_t **result);
int command_predict(const struct options *options, json_t **result);
int command_export(const struct options *options, json_t **result);
int command_info(const struct options *options, json_t **result);
int command_check(const struct options *options, json_t **result);
int command_scenario(const struct options *options, json_t **result);

#endif
