/* Endpoints and their connection.
 *
 * The first send to a peer waits, and dials it. When the queue pairs are ready, each side posts its
 * receive buffers and tells the other that it is clear to send. An endpoint is connected once it
 * has both said and heard that. A connection that fails ends the job. */
#include "transports/openib/internal.h"

#include <assert.h>

#include "engine/base/memory.h"

struct openib_endpoint *openib_endpoint_find(struct openib *openib, int32_t peer)
{
    struct openib_endpoint *endpoint = map_get(&openib->endpoints, (uint64_t)peer);
    if (endpoint != NULL) {
        return endpoint;
    }
    if (openib->endpoints.count == 0) {
        openib_receive_fill_shared(openib);
    }
    const struct receive_queues *queues = &openib->params->queues;
    endpoint = memory_zeroed(1, sizeof(*endpoint) + queues->count * sizeof(struct openib_lane));
    btl_endpoint_init(&endpoint->endpoint, &openib->btl, peer);
    endpoint->has_credits = openib_credit_queue(queues) < queues->count;
    list_init(&endpoint->unfinished_sends);
    list_init(&endpoint->waiting_transfers);
    for (uint32_t queue = 0; queue < queues->count; queue++) {
        struct openib_lane *lane = &endpoint->lanes[queue];
        *lane = (struct openib_lane){
            .endpoint = endpoint, .queue = queue, .credits = queues->at[queue].count};
        list_init(&lane->waiting);
        list_init(&lane->starved_node);
    }
    map_put(&openib->endpoints, (uint64_t)peer, endpoint);
    return endpoint;
}

static void move(struct openib_endpoint *endpoint, enum connection_state next)
{
    assert(next == endpoint->state + 1);
    endpoint->state = next;
    gate_fact(FACT_CONNECTION, (int64_t[FACT_MAX_FIELDS]){next, endpoint->endpoint.peer, 1});
}

static void begin_connecting(struct openib_endpoint *endpoint)
{
    if (endpoint->state == CONNECTION_CLOSED) {
        move(endpoint, CONNECTION_CONNECTING);
        endpoint->endpoint.link->underway++;
        btl_endpoint_describe(&endpoint->endpoint,
                              "connecting; the peer posts its buffers only inside MPI calls");
    }
}

void openib_endpoint_dial(struct openib_endpoint *endpoint)
{
    begin_connecting(endpoint);
    openib_wire_dial(openib_owning(endpoint)->wire, endpoint->endpoint.peer, &endpoint->address);
}

static void finish_connecting(struct openib_endpoint *endpoint)
{
    if (endpoint->connection != NULL && endpoint->has_clear) {
        move(endpoint, CONNECTION_CONNECTED);
        btl_endpoint_describe(&endpoint->endpoint, "connected");
        openib_flow_resume(endpoint);
        endpoint->endpoint.link->underway--;
    }
}

void openib_endpoint_on_ready(struct openib_endpoint *endpoint,
                              struct openib_connection *connection)
{
    begin_connecting(endpoint);
    endpoint->connection = connection;
    openib_receive_fill_own(endpoint);
    openib_connection_clear(connection);
    finish_connecting(endpoint);
}

void openib_endpoint_on_clear(struct openib_endpoint *endpoint)
{
    begin_connecting(endpoint);
    endpoint->has_clear = true;
    finish_connecting(endpoint);
}
