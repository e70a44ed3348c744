#include "sim/verbs/lane.h"

#include <stdlib.h>

#include "sim/core/base.h"

/* RoCE v2: Ethernet with its checksum, IPv4, UDP, the base transport header and the ICRC. */
#define PACKET_OVERHEAD_BYTES (18 + 20 + 8 + 12 + 4)

#define SMALL_PARCEL_BYTES 320

/* The newest comes first: it is still in the cache, which a block from the heap seldom is. */
static struct list *spare_parcels;

void *sim_parcel_create(size_t bytes, void (*deliver)(struct sim_parcel *))
{
    bool is_small = bytes <= SMALL_PARCEL_BYTES;
    struct sim_parcel *parcel = NULL;
    if (is_small && spare_parcels != NULL) {
        parcel = container_of(spare_parcels, struct sim_parcel, transfer.node);
        spare_parcels = spare_parcels->next;
    } else {
        parcel = sim_realloc(NULL, sim_max(bytes, SMALL_PARCEL_BYTES));
    }
    parcel->deliver = deliver;
    parcel->is_small = is_small;
    return parcel;
}

void sim_parcel_destroy(struct sim_parcel *parcel)
{
    if (parcel->is_small) {
        parcel->transfer.node.next = spare_parcels;
        spare_parcels = &parcel->transfer.node;
    } else {
        free(parcel);
    }
}

struct sim_lane *sim_lane_open(size_t from, size_t to)
{
    struct sim_lane *lane = sim_alloc(sizeof *lane);
    sim_channel_open(&lane->channel, from, to);
    lane->from = from;
    lane->to = to;
    return sim_lane_retain(lane);
}

struct sim_lane *sim_lane_retain(struct sim_lane *lane)
{
    lane->references++;
    return lane;
}

void sim_lane_release(struct sim_lane *lane)
{
    if (lane != NULL && --lane->references == 0) {
        free(lane);
    }
}

static void on_arrival(struct sim_transfer *transfer)
{
    struct sim_parcel *parcel = container_of(transfer, struct sim_parcel, transfer);
    parcel->deliver(parcel);
    sim_lane_release(parcel->lane);
    sim_parcel_destroy(parcel);
}

void sim_lane_send(struct sim_lane *lane, struct sim_parcel *parcel, uint64_t payload_bytes,
                   uint64_t packets)
{
    parcel->lane = sim_lane_retain(lane);
    parcel->transfer = (struct sim_transfer){
        .bytes = payload_bytes + packets * PACKET_OVERHEAD_BYTES, .arrive = on_arrival};
    sim_channel_send(&lane->channel, &parcel->transfer);
}

void sim_lane_follow(struct sim_lane *lane, const struct sim_lane *other)
{
    lane->channel.last_arrival_ns =
        sim_max(lane->channel.last_arrival_ns, other->channel.last_arrival_ns + 1);
}

uint64_t sim_lane_packet_ns(const struct sim_lane *lane, uint64_t payload_bytes)
{
    double bytes = (double)(payload_bytes + PACKET_OVERHEAD_BYTES);
    return (uint64_t)(bytes / lane->channel.route.bytes_per_ns);
}
