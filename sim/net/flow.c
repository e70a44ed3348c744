#include "sim/net/flow.h"

#include "sim/core/timer.h"
#include "sim/net/platform.h"
#include "sim/net/stream.h"

static void synchronise(struct sim_timer *timer);

static bool takes_short_cut;
/* Flows reach SimGrid from a timer, so that those of one instant cost one solution. */
static struct list starting = {&starting, &starting};
static struct sim_timer next_change = {.fire = synchronise};

static void synchronise(struct sim_timer *timer)
{
    const struct sim_bridge *bridge = sim_platform_bridge();
    bridge->advance(sim_now_ns());
    for (struct sim_flow *flow; (flow = bridge->take_finished()) != NULL;) {
        flow->finished(flow);
    }
    for (struct list *node; (node = list_pop_front(&starting)) != NULL;) {
        struct sim_flow *flow = container_of(node, struct sim_flow, node);
        bridge->start_flow(sim_platform_terminal(flow->network, flow->from),
                           sim_platform_terminal(flow->network, flow->to), flow->bytes, flow);
    }
    sim_timer_set(timer, sim_after_ns(bridge->next_finish_ns()));
}

/* SimGrid's XML can describe links that vary in time, or are shared by other rules. */
void sim_flows_init(const struct sim_config *config)
{
    takes_short_cut = !config->every_packet_is_a_flow && !sim_platform_spec()->is_xml;
}

void sim_flow_start(struct sim_flow *flow)
{
    if (takes_short_cut) {
        sim_stream_start(flow);
        return;
    }
    list_push_back(&starting, &flow->node);
    sim_timer_set(&next_change, sim_now_ns());
}
