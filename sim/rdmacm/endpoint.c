/* librdmacm's conveniences: queues made for an identifier, address look-up and endpoints. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/rdma_verbs.h>

#include "sim/core/base.h"
#include "sim/rdmacm/id.h"

#define RESOLUTION_TIMEOUT_MS 2000

struct address_info {
    struct rdma_addrinfo user;
    struct sockaddr_storage source, destination;
};

static bool create_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_comp_channel **channel,
                      struct ibv_cq **cq)
{
    if (depth > 0 && *cq == NULL) {
        *channel = ibv_create_comp_channel(id->verbs);
        *cq = ibv_create_cq(id->verbs, (int)depth, id, *channel, 0);
    }
    return depth == 0 || *cq != NULL;
}

static void destroy_cq(struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
    if (*cq != NULL) {
        ibv_destroy_cq(*cq);
    }
    if (*channel != NULL) {
        ibv_destroy_comp_channel(*channel);
    }
    *cq = NULL;
    *channel = NULL;
}

SIM_EXPORT void rdma_destroy_qp(struct rdma_cm_id *id)
{
    if (id->qp != NULL) {
        ibv_destroy_qp(id->qp);
        id->qp = NULL;
    }
    destroy_cq(&id->recv_cq_channel, &id->recv_cq);
    destroy_cq(&id->send_cq_channel, &id->send_cq);
}

static int create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    if (!create_cq(id, wanted->recv_cq != NULL ? 0 : wanted->cap.max_recv_wr, &id->recv_cq_channel,
                   &id->recv_cq) ||
        !create_cq(id, wanted->send_cq != NULL ? 0 : wanted->cap.max_send_wr, &id->send_cq_channel,
                   &id->send_cq)) {
        return errno;
    }
    wanted->recv_cq = wanted->recv_cq != NULL ? wanted->recv_cq : id->recv_cq;
    wanted->send_cq = wanted->send_cq != NULL ? wanted->send_cq : id->send_cq;
    wanted->srq = wanted->srq != NULL ? wanted->srq : id->srq;
    id->qp = ibv_create_qp(pd, wanted);
    return id->qp == NULL ? errno : sim_cm_move_qp(sim_cm_id_of(id), IBV_QPS_INIT);
}

SIM_EXPORT int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd,
                              struct ibv_qp_init_attr *wanted)
{
    pd = pd != NULL ? pd : id->pd;
    if (id->qp != NULL || pd == NULL || pd->context != id->verbs) {
        return sim_cm_result(EINVAL);
    }
    int error = create_qp(id, pd, wanted);
    if (error != 0) {
        rdma_destroy_qp(id);
    } else {
        id->pd = pd;
    }
    return sim_cm_result(error);
}

/* The extended attributes begin with the plain ones. */
SIM_EXPORT int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *wanted)
{
    return (wanted->comp_mask & ~IBV_QP_INIT_ATTR_PD) != 0
               ? sim_cm_result(EOPNOTSUPP)
               : rdma_create_qp(id, wanted->comp_mask != 0 ? wanted->pd : NULL,
                                (struct ibv_qp_init_attr *)wanted);
}

SIM_EXPORT int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd,
                               struct ibv_srq_init_attr *wanted)
{
    pd = pd != NULL ? pd : id->pd;
    if (id->srq != NULL || pd == NULL || pd->context != id->verbs) {
        return sim_cm_result(EINVAL);
    }
    id->srq = ibv_create_srq(pd, wanted);
    return id->srq == NULL ? -1 : 0;
}

SIM_EXPORT void rdma_destroy_srq(struct rdma_cm_id *id)
{
    ibv_destroy_srq(id->srq);
    id->srq = NULL;
}

static void keep_address(const struct sockaddr *address, socklen_t bytes,
                         struct sockaddr_storage *space, struct sockaddr **kept,
                         socklen_t *kept_bytes)
{
    if (*kept == NULL && address != NULL && bytes > 0) {
        *kept_bytes = sim_min(bytes, sizeof *space);
        *kept = memcpy(space, address, *kept_bytes);
    }
}

