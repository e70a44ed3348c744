/* Keeps a command's outputs off its inputs and off each other, before it has done any work. Each
 * function says what is wrong, if anything. */
#ifndef HANGAR_CLI_SUPPORT_OUTPUT_PATHS_H
#define HANGAR_CLI_SUPPORT_OUTPUT_PATHS_H

#include "cli/options/options.h"

/* Whether the outputs differ from each other, and from the trace, platform and programs. */
bool output_paths_are_distinct(const struct options *options);

/* Whether --json and --record leave the hostfiles, the parameter files and the appfile alone. */
bool output_paths_spare_text_files(const struct options *options);

/* Whether the file could be written now. It is left as it is. */
bool output_path_is_writable(const char *path);

#endif
