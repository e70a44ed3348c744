/* Keeps a command from writing over the text files that its flags name. */
#ifndef HANGAR_CLI_INPUTS_H
#define HANGAR_CLI_INPUTS_H

#include "cli/options.h"

/* Whether --json and --record leave the hostfiles, the parameter files and the appfile alone. Says
 * what is wrong, if anything. */
bool inputs_are_spared(const struct options *options);

#endif
