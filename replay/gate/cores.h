/* Keeps ranks that spin off each other's cores, without binding them. */
#ifndef HANGAR_GATE_CORES_H
#define HANGAR_GATE_CORES_H

#include "replay/gate/state.h"

/* Tells the other ranks where this one is, as it begins to spin. Returns the core, or -1. */
int core_publish(const struct gate_rank *rank);

/* For a wait that has spun for longer than a peer on another core needs. Leaves the core if another
 * rank was last seen on it, and otherwise offers it to the rank's own other threads. */
void core_make_way(const struct gate_rank *rank);

#endif