static struct rdma_addrinfo *create_info(const struct rdma_addrinfo *hints,
                                         const struct addrinfo *found)
{
    bool is_passive = (hints->ai_flags & RAI_PASSIVE) != 0;
    bool is_datagram = hints->ai_qp_type == IBV_QPT_UD || hints->ai_port_space == RDMA_PS_UDP;
    struct address_info *info = sim_alloc(sizeof *info);
    struct rdma_addrinfo *user = &info->user;
    *user = (struct rdma_addrinfo){.ai_flags = hints->ai_flags,
                                   .ai_family = found->ai_family,
                                   .ai_qp_type = is_datagram ? IBV_QPT_UD : IBV_QPT_RC,
                                   .ai_port_space = is_datagram ? RDMA_PS_UDP : RDMA_PS_TCP};
    user->ai_port_space = hints->ai_port_space != 0 ? hints->ai_port_space : user->ai_port_space;
    keep_address(is_passive ? found->ai_addr : NULL, found->ai_addrlen, &info->source,
                 &user->ai_src_addr, &user->ai_src_len);
    keep_address(is_passive ? NULL : found->ai_addr, found->ai_addrlen, &info->destination,
                 &user->ai_dst_addr, &user->ai_dst_len);
    keep_address(hints->ai_src_addr, hints->ai_src_len, &info->source, &user->ai_src_addr,
                 &user->ai_src_len);
    keep_address(hints->ai_dst_addr, hints->ai_dst_len, &info->destination, &user->ai_dst_addr,
                 &user->ai_dst_len);
    return user;
}

SIM_EXPORT int rdma_getaddrinfo(const char *node, const char *service,
                                const struct rdma_addrinfo *hints, struct rdma_addrinfo **result)
{
    if (node == NULL && service == NULL) {
        if (hints != NULL) {
            *result = create_info(hints, &(struct addrinfo){.ai_family = hints->ai_family});
        }
        return sim_cm_result(hints == NULL ? EINVAL : 0);
    }
    hints = hints != NULL ? hints : &(struct rdma_addrinfo){0};
    struct addrinfo query = {
        .ai_flags = ((hints->ai_flags & RAI_PASSIVE) != 0 ? AI_PASSIVE : 0) |
                    ((hints->ai_flags & RAI_NUMERICHOST) != 0 ? AI_NUMERICHOST : 0),
        .ai_family = hints->ai_family != AF_UNSPEC ? hints->ai_family : AF_INET,
        .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int error = getaddrinfo(node, service, &query, &found);
    if (error == 0) {
        *result = create_info(hints, found);
        freeaddrinfo(found);
    }
    return error;
}

SIM_EXPORT void rdma_freeaddrinfo(struct rdma_addrinfo *info)
{
    free(info);
}

static int prepare_passive(struct rdma_cm_id *id, const struct rdma_addrinfo *info,
                           struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted)
{
    id->pd = pd;
    if (wanted != NULL) {
        sim_cm_id_of(id)->request_qp = memcpy(sim_alloc(sizeof *wanted), wanted, sizeof *wanted);
    }
    return rdma_bind_addr(id, info->ai_src_addr);
}

static int prepare_active(struct rdma_cm_id *id, const struct rdma_addrinfo *info,
                          struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    if (rdma_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr, RESOLUTION_TIMEOUT_MS) != 0 ||
        rdma_resolve_route(id, RESOLUTION_TIMEOUT_MS) != 0) {
        return -1;
    }
    return wanted != NULL ? rdma_create_qp(id, pd, wanted) : 0;
}

SIM_EXPORT void rdma_destroy_ep(struct rdma_cm_id *id)
{
    int error = errno;
    rdma_destroy_qp(id);
    if (id->srq != NULL) {
        rdma_destroy_srq(id);
    }
    rdma_destroy_id(id);
    errno = error;
}

SIM_EXPORT int rdma_create_ep(struct rdma_cm_id **made, struct rdma_addrinfo *info,
                              struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    struct rdma_cm_id *id = NULL;
    if (rdma_create_id(NULL, &id, NULL, info->ai_port_space) != 0) {
        return -1;
    }
    if (wanted != NULL) {
        wanted->qp_type = info->ai_qp_type;
    }
    if (((info->ai_flags & RAI_PASSIVE) != 0 ? prepare_passive(id, info, pd, wanted)
                                             : prepare_active(id, info, pd, wanted)) != 0) {
        rdma_destroy_ep(id);
        return -1;
    }
    *made = id;
    return 0;
}

/* The request becomes the new identifier's event, which its next call acknowledges. */
SIM_EXPORT int rdma_get_request(struct rdma_cm_id *user, struct rdma_cm_id **made)
{
    const struct sim_cm_id *listener = sim_cm_id_of(user);
    struct rdma_cm_event *event = NULL;
    if (!listener->is_synchronous) {
        return sim_cm_result(EINVAL);
    }
    if (sim_cm_take(user->channel, &event, "rdma_get_request") != 0) {
        return -1;
    }
    event->id->event = event;
    if (listener->request_qp != NULL) {
        struct ibv_qp_init_attr wanted = *listener->request_qp;
        if (rdma_create_qp(event->id, user->pd, &wanted) != 0) {
            rdma_destroy_ep(event->id);
            return -1;
        }
    }
    *made = event->id;
    return 0;
}
