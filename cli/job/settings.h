/* Decides the value of each MCA parameter, and knows where it came from. */
#ifndef HANGAR_CLI_JOB_SETTINGS_H
#define HANGAR_CLI_JOB_SETTINGS_H

#include "cli/job/assignments.h"
#include "cli/job/platform.h"

struct settings {
    struct params params;
    struct params stated; /* The same, before params_resolve(). */
    struct assignments sources;
};

/* `recorded`, unless NULL, has a trace's values. Only the command line overrides those, except for
 * the parameters that describe the machine. Says what is wrong, if anything. Free the settings
 * either way. */
bool settings_resolve(struct settings *settings, const struct options *options,
                      const struct platform *platform, json_t *recorded);
void settings_free(struct settings *settings);

/* Such as "--mca", "FILE:LINE" or "default". */
const char *settings_source(const struct settings *settings, const struct param *param);

/* Lists on standard error the parameters that mpi_show_mca_params asks for. */
void settings_show(const struct settings *settings);

/* The values that a trace keeps. */
json_t *settings_to_json(const struct params *params);

#endif
