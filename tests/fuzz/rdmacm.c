/* Requests arrive at openib's real rdmacm, which has a stand-in for librdmacm. Rank 1 listens, so
 * that it has peers in both directions. */
#include <assert.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "tests/fuzz/openib_stand_ins.h"

static struct rdma_event_channel only_channel;
static struct rdma_cm_event arriving;

struct rdma_event_channel *rdma_create_event_channel(void)
{
    return &only_channel;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    assert(channel == &only_channel);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    assert(channel == &only_channel);
    *event = &arriving;
    return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    *event = (struct rdma_cm_event){0};
    return 0;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps)
{
    *id = memory_alloc(sizeof(**id));
    **id = (struct rdma_cm_id){.channel = channel, .context = context, .ps = ps};
    return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    assert(id->qp == NULL);
    free(id);
    return 0;
}

static int post_receive(struct ibv_qp *qp, struct ibv_recv_wr *request,
                        struct ibv_recv_wr **refused)
{
    (void)qp, (void)refused;
    assert(request->wr_id == OPENIB_BARE_RECEIVE);
    return 0;
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    static struct ibv_context device = {.ops.post_recv = post_receive};
    assert(id->qp == NULL);
    id->qp = ibv_create_qp(pd, qp_init_attr);
    id->qp->context = &device;
    return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    ibv_destroy_qp(id->qp);
    id->qp = NULL;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    (void)id, (void)addr;
    return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    (void)id, (void)backlog;
    return 0;
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return id->route.addr.src_sin.sin_port;
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
    (void)id, (void)level, (void)optname, (void)optval, (void)optlen;
    return 0;
}

/* librdmacm reads as many bytes of an address as its family has. */
int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
                      int timeout_ms)
{
    (void)id, (void)timeout_ms;
    assert(src_addr->sa_family == AF_INET && dst_addr->sa_family == AF_INET);
    return 0;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    (void)conn_param;
    assert(id->qp != NULL);
    return 0;
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    (void)private_data, (void)private_data_len;
    assert(id->qp == NULL);
    return 0;
}

/* Each request's private data follows a byte that gives its length. */
void fuzz_rdmacm(const uint8_t *bytes, size_t length)
{
    struct openib_wire *wire = fuzz_openib_wire(1, true);
    struct openib_address address = {0};
    struct hangar_error error;
    assert(openib_rdmacm.open(wire, &address, &error) == HANGAR_OK);
    for (size_t at = 0; at < length && bytes[at] < length - at; at += 1 + (size_t)bytes[at]) {
        arriving = (struct rdma_cm_event){
            .event = RDMA_CM_EVENT_CONNECT_REQUEST,
            .param.conn = {.private_data = bytes + at + 1, .private_data_len = bytes[at]}};
        rdma_create_id(&only_channel, &arriving.id, NULL, RDMA_PS_TCP);
        openib_rdmacm.on_readable(wire);
    }
    openib_rdmacm.close(wire);
}
