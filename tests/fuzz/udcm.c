/* Datagrams arrive at openib's real udcm, which has stand-ins for the device and for the rest of
 * the wire half. The job's secret is all zeroes. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "tests/fuzz/fuzz.h"
#include "transports/openib/datagrams.h"
#include "transports/openib/wire_internal.h"

enum {
    QUEUES = 2
};

struct datagrams {
    const uint8_t *next, *end;
};

static struct datagrams arriving;
static unsigned reported[FUZZ_RANKS]; /* A bit for each kind of event. */

/* ---- The device. It refuses an address or a size that is none. ---- */

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    (void)pd, (void)qp_init_attr;
    return memory_zeroed(1, sizeof(struct ibv_qp));
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    assert(attr->qp_state == qp->state + 1);
    qp->state = attr->qp_state;
    return (attr_mask & IBV_QP_PATH_MTU) != 0 && attr->path_mtu < IBV_MTU_256 ? EINVAL : 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    free(qp);
    return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    (void)pd;
    errno = EINVAL;
    return attr->dlid == UINT16_MAX ? NULL : memory_zeroed(1, sizeof(struct ibv_ah));
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    free(ah);
    return 0;
}

struct datagrams *datagrams_open(const struct openib_port *port)
{
    (void)port;
    return &arriving;
}

void datagrams_close(struct datagrams *datagrams)
{
    assert(datagrams == &arriving);
}

uint32_t datagrams_qp_number(const struct datagrams *datagrams)
{
    (void)datagrams;
    return 1;
}

int datagrams_fd(const struct datagrams *datagrams)
{
    (void)datagrams;
    return -1;
}

void datagrams_send(struct datagrams *datagrams, struct ibv_ah *path, uint32_t qp_number,
                    const void *message, size_t bytes)
{
    (void)datagrams, (void)qp_number, (void)message;
    assert(path != NULL && bytes <= DATAGRAM_BYTES);
}

bool datagrams_receive(struct datagrams *datagrams, void *message, size_t bytes)
{
    bool whole = (size_t)(datagrams->end - datagrams->next) >= bytes;
    if (whole) {
        memcpy(message, datagrams->next, bytes);
        datagrams->next += bytes;
    }
    return whole;
}

/* ---- The rest of the wire half. ---- */

struct ibv_ah_attr openib_port_path(const struct openib_port *port, const uint8_t gid[16],
                                    uint16_t lid)
{
    (void)port, (void)gid;
    return (struct ibv_ah_attr){.dlid = lid};
}

struct openib_connection *openib_connection_create(struct openib_wire *wire, int32_t peer)
{
    assert(peer >= 0 && peer < FUZZ_RANKS);
    struct openib_connection *connection =
        memory_zeroed(1, sizeof(*connection) + QUEUES * sizeof(struct openib_pair));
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
    assert(connection->pairs[QUEUES - 1].qp->state == IBV_QPS_RTS);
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

/* The first byte chooses the kind of queues, and whether this rank has dialled rank 1. */
void fuzz_udcm(const uint8_t *bytes, size_t length)
{
    static struct board board = {.job = {.rank_count = FUZZ_RANKS}};
    static const struct btl_context context = {.place = {&board, 0}};
    if (length == 0) {
        return;
    }
    struct openib_params params = {.queues = {QUEUES, {{.per_peer = (bytes[0] & 1) != 0}}}};
    struct openib_wire wire = {
        .context = &context, .params = &params, .port.attributes.active_mtu = IBV_MTU_1024};
    struct openib_address address = {0};
    struct hangar_error error;
    arriving = (struct datagrams){bytes + 1, bytes + length};
    memset(reported, 0, sizeof(reported));
    assert(openib_udcm.open(&wire, &address, &error) == HANGAR_OK);
    if ((bytes[0] & 2) != 0) {
        openib_udcm.dial(&wire, 1, &address);
    }
    openib_udcm.on_readable(&wire);
    openib_udcm.close(&wire);
}
