#include "sim/rdmacm/id.h"

#include <errno.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/random.h"
#include "sim/rdmacm/protocol.h"
#include "sim/verbs/qp.h"

#define DEFAULT_ACK_TIMEOUT 19

/* What librdmacm opens once for a process. */
struct defaults {
    struct ibv_context *context;
    struct ibv_pd *pd;
};

static struct sim_table ids;

int sim_cm_result(int error)
{
    return (int)sim_result(-error);
}

static struct defaults *own_defaults(void)
{
    static struct sim_local local = {.bytes = sizeof(struct defaults)};
    struct defaults *defaults = sim_local(sim_self->process, &local);
    if (defaults->context == NULL) {
        defaults->context = sim_device_open();
        defaults->pd = sim_pd_create(defaults->context);
    }
    return defaults;
}

void sim_cm_id_attach_device(struct sim_cm_id *id)
{
    id->user.verbs = own_defaults()->context;
    id->user.pd = id->user.pd != NULL ? id->user.pd : own_defaults()->pd;
    id->user.port_num = SIM_PORT;
}

SIM_EXPORT struct ibv_context **rdma_get_devices(int *count)
{
    struct ibv_context **list = sim_alloc(2 * sizeof(void *));
    list[0] = sim_call_begin() ? own_defaults()->context : NULL;
    if (count != NULL) {
        *count = list[0] != NULL;
    }
    return list;
}

SIM_EXPORT void rdma_free_devices(struct ibv_context **list)
{
    free((void *)list);
}

static void join(struct sim_cm_id *id, struct sim_cm_channel *channel)
{
    list_remove(&id->channel_node);
    list_push_back(&channel->ids, &id->channel_node);
    id->channel = channel;
    id->user.channel = &channel->user;
}

struct sim_cm_id *sim_cm_id_create(struct sim_cm_channel *channel, size_t host)
{
    struct sim_cm_id *id = sim_alloc(sizeof *id);
    id->user.ps = RDMA_PS_TCP;
    id->user.qp_type = IBV_QPT_RC;
    id->host = host;
    id->number = sim_table_add(&ids, id);
    id->own.ack_timeout = DEFAULT_ACK_TIMEOUT;
    id->own.psn = sim_random_below(SIM_PSN_MASK);
    list_init(&id->channel_node);
    list_init(&id->port_node);
    list_init(&id->requests);
    list_init(&id->request_node);
    join(id, channel);
    return id;
}

struct sim_cm_id *sim_cm_id_find(uint32_t number)
{
    return sim_table_find(&ids, number);
}

struct sim_cm_id *sim_cm_id_find_by_peer(size_t host, uint32_t peer_number)
{
    for (uint32_t number = 0; number < ids.next; number++) {
        struct sim_cm_id *id = sim_cm_id_find(number);
        if (id != NULL && id->host == host && id->peer_number == peer_number &&
            (id->state == SIM_CM_REQUEST_RECEIVED || id->state == SIM_CM_REPLY_SENT)) {
            return id;
        }
    }
    return NULL;
}

static struct sim_cm_channel *channel_or_new(struct rdma_event_channel *channel)
{
    channel = channel != NULL ? channel : rdma_create_event_channel();
    return container_of(channel, struct sim_cm_channel, user);
}

SIM_EXPORT int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **made,
                              void *context, enum rdma_port_space space)
{
    if (!sim_call_begin()) {
        return sim_cm_result(ENODEV);
    }
    if (space != RDMA_PS_TCP) {
        bool exists = space == RDMA_PS_UDP || space == RDMA_PS_IB || space == RDMA_PS_IPOIB;
        return sim_cm_result(exists ? EOPNOTSUPP : EINVAL);
    }
    struct sim_cm_id *id = sim_cm_id_create(channel_or_new(channel), sim_self->process->host);
    id->is_synchronous = channel == NULL;
    id->user.context = context;
    *made = &id->user;
    return 0;
}

