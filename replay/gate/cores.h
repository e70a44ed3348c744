/* Keeps ranks that spin off each other's cores, without binding them. */
#ifndef HANGAR_GATE_CORES_H
#define HANGAR_GATE_CORES_H

#include "replay/gate/state.h"

/* For a wait that has spun for longer than a peer on another core needs: lets whatever else wants
 * this core run, or leaves the core if that is another rank in such a wait. */
void core_offer(const struct gate_rank *rank);

#endif
