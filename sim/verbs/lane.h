/* Lanes: the ordered, one-way paths that all RDMA traffic travels on. A lane lasts until its last
 * parcel has arrived, whatever has become of the sender. */
#ifndef HANGAR_SIM_VERBS_LANE_H
#define HANGAR_SIM_VERBS_LANE_H

#include "sim/net/channel.h"

struct sim_lane {
    struct sim_channel channel;
    size_t from, to; /* Hosts. */
    size_t references;
};

/* The first member of a block that is destroyed after its delivery. The block is from
 * sim_parcel_create(), or zeroed from the heap. */
struct sim_parcel {
    struct sim_transfer transfer;
    struct sim_lane *lane;
    void (*deliver)(struct sim_parcel *parcel); /* Runs as a timer does. */
    bool is_small;
};

/* What follows the parcel in the block is undefined. */
void *sim_parcel_create(size_t bytes, void (*deliver)(struct sim_parcel *));
void sim_parcel_destroy(struct sim_parcel *parcel);

struct sim_lane *sim_lane_open(size_t from, size_t to);
struct sim_lane *sim_lane_retain(struct sim_lane *lane);

/* NULL is allowed. */
void sim_lane_release(struct sim_lane *lane);

/* Takes over the parcel, which stands for `packets` packets with `payload_bytes` between them. */
void sim_lane_send(struct sim_lane *lane, struct sim_parcel *parcel, uint64_t payload_bytes,
                   uint64_t packets);

/* What is sent on `lane` from now on arrives after all that has already left on `other`. */
void sim_lane_follow(struct sim_lane *lane, const struct sim_lane *other);

/* How long one packet takes to leave, with the route to itself. */
uint64_t sim_lane_packet_ns(const struct sim_lane *lane, uint64_t payload_bytes);

#endif
