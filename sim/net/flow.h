/* Flows: transfers whose share of the links is decided by SimGrid, or by the short cut of stream.h.
 */
#ifndef HANGAR_SIM_NET_FLOW_H
#define HANGAR_SIM_NET_FLOW_H

#include "engine/base/list.h"
#include "sim/sim.h"

struct sim_flow {
    size_t network, from, to;
    uint64_t bytes;
    /* The last byte has left the sender. Runs as a timer does. */
    void (*finished)(struct sim_flow *flow);
    struct list node;          /* Until SimGrid has it. */
    struct sim_stream *stream; /* While the short cut has it; at first NULL. */
};

void sim_flows_init(const struct sim_config *config);

/* The flow must stay in place until it has finished. */
void sim_flow_start(struct sim_flow *flow);

#endif
