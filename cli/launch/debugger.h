/* gdb on a simulated job, as the launcher sees it. sim_driver_debug.c is the other end, and
 * gdb_commands.py runs in gdb. */
#ifndef HANGAR_CLI_LAUNCH_DEBUGGER_H
#define HANGAR_CLI_LAUNCH_DEBUGGER_H

#include "cli/launch/world.h"

/* Calls `run`, starts gdb once the simulator asks for it, and returns when both have ended. */
void debugger_accompany(const struct launch *launch, void (*run)(const struct launch *launch));

#endif
