/* mpirun's -x. */
#ifndef HANGAR_CLI_EXPORTS_H
#define HANGAR_CLI_EXPORTS_H

#include "cli/words.h"

/* Each word is NAME or NAME=VALUE, and a later one wins. The ranks inherit the launcher's
 * environment in every world, so the values are set there. */
void exports_apply(struct words exports);

/* Gives a notice for each name that has two values. */
void exports_check(struct words exports);

#endif
