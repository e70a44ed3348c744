/* The short cut for flows: SimGrid's routes and its rule of sharing, solved less often. */
#ifndef HANGAR_SIM_NET_STREAM_H
#define HANGAR_SIM_NET_STREAM_H

#include "sim/net/flow.h"

/* As sim_flow_start(), on a platform whose links never change and are all shared. */
void sim_stream_start(struct sim_flow *flow);

#endif
