#include "transports/openib/datagrams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/usage.h"

enum {
    DEPTH = 64,
    SEND_DEPTH = 8,
    QUEUE_KEY = 0x48414e47
};

struct incoming {
    struct ibv_grh routing;
    uint8_t message[DATAGRAM_BYTES];
};

struct datagrams {
    struct ibv_comp_channel *channel;
    struct ibv_cq *send_cq, *receive_cq;
    struct ibv_qp *qp;
    struct ibv_mr *memory;
    uint64_t sent, completed;
    struct {
        struct incoming incoming[DEPTH];
        uint8_t outgoing[SEND_DEPTH][DATAGRAM_BYTES];
    } * buffers;
};

static int post_receive(struct datagrams *datagrams, uint64_t slot)
{
    struct ibv_sge piece = {(uintptr_t)&datagrams->buffers->incoming[slot], sizeof(struct incoming),
                            datagrams->memory->lkey};
    struct ibv_recv_wr request = {slot, NULL, &piece, 1};
    struct ibv_recv_wr *refused = NULL;
    return ibv_post_recv(datagrams->qp, &request, &refused);
}

static bool create_queues(struct datagrams *datagrams, const struct openib_port *port)
{
    datagrams->channel = ibv_create_comp_channel(port->device);
    if (datagrams->channel == NULL || fcntl(datagrams->channel->fd, F_SETFL, O_NONBLOCK) != 0) {
        return false;
    }
    datagrams->send_cq = ibv_create_cq(port->device, SEND_DEPTH, NULL, NULL, 0);
    datagrams->receive_cq = ibv_create_cq(port->device, DEPTH, NULL, datagrams->channel, 0);
    datagrams->memory = ibv_reg_mr(port->pd, datagrams->buffers, sizeof(*datagrams->buffers),
                                   IBV_ACCESS_LOCAL_WRITE);
    if (datagrams->send_cq == NULL || datagrams->receive_cq == NULL || datagrams->memory == NULL) {
        return false;
    }
    struct ibv_qp_init_attr attributes = {.send_cq = datagrams->send_cq,
                                          .recv_cq = datagrams->receive_cq,
                                          .cap = {SEND_DEPTH, DEPTH, 1, 1, 0},
                                          .qp_type = IBV_QPT_UD,
                                          .sq_sig_all = 1};
    datagrams->qp = ibv_create_qp(port->pd, &attributes);
    usage_add(USAGE_QUEUE_PAIRS, datagrams->qp != NULL);
    return datagrams->qp != NULL;
}

/* Returns an errno. */
static int start(struct datagrams *datagrams, const struct openib_port *port)
{
    static const struct {
        enum ibv_qp_state state;
        int fields;
    } steps[] = {{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
                 {IBV_QPS_RTR, 0},
                 {IBV_QPS_RTS, IBV_QP_SQ_PSN}};
    int error = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(steps) && error == 0; i++) {
        struct ibv_qp_attr attributes = {
            .qp_state = steps[i].state, .qkey = QUEUE_KEY, .port_num = port->number};
        error = ibv_modify_qp(datagrams->qp, &attributes, IBV_QP_STATE | steps[i].fields);
    }
    for (uint64_t slot = 0; slot < DEPTH && error == 0; slot++) {
        error = post_receive(datagrams, slot);
    }
    return error != 0 ? error : ibv_req_notify_cq(datagrams->receive_cq, 0);
}

struct datagrams *datagrams_open(const struct openib_port *port)
{
    struct datagrams *datagrams = memory_zeroed(1, sizeof(*datagrams));
    datagrams->buffers = memory_alloc(sizeof(*datagrams->buffers));
    int error = create_queues(datagrams, port) ? start(datagrams, port) : errno;
    if (error != 0) {
        datagrams_close(datagrams);
        errno = error;
        return NULL;
    }
    return datagrams;
}

void datagrams_close(struct datagrams *datagrams)
{
    if (datagrams->qp != NULL) {
        usage_add(USAGE_QUEUE_PAIRS, -1);
        ibv_destroy_qp(datagrams->qp);
    }
    if (datagrams->memory != NULL) {
        ibv_dereg_mr(datagrams->memory);
    }
    if (datagrams->receive_cq != NULL) {
        ibv_destroy_cq(datagrams->receive_cq);
    }
    if (datagrams->send_cq != NULL) {
        ibv_destroy_cq(datagrams->send_cq);
    }
    if (datagrams->channel != NULL) {
        ibv_destroy_comp_channel(datagrams->channel);
    }
    free(datagrams->buffers);
    free(datagrams);
}

uint32_t datagrams_qp_number(const struct datagrams *datagrams)
{
    return datagrams->qp->qp_num;
}

int datagrams_fd(const struct datagrams *datagrams)
{
    return datagrams->channel->fd;
}

/* A datagram completes as it leaves, whatever becomes of it, so this is soon over. */
static bool await_room(struct datagrams *datagrams)
{
    struct ibv_wc completions[SEND_DEPTH];
    while (datagrams->sent - datagrams->completed == SEND_DEPTH) {
        int count = ibv_poll_cq(datagrams->send_cq, SEND_DEPTH, completions);
        if (count < 0) {
            return false;
        }
        datagrams->completed += (uint64_t)count;
    }
    return true;
}

void datagrams_send(struct datagrams *datagrams, struct ibv_ah *path, uint32_t qp_number,
                    const void *message, size_t bytes)
{
    if (!await_room(datagrams)) {
        return;
    }
    void *buffer =
        memcpy(datagrams->buffers->outgoing[datagrams->sent % SEND_DEPTH], message, bytes);
    struct ibv_sge piece = {(uintptr_t)buffer, (uint32_t)bytes, datagrams->memory->lkey};
    struct ibv_send_wr request = {.sg_list = &piece,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_SEND,
                                  .wr.ud = {path, qp_number, QUEUE_KEY}};
    struct ibv_send_wr *refused = NULL;
    datagrams->sent += ibv_post_send(datagrams->qp, &request, &refused) == 0;
}

/* True if there was an event, in which case the queue must be polled again. */
static bool rearm(struct datagrams *datagrams)
{
    struct ibv_cq *cq = NULL;
    void *unused = NULL;
    if (ibv_get_cq_event(datagrams->channel, &cq, &unused) != 0) {
        return false;
    }
    ibv_ack_cq_events(cq, 1);
    return ibv_req_notify_cq(cq, 0) == 0;
}

bool datagrams_receive(struct datagrams *datagrams, void *message, size_t bytes)
{
    struct ibv_wc completion;
    do {
        while (ibv_poll_cq(datagrams->receive_cq, 1, &completion) == 1 &&
               completion.status == IBV_WC_SUCCESS) {
            memcpy(message, datagrams->buffers->incoming[completion.wr_id].message, bytes);
            post_receive(datagrams, completion.wr_id);
            if (completion.byte_len == sizeof(struct ibv_grh) + bytes) {
                return true;
            }
        }
    } while (rearm(datagrams));
    return false;
}
