/* What the hosts at the two ends do to a segment, where the platform gives `burst` or `wakeup`.
 * A token bucket lets the first bytes after a pause through at once. A host that has gone to sleep
 * takes time to wake, and then finds together all that has come meanwhile. */
#include "sim/net/tcp_internal.h"

#include <string.h>

#include "sim/core/base.h"
#include "sim/core/random.h"

/* A host with no traffic for this long has let its core sleep. */
#define DOZE_NS (100 * SIM_US)
/* A segment of this size counts as part of a long transfer, for this many times its own time. */
#define BULK_BYTES (48 * SIM_KIB)
#define BULK_SPANS 16

struct station {
    uint64_t out_full_ns, in_full_ns; /* When each way's bucket will be full again. */
    uint64_t active_ns;
    struct list held;
    struct sim_timer release;
};

static struct station **stations;
static size_t station_count;

static void on_release(struct sim_timer *timer)
{
    struct station *station = container_of(timer, struct station, release);
    station->active_ns = sim_now_ns();
    for (struct list *node; (node = list_pop_front(&station->held)) != NULL;) {
        struct sim_segment *segment = container_of(node, struct sim_segment, transfer.node);
        segment->deliver(&segment->transfer);
    }
}

static struct station *station_of(size_t host)
{
    if (host >= station_count) {
        size_t count = 2 * host + 1;
        stations = (struct station **)sim_realloc((void *)stations, count * sizeof(void *));
        memset((void *)(stations + station_count), 0, (count - station_count) * sizeof(void *));
        station_count = count;
    }
    if (stations[host] == NULL) {
        stations[host] = sim_alloc(sizeof(struct station));
        stations[host]->release.fire = on_release;
        list_init(&stations[host]->held);
    }
    return stations[host];
}

static bool is_shaped(const struct sim_channel *channel)
{
    return channel->flow.from != channel->flow.to &&
           sim_host_machine(channel->flow.from)->burst_bytes > 0 &&
           sim_host_machine(channel->flow.to)->burst_bytes > 0;
}

static uint64_t wakeup_delay_ns(size_t host)
{
    uint64_t mean_ns = sim_host_machine(host)->wakeup_ns;
    bool is_asleep = sim_now_ns() >= station_of(host)->active_ns + DOZE_NS;
    return is_asleep && mean_ns > 0 ? mean_ns / 2 + sim_random_below(mean_ns) : 0;
}

static void on_arrival(struct sim_transfer *transfer)
{
    struct sim_segment *segment = container_of(transfer, struct sim_segment, transfer);
    const struct sim_channel *channel = &((struct sim_tcp *)segment->sender)->channel;
    struct station *station = station_of(channel->flow.to);
    if (list_empty(&station->held)) {
        sim_timer_set(&station->release, sim_after_ns(wakeup_delay_ns(channel->flow.to)));
    }
    list_push_back(&station->held, &transfer->node);
}

/* Takes `bytes` from a bucket, which may go into debt, and returns how many of them it held. */
static uint64_t take_tokens(uint64_t *full_ns, uint64_t burst_bytes, uint64_t bytes,
                            double bytes_per_ns)
{
    *full_ns = sim_max(*full_ns, sim_now_ns());
    uint64_t lacking_bytes = (uint64_t)((double)(*full_ns - sim_now_ns()) * bytes_per_ns);
    *full_ns += sim_host_time_ns(bytes, bytes_per_ns);
    return sim_min(bytes, burst_bytes - sim_min(burst_bytes, lacking_bytes));
}

static uint64_t bytes_passed_at_once(const struct sim_channel *channel, uint64_t bytes)
{
    size_t from = channel->flow.from;
    size_t to = channel->flow.to;
    uint64_t out_bytes = sim_host_machine(from)->burst_bytes;
    uint64_t in_bytes = sim_host_machine(to)->burst_bytes;
    double rate = channel->route.bytes_per_ns;
    return sim_min(take_tokens(&station_of(from)->out_full_ns, out_bytes, bytes, rate),
                   take_tokens(&station_of(to)->in_full_ns, in_bytes, bytes, rate));
}

/* Around long transfers, the exact order of small packets decides whether the reply to a rendezvous
 * is queued behind data, which can double a time. So there they take no short cut. */
static void share_around_bulk(struct sim_channel *channel, uint64_t bytes)
{
    static uint64_t bulk_until_ns;
    if (bytes >= BULK_BYTES) {
        uint64_t ns = sim_host_time_ns(bytes, channel->route.bytes_per_ns);
        bulk_until_ns =
            sim_max(bulk_until_ns, sim_after_ns(BULK_SPANS * (ns + channel->route.latency_ns)));
    }
    channel->shares_until_ns = bulk_until_ns;
}

void sim_tcp_host_send(struct sim_channel *channel, struct sim_segment *segment)
{
    share_around_bulk(channel, segment->transfer.bytes);
    if (sim_host_machine(channel->flow.from)->wakeup_ns > 0) {
        station_of(channel->flow.from)->active_ns = sim_now_ns();
    }
    bool may_wait = sim_host_machine(channel->flow.to)->wakeup_ns > 0;
    segment->transfer.arrive = may_wait ? on_arrival : segment->deliver;
    if (is_shaped(channel)) {
        segment->transfer.bytes -= bytes_passed_at_once(channel, segment->transfer.bytes);
        /* A shaper releases whole frames, so what would end together as fluids ends up to a frame
         * apart. That decides whether the reply to a rendezvous is queued behind the data. */
        channel->spread_ns = sim_host_time_ns(SIM_TCP_MSS_BYTES, channel->route.bytes_per_ns);
    }
    sim_channel_send(channel, &segment->transfer);
}
