/* gdb on a simulated job, from inside the simulation. */
#ifndef HANGAR_CLI_LAUNCH_SIM_DRIVER_DEBUG_H
#define HANGAR_CLI_LAUNCH_SIM_DRIVER_DEBUG_H

#include "engine/base/board.h"
#include "sim/sim.h"

/* Waits for gdb to attach. `processes` has each rank's, or NULL once it has ended. */
void debug_await_gdb(struct board *board, struct sim_process *const *processes);

/* Hands the job to gdb until the user continues. Does nothing unless gdb has attached. */
void debug_stop(void);

#endif
