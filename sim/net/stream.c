/* A stream carries flows that follow each other without a gap, so sharing changes only when one
 * begins or ends. Solving at each change would cost the square of the streams in flight. In a
 * crowd, the solution may therefore wait for a small part of the time that the flow behind the
 * change takes, and serve all the changes until then. Meanwhile a new stream has an equal part of
 * its links, and an ended one's share goes unused: each misplaces that small part of its bytes. */
#include "sim/net/stream.h"

#include <stdlib.h>

#include "engine/base/map.h"
#include "sim/core/base.h"
#include "sim/core/thread.h"
#include "sim/net/maxmin.h"
#include "sim/net/platform.h"

#define MAX_STREAMS_SOLVED_AT_ONCE 64
#define DELAY_DIVISOR 32

struct sim_stream {
    struct sim_share share;
    struct sim_timer end; /* Of the flow. */
    double bytes_per_ns;
    double end_ns; /* Before rounding. */
    uint64_t largest_flow_bytes;
    struct sim_flow *flow;
    struct sim_hop hops[];
};

static void solve(struct sim_timer *timer);

static struct map links; /* By the address of SimGrid's name for each. */
static size_t stream_count;
static struct sim_timer next_solution = {.fire = solve};

static void end_after(struct sim_stream *stream, double bytes)
{
    stream->end_ns = (double)sim_now_ns() + bytes / stream->bytes_per_ns;
    uint64_t whole_ns = (uint64_t)stream->end_ns;
    sim_timer_set(&stream->end, whole_ns + ((double)whole_ns < stream->end_ns));
}

static void set_rate(struct sim_share *share, double bytes_per_ns)
{
    struct sim_stream *stream = container_of(share, struct sim_stream, share);
    double bytes_left = (stream->end_ns - (double)sim_now_ns()) * stream->bytes_per_ns;
    if (bytes_per_ns != stream->bytes_per_ns) {
        stream->bytes_per_ns = bytes_per_ns;
        end_after(stream, bytes_left > 0 ? bytes_left : 0);
    }
}

static void solve(struct sim_timer *timer)
{
    (void)timer;
    sim_shares_solve(set_rate);
}

/* The stream has just begun, or is about to end. */
static void plan_solution(const struct sim_stream *stream)
{
    if (!sim_share_is_contended(&stream->share)) {
        return;
    }
    double flow_ns = (double)stream->largest_flow_bytes / stream->bytes_per_ns;
    bool is_crowded = stream_count > MAX_STREAMS_SOLVED_AT_ONCE;
    uint64_t due_ns = sim_after_ns(is_crowded ? (uint64_t)flow_ns / DELAY_DIVISOR : 0);
    if (due_ns < sim_timer_due_ns(&next_solution)) {
        sim_timer_set(&next_solution, due_ns);
    }
}

static void on_flow_end(struct sim_timer *timer)
{
    struct sim_stream *stream = container_of(timer, struct sim_stream, end);
    stream->flow->finished(stream->flow);
    if (sim_timer_due_ns(timer) != SIM_NEVER) {
        return; /* Another flow has followed. */
    }
    plan_solution(stream);
    sim_share_leave(&stream->share);
    stream_count--;
    stream->flow->stream = NULL;
    free(stream);
}

static void add_hop(void *argument, const struct sim_route_link *found)
{
    struct sim_flow *flow = argument;
    size_t count = found->count;
    if (found->hop == 0) {
        flow->stream = sim_alloc(sizeof(struct sim_stream) + count * sizeof(struct sim_hop));
        flow->stream->share = (struct sim_share){.hops = flow->stream->hops, .hop_count = count};
    }
    struct sim_link *link = map_get(&links, (uintptr_t)found->name);
    if (link == NULL) {
        link = sim_link_create(found->bytes_per_ns);
        map_put(&links, (uintptr_t)found->name, link);
    }
    flow->stream->hops[found->hop].link = link;
}

static void create_stream(void *argument)
{
    struct sim_flow *flow = argument;
    sim_platform_bridge()->list_links(sim_platform_terminal(flow->network, flow->from),
                                      sim_platform_terminal(flow->network, flow->to), add_hop,
                                      flow);
    struct sim_stream *stream = flow->stream;
    stream->flow = flow;
    stream->end.fire = on_flow_end;
    stream->largest_flow_bytes = flow->bytes;
    stream->bytes_per_ns = sim_share_join(&stream->share);
    stream_count++;
    plan_solution(stream);
}

void sim_stream_start(struct sim_flow *flow)
{
    if (flow->stream == NULL) {
        sim_call_outside(create_stream, flow);
    }
    struct sim_stream *stream = flow->stream;
    stream->largest_flow_bytes = sim_max(stream->largest_flow_bytes, flow->bytes);
    end_after(stream, (double)flow->bytes);
}
