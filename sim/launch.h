/* Starting and reaping processes on the driver's behalf. */
#ifndef HANGAR_SIM_LAUNCH_H
#define HANGAR_SIM_LAUNCH_H

typedef int sim_main_fn(int argc, char **argv, char **env);

/* Creates the driver's process. `program_main` is what each process that it spawns will run. */
void sim_launch_driver(sim_main_fn *program_main);

#endif
