/* Finds a user's program and checks, without running it, that it can work here. Each function that
 * returns false for a fault has said why. */
#ifndef HANGAR_CLI_JOB_PROGRAM_H
#define HANGAR_CLI_JOB_PROGRAM_H

#include "cli/launch/world.h"
#include "cli/support/layout.h"

/* As mpirun does: a name without a slash is looked for on PATH, then in the current folder. */
bool program_find(const char *name, struct path *path);

bool program_check(const char *path, const struct world *world);

bool program_is_same(const char *path, const char *other);

#endif
