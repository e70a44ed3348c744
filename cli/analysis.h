/* The commands that are written in Python, in analysis/. */
#ifndef HANGAR_CLI_ANALYSIS_H
#define HANGAR_CLI_ANALYSIS_H

#include "cli/support/words.h"

/* Becomes the `main` of that module of hangar_analysis. Returns only if it cannot, with the status
 * to exit with. */
int analysis_become(const char *module, struct words words);

/* If such a module has started this process, has it end when the module does, even by SIGKILL. */
void analysis_follow_parent(void);

#endif
