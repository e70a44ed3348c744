#include "sim/net/channel.h"

#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/random.h"
#include "sim/net/host.h"
#include "sim/net/platform.h"
#include "sim/net/traffic.h"

/* A packet is timed from its route alone if it is small and not part of a long burst. */
#define MAX_SHORT_CUT_BYTES 1024
#define MAX_SHORT_CUT_BACKLOG_BYTES 4096
/* Jitter adds up to this fraction of the latency. */
#define JITTER_DIVISOR 32

struct cut {
    struct list node;
    size_t low_host, high_host;
    struct list channels; /* Those whose next arrival is overdue. */
};

static bool every_packet_is_a_flow;
static struct list cuts = {&cuts, &cuts};

void sim_channels_init(const struct sim_config *config)
{
    every_packet_is_a_flow = config->every_packet_is_a_flow;
    sim_flows_init(config);
}

static struct sim_transfer *first_of(const struct list *transfers)
{
    return container_of(transfers->next, struct sim_transfer, node);
}

static uint64_t unshared_ns(const struct sim_channel *channel, uint64_t bytes)
{
    return (uint64_t)((double)bytes / channel->route.bytes_per_ns);
}

static bool needs_flow(const struct sim_channel *channel, const struct sim_transfer *transfer)
{
    if (channel->flow.from == channel->flow.to) {
        return false;
    }
    return every_packet_is_a_flow || transfer->bytes > MAX_SHORT_CUT_BYTES ||
           sim_now_ns() < channel->shares_until_ns ||
           channel->busy_until_ns > sim_after_ns(unshared_ns(channel, MAX_SHORT_CUT_BACKLOG_BYTES));
}

static void travel(struct sim_channel *channel, struct sim_transfer *transfer, uint64_t left_ns)
{
    uint64_t latency_ns = channel->route.latency_ns;
    uint64_t arrival_ns = left_ns + latency_ns + sim_random_below(latency_ns / JITTER_DIVISOR + 1);
    if (channel->spread_ns > 0 && transfer->bytes > MAX_SHORT_CUT_BYTES) {
        arrival_ns += sim_random_below(channel->spread_ns);
    }
    transfer->arrival_ns = sim_max(arrival_ns, channel->last_arrival_ns);
    channel->last_arrival_ns = transfer->arrival_ns;
    sim_traffic_note(channel->flow.network, channel->flow.from, channel->flow.to, transfer->bytes,
                     channel->busy_until_ns, left_ns);
    channel->busy_until_ns = left_ns;
    if (list_empty(&channel->travelling)) {
        sim_timer_set(&channel->next_arrival, transfer->arrival_ns);
    }
    list_remove(&transfer->node);
    list_push_back(&channel->travelling, &transfer->node);
}

static void launch(struct sim_channel *channel)
{
    while (!list_empty(&channel->leaving)) {
        struct sim_transfer *transfer = first_of(&channel->leaving);
        channel->busy_until_ns = sim_max(channel->busy_until_ns, sim_now_ns());
        if (needs_flow(channel, transfer)) {
            channel->flow.bytes = sim_max(transfer->bytes, 1);
            sim_flow_start(&channel->flow);
            return;
        }
        travel(channel, transfer, channel->busy_until_ns + unshared_ns(channel, transfer->bytes));
    }
}

static void on_flow_finished(struct sim_flow *flow)
{
    struct sim_channel *channel = container_of(flow, struct sim_channel, flow);
    uint64_t earliest_ns = channel->busy_until_ns + unshared_ns(channel, flow->bytes);
    travel(channel, first_of(&channel->leaving), sim_max(sim_now_ns(), earliest_ns));
    launch(channel);
}

static struct cut *find_cut(size_t host, size_t other_host)
{
    list_for_each (node, &cuts) {
        struct cut *cut = container_of(node, struct cut, node);
        if (cut->low_host == sim_min(host, other_host) &&
            cut->high_host == sim_max(host, other_host)) {
            return cut;
        }
    }
    return NULL;
}

static void on_arrival(struct sim_timer *timer)
{
    struct sim_channel *channel = container_of(timer, struct sim_channel, next_arrival);
    struct cut *cut = find_cut(channel->flow.from, channel->flow.to);
    if (cut != NULL) {
        list_push_back(&cut->channels, &channel->cut_node);
        return;
    }
    struct sim_transfer *transfer = first_of(&channel->travelling);
    list_remove(&transfer->node);
    if (!list_empty(&channel->travelling)) {
        sim_timer_set(timer, sim_max(first_of(&channel->travelling)->arrival_ns, sim_now_ns()));
    }
    transfer->arrive(transfer);
}

SIM_EXPORT bool sim_link_is_cut(size_t host, size_t other_host)
{
    return find_cut(host, other_host) != NULL;
}

SIM_EXPORT void sim_link_cut(size_t host, size_t other_host)
{
    if (!sim_link_is_cut(host, other_host)) {
        struct cut *cut = sim_alloc(sizeof *cut);
        cut->low_host = sim_min(host, other_host);
        cut->high_host = sim_max(host, other_host);
        list_init(&cut->channels);
        list_push_back(&cuts, &cut->node);
    }
}

SIM_EXPORT void sim_link_restore(size_t host, size_t other_host)
{
    struct cut *cut = find_cut(host, other_host);
    if (cut == NULL) {
        return;
    }
    for (struct list *node; (node = list_pop_front(&cut->channels)) != NULL;) {
        sim_timer_set(&container_of(node, struct sim_channel, cut_node)->next_arrival,
                      sim_now_ns());
    }
    list_remove(&cut->node);
    free(cut);
}

void sim_channel_open(struct sim_channel *channel, size_t from, size_t to)
{
    sim_channel_open_on(channel, sim_hosts_fastest_network(), from, to);
}

void sim_channel_open_on(struct sim_channel *channel, size_t network, size_t from, size_t to)
{
    *channel = (struct sim_channel){
        .route = sim_platform_route(network, from, to),
        .flow = {.network = network, .from = from, .to = to, .finished = on_flow_finished},
        .next_arrival = {.fire = on_arrival},
    };
    list_init(&channel->leaving);
    list_init(&channel->travelling);
}

void sim_channel_send(struct sim_channel *channel, struct sim_transfer *transfer)
{
    bool was_idle = list_empty(&channel->leaving);
    list_push_back(&channel->leaving, &transfer->node);
    if (was_idle) {
        launch(channel);
    }
}
