/* Reads a file of MCA parameters. A line is `name = value`, or flags as on a command line:
 * `--mca name value` and `-x NAME[=VALUE]`. */
#ifndef HANGAR_CLI_JOB_PARAMETER_FILE_H
#define HANGAR_CLI_JOB_PARAMETER_FILE_H

#include "cli/job/assignments.h"

/* Says what is wrong, if anything. */
bool parameter_file_read(struct assignments *all, enum layer layer, const char *path);

#endif
