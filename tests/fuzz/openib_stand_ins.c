#include "tests/fuzz/openib_stand_ins.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

static unsigned reported[FUZZ_RANKS]; /* A bit for each kind of event. */

struct openib_wire *fuzz_openib_wire(uint32_t rank, bool per_peer)
{
    static struct board board = {.job = {.rank_count = FUZZ_RANKS}};
    static struct btl_context context;
    static struct openib_params params;
    static struct openib_wire wire;
    context = (struct btl_context){.place = {&board, rank}};
    params = (struct openib_params){.queues = {FUZZ_QUEUES, {{.per_peer = per_peer}}}};
    wire = (struct openib_wire){
        .context = &context, .params = &params, .port.attributes.active_mtu = IBV_MTU_1024};
    memset(reported, 0, sizeof(reported));
    return &wire;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    (void)pd, (void)qp_init_attr;
    return memory_zeroed(1, sizeof(struct ibv_qp));
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    free(qp);
    return 0;
}

uint32_t openib_port_ipv4(const struct openib_port *port)
{
    (void)port;
    return htonl(INADDR_LOOPBACK);
}

struct ibv_ah_attr openib_port_path(const struct openib_port *port, const uint8_t gid[16],
                                    uint16_t lid)
{
    (void)port, (void)gid;
    return (struct ibv_ah_attr){.dlid = lid};
}

struct openib_connection *openib_connection_create(struct openib_wire *wire, int32_t peer)
{
    assert(peer >= 0 && peer < FUZZ_RANKS && peer != (int32_t)wire->context->place.rank);
    struct openib_connection *connection =
        memory_zeroed(1, sizeof(*connection) + FUZZ_QUEUES * sizeof(struct openib_pair));
    *connection = (struct openib_connection){.wire = wire, .peer = peer};
    return connection;
}

void openib_connection_free(struct openib_connection *connection)
{
    free(connection);
}

void openib_connection_adopt(struct openib_connection *connection, uint32_t queue,
                             struct ibv_qp *qp)
{
    connection->pairs[queue].qp = qp;
}

void openib_connection_report(struct openib_connection *connection, enum openib_event_kind kind)
{
    assert((reported[connection->peer] & (1U << kind | 1U << OPENIB_EVENT_FAILED)) == 0);
    assert(connection->pairs[FUZZ_QUEUES - 1].qp->state == IBV_QPS_RTS);
    reported[connection->peer] |= 1U << kind;
}

void openib_wire_fail(struct openib_wire *wire, int32_t peer, const char *format, ...)
{
    (void)wire, (void)format;
    reported[peer] |= 1U << OPENIB_EVENT_FAILED;
}

struct ibv_qp_init_attr openib_pair_attributes(struct openib_wire *wire, uint32_t queue)
{
    (void)wire, (void)queue;
    return (struct ibv_qp_init_attr){0};
}

uint8_t openib_rnr_retries(const struct openib_wire *wire, uint32_t queue)
{
    (void)wire, (void)queue;
    return 0;
}

uint8_t openib_rnr_timer(const struct openib_wire *wire)
{
    (void)wire;
    return 0;
}

uint32_t openib_credit_queue(const struct receive_queues *queues)
{
    return queues->at[0].per_peer ? 0 : queues->count;
}

struct openib_ring *openib_connection_ring(struct openib_connection *connection, uint32_t queue)
{
    return &connection->wire->shared_rings[queue];
}

void openib_ring_emptied(struct openib_ring *ring, void *buffer)
{
    ring->emptied = buffer;
}

struct openib_event *openib_event_create(struct openib_wire *wire, int32_t peer,
                                         enum openib_event_kind kind, uint32_t queue, size_t bytes)
{
    struct openib_event *event = memory_alloc(sizeof(*event) + bytes);
    *event = (struct openib_event){.event = {.source = wire->source, .peer = peer, .kind = kind},
                                   .queue = queue,
                                   .bytes = bytes};
    return event;
}

void reactor_limit_block(struct reactor *reactor, int64_t ns)
{
    (void)reactor, (void)ns;
}
