#include "sim/net/channel.h"

#include "sim/core/base.h"
#include "sim/core/random.h"
#include "sim/net/host.h"
#include "sim/net/platform.h"
#include "sim/net/traffic.h"

#define MAX_SHORT_CUT_BYTES 1024
/* Jitter adds up to this fraction of the latency. A packet takes the short cut if it needs half of
 * that time and passes its links within it, since how it shared them is then lost in the jitter. */
#define JITTER_DIVISOR 32

static bool every_packet_is_a_flow;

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

/* When the transfer will have left; SIM_NEVER if it must be a flow. */
static uint64_t take_short_cut(const struct sim_channel *channel, uint64_t bytes)
{
    uint64_t own_ns = unshared_ns(channel, bytes);
    uint64_t jitter_ns = channel->route.latency_ns / JITTER_DIVISOR;
    bool is_small =
        bytes <= MAX_SHORT_CUT_BYTES && (channel->passage.count == 0 || 2 * own_ns <= jitter_ns);
    if (channel->flow.from != channel->flow.to &&
        (every_packet_is_a_flow || !is_small || sim_now_ns() < channel->shares_until_ns)) {
        return SIM_NEVER;
    }
    return sim_max(channel->busy_until_ns + own_ns,
                   sim_passage_take(&channel->passage, bytes, sim_after_ns(jitter_ns)));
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
        uint64_t left_ns = take_short_cut(channel, transfer->bytes);
        if (left_ns == SIM_NEVER) {
            channel->flow.bytes = sim_max(transfer->bytes, 1);
            channel->busy_until_ns =
                sim_max(channel->busy_until_ns, sim_passage_begin_flow(&channel->passage));
            sim_flow_start(&channel->flow);
            return;
        }
        travel(channel, transfer, left_ns);
    }
}

static void on_flow_finished(struct sim_flow *flow)
{
    struct sim_channel *channel = container_of(flow, struct sim_channel, flow);
    sim_passage_end_flow(&channel->passage);
    uint64_t earliest_ns = channel->busy_until_ns + unshared_ns(channel, flow->bytes);
    travel(channel, first_of(&channel->leaving), sim_max(sim_now_ns(), earliest_ns));
    launch(channel);
}

static void on_arrival(struct sim_timer *timer)
{
    struct sim_channel *channel = container_of(timer, struct sim_channel, next_arrival);
    struct sim_transfer *transfer = first_of(&channel->travelling);
    list_remove(&transfer->node);
    if (!list_empty(&channel->travelling)) {
        sim_timer_set(timer, sim_max(first_of(&channel->travelling)->arrival_ns, sim_now_ns()));
    }
    transfer->arrive(transfer);
}

void sim_channel_open(struct sim_channel *channel, size_t from, size_t to)
{
    sim_channel_open_on(channel, sim_hosts_fastest_network(), from, to);
}

void sim_channel_open_aside(struct sim_channel *channel, size_t network, size_t from, size_t to)
{
    *channel = (struct sim_channel){
        .route = sim_platform_route(network, from, to),
        .flow = {.network = network, .from = from, .to = to, .finished = on_flow_finished},
        .next_arrival = {.fire = on_arrival},
    };
    list_init(&channel->leaving);
    list_init(&channel->travelling);
}

void sim_channel_open_on(struct sim_channel *channel, size_t network, size_t from, size_t to)
{
    sim_channel_open_aside(channel, network, from, to);
    channel->passage = sim_passage_between(network, from, to);
}

void sim_channel_send(struct sim_channel *channel, struct sim_transfer *transfer)
{
    bool was_idle = list_empty(&channel->leaving);
    list_push_back(&channel->leaving, &transfer->node);
    if (was_idle) {
        launch(channel);
    }
}
