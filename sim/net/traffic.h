/* Tells a watcher which links each transfer crosses. It changes nothing in the simulation. */
#ifndef HANGAR_SIM_NET_TRAFFIC_H
#define HANGAR_SIM_NET_TRAFFIC_H

#include "engine/base/world.h"

/* Keeps a copy. A later call replaces the watcher, and links keep their numbers. */
void sim_traffic_watch(const struct world_traffic_watcher *watcher);

/* A transfer from one host to another has left, or is known to leave at `left_ns`. */
void sim_traffic_note(size_t network, size_t from, size_t to, uint64_t bytes, uint64_t began_ns,
                      uint64_t left_ns);

#endif
