/* Ordered transfers from one host to another: what a TCP stream or a queue pair travels on.
 * A transfer leaves at the channel's share of the route, then takes the route's latency. */
#ifndef HANGAR_SIM_NET_CHANNEL_H
#define HANGAR_SIM_NET_CHANNEL_H

#include "sim/core/timer.h"
#include "sim/net/bridge.h"
#include "sim/net/flow.h"
#include "sim/net/passage.h"

/* Embed it in whatever carries the payload. */
struct sim_transfer {
    uint64_t bytes; /* On the wire, headers included. */
    /* Runs as a timer does. It may free the transfer, and the channel if that is now idle. */
    void (*arrive)(struct sim_transfer *transfer);
    struct list node; /* The channel's until arrival. */
    uint64_t arrival_ns;
};

struct sim_channel {
    struct sim_route route;
    struct sim_passage passage;
    struct sim_flow flow;
    struct list leaving;    /* The first is the flow; the rest wait for it. */
    struct list travelling; /* In order of arrival. */
    struct sim_timer next_arrival;
    uint64_t busy_until_ns; /* When the last traveller will have left. */
    uint64_t last_arrival_ns;
    uint64_t shares_until_ns; /* Before then even small packets are flows. The user sets it. */
    uint64_t spread_ns; /* All but small packets arrive up to this much later. The user sets it. */
};

void sim_channels_init(const struct sim_config *config);

/* A channel with no transfers holds nothing, and needs no closing. The short form opens it on the
 * fastest network, where RDMA would be. */
void sim_channel_open_on(struct sim_channel *channel, size_t network, size_t from, size_t to);
void sim_channel_open(struct sim_channel *channel, size_t from, size_t to);

/* As if on a network of its own: its small packets neither wait for others nor hold them up. */
void sim_channel_open_aside(struct sim_channel *channel, size_t network, size_t from, size_t to);

void sim_channel_send(struct sim_channel *channel, struct sim_transfer *transfer);

#endif
