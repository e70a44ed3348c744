/* The platform: loading it into SimGrid, and the routes between its hosts. */
#ifndef HANGAR_SIM_NET_PLATFORM_H
#define HANGAR_SIM_NET_PLATFORM_H

#include "sim/net/bridge.h"
#include "sim/sim.h"

/* Loads SimGrid. Comes before the simulator installs its signal handlers. */
void sim_platform_start(void);

/* Stops the run if the platform is unreadable or lacks a host. */
void sim_platform_load(const struct sim_config *config);

/* Stops the run if there is none. */
struct sim_route sim_platform_route(size_t from, size_t to);

const struct sim_bridge *sim_platform_bridge(void);

#endif
