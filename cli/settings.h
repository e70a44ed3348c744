/* Gathers MCA parameters from their sources. */
#ifndef HANGAR_CLI_SETTINGS_H
#define HANGAR_CLI_SETTINGS_H

#include "cli/options.h"

/* Highest first: --mca, `recorded` (which may be NULL), OMPI_MCA_* variables, defaults. Says what
 * is wrong, if anything. */
bool settings_resolve(struct params *params, const struct options *options, json_t *recorded);

/* The values that a trace keeps. */
json_t *settings_to_json(const struct params *params);

#endif
