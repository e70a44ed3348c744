/* `hangar check` and `hangar scenario`. */
#ifndef HANGAR_CLI_CHECK_H
#define HANGAR_CLI_CHECK_H

#include "cli/options.h"

/* As the functions of commands.h. */
int command_check(const struct options *options, json_t **result);
int command_scenario(const struct options *options, json_t **result);

#endif