/* After this no message or event concerns it. */
static void retire(struct sim_cm_id *id)
{
    if (id->channel == NULL) {
        return;
    }
    sim_cm_abandon(id);
    sim_events_withdraw(id->channel->events, &id->source, NULL);
    sim_table_remove(&ids, id->number);
    list_remove(&id->port_node);
    list_remove(&id->channel_node);
    id->channel = NULL;
}

static void retire_with_requests(struct sim_cm_id *id)
{
    retire(id);
    for (struct list *node; (node = list_pop_front(&id->requests)) != NULL;) {
        struct sim_cm_id *request = container_of(node, struct sim_cm_id, request_node);
        retire(request);
        free(request);
    }
}

/* A listener joins a channel before its requests do, so it is met first. */
void sim_cm_ids_orphan(struct sim_cm_channel *channel)
{
    while (!list_empty(&channel->ids)) {
        retire_with_requests(container_of(channel->ids.next, struct sim_cm_id, channel_node));
    }
}

static void forget_last_event(struct sim_cm_id *id)
{
    if (id->user.event != NULL) {
        rdma_ack_cm_event(id->user.event);
        id->user.event = NULL;
    }
}

SIM_EXPORT int rdma_destroy_id(struct rdma_cm_id *user)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    retire_with_requests(id);
    forget_last_event(id);
    sim_events_await_acknowledgement(&id->source, "rdma_destroy_id");
    if (id->is_synchronous) {
        rdma_destroy_event_channel(user->channel);
    }
    free(id->request_qp);
    free(id);
    return 0;
}

static void move(struct sim_cm_id *id, struct sim_cm_channel *to)
{
    sim_events_withdraw(id->channel->events, &id->source, to->events);
    join(id, to);
}

SIM_EXPORT int rdma_migrate_id(struct rdma_cm_id *user, struct rdma_event_channel *channel)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    if (id->channel == NULL || (id->is_synchronous && channel == NULL)) {
        return sim_cm_result(EINVAL);
    }
    struct rdma_event_channel *private_channel = id->is_synchronous ? user->channel : NULL;
    move(id, channel_or_new(channel));
    list_for_each (node, &id->requests) {
        move(container_of(node, struct sim_cm_id, request_node), id->channel);
    }
    id->is_synchronous = channel == NULL;
    if (private_channel != NULL) {
        forget_last_event(id);
        rdma_destroy_event_channel(private_channel);
    }
    sim_events_await_acknowledgement(&id->source, "rdma_migrate_id");
    return 0;
}

static int set_option(struct sim_cm_id *id, int option, const void *value, size_t bytes)
{
    bool is_byte = option == RDMA_OPTION_ID_TOS || option == RDMA_OPTION_ID_ACK_TIMEOUT;
    if (bytes != (is_byte ? sizeof(uint8_t) : sizeof(int))) {
        return EINVAL;
    }
    if (option == RDMA_OPTION_ID_TOS) {
        id->path.traffic_class = *(const uint8_t *)value;
    } else if (option == RDMA_OPTION_ID_ACK_TIMEOUT) {
        id->own.ack_timeout = *(const uint8_t *)value;
    } else if (option == RDMA_OPTION_ID_AFONLY && id->state <= SIM_CM_BOUND) {
        id->is_ipv6_only = *(const int *)value != 0;
    } else if (option == RDMA_OPTION_ID_REUSEADDR &&
               (*(const int *)value != 0 ? id->state != SIM_CM_LISTENING
                                         : id->state == SIM_CM_IDLE)) {
        id->reuses_address = *(const int *)value != 0;
    } else {
        return EINVAL;
    }
    return 0;
}

SIM_EXPORT int rdma_set_option(struct rdma_cm_id *id, int level, int option, void *value,
                               size_t bytes)
{
    sim_call_begin();
    bool is_known = level == RDMA_OPTION_ID && (unsigned)option <= RDMA_OPTION_ID_ACK_TIMEOUT;
    return sim_cm_result(is_known ? set_option(sim_cm_id_of(id), option, value, bytes) : ENOSYS);
}
