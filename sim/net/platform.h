/* The platform: loading it into SimGrid, and the routes between its hosts. */
#ifndef HANGAR_SIM_NET_PLATFORM_H
#define HANGAR_SIM_NET_PLATFORM_H

#include "sim/net/bridge.h"
#include "sim/net/spec/spec.h"
#include "sim/sim.h"

/* Reads the description, which lasts. Stops the run if it is wrong, or too small for the hosts. */
const struct spec *sim_platform_read(const struct sim_config *config);

const struct spec *sim_platform_spec(void);

/* A network of the spec, sized to the hosts. */
struct sim_fabric sim_platform_fabric(size_t network);

/* Whether the description that was read says `short_cuts: false`. */
bool sim_platform_wants_flows(void);

/* Loads SimGrid. Comes before the simulator installs its signal handlers. */
void sim_platform_start(void);

/* Stops the run if SimGrid refuses the platform, or it lacks a host. */
void sim_platform_load(const struct sim_config *config);

/* Stops the run if there is none. */
struct sim_route sim_platform_route(size_t network, size_t from, size_t to);

/* The rate of a host's own link; 0 if only SimGrid knows. */
double sim_platform_link_bytes_per_ns(size_t network);

/* The bridge's number for a host on a network. */
size_t sim_platform_terminal(size_t network, size_t host);

const struct sim_bridge *sim_platform_bridge(void);

#endif
