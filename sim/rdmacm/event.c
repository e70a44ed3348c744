/* Event channels, and what librdmacm itself does when it takes an event. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/net/host.h"
#include "sim/rdmacm/id.h"

struct event {
    struct sim_event queued;
    struct rdma_cm_event user;
    uint8_t private_data[];
};

static struct sim_cm_channel *channel_of(const struct rdma_event_channel *channel)
{
    return container_of(channel, struct sim_cm_channel, user);
}

/* States that wait for the peer, the most telling first. */
static const struct expectation {
    enum sim_cm_state state;
    const char *words;
} expectations[] = {
    {SIM_CM_REQUEST_SENT, "for an answer to its connection request"},
    {SIM_CM_REPLY_SENT, "for the confirmation of a connection"},
    {SIM_CM_DISCONNECT_SENT, "for an answer to its disconnection"},
    {SIM_CM_LISTENING, "listening on port"},
    {SIM_CM_ESTABLISHED, "on a connection"},
};

static const struct sim_cm_id *find_in_state(const struct sim_cm_channel *channel,
                                             enum sim_cm_state state)
{
    list_for_each (node, &channel->ids) {
        const struct sim_cm_id *id = container_of(node, struct sim_cm_id, channel_node);
        if (id->state == state) {
            return id;
        }
    }
    return NULL;
}

static void describe_channel(const void *channel, char *text, size_t capacity)
{
    for (size_t i = 0; i < SIM_COUNT(expectations); i++) {
        const struct sim_cm_id *id = find_in_state(channel, expectations[i].state);
        if (id != NULL && id->state == SIM_CM_LISTENING) {
            snprintf(text, capacity, "%s %u", expectations[i].words,
                     ntohs(id->user.route.addr.src_sin.sin_port));
            return;
        }
        if (id != NULL) {
            snprintf(text, capacity, "%s (peer %s)", expectations[i].words,
                     sim_host_name(id->peer_host));
            return;
        }
    }
    snprintf(text, capacity, "with no listener or connection");
}

static void close_channel(struct sim_cm_channel *channel)
{
    sim_cm_ids_orphan(channel);
    sim_events_close(channel->events);
    list_remove(&channel->process_node);
    free(channel);
}

static void close_all(void *state)
{
    struct list *channels = state;
    list_for_each (node, channels) {
        close_channel(container_of(node, struct sim_cm_channel, process_node));
    }
}

SIM_EXPORT struct rdma_event_channel *rdma_create_event_channel(void)
{
    static struct sim_local local = {.bytes = sizeof(struct list), .release = close_all};
    if (!sim_call_begin()) {
        return sim_verbs_fail(ENODEV);
    }
    struct sim_cm_channel *channel = sim_alloc(sizeof *channel);
    channel->events = sim_events_open(describe_channel, channel);
    channel->user.fd = channel->events->fd;
    list_init(&channel->ids);
    list_push_back(sim_local_list(sim_self->process, &local), &channel->process_node);
    return &channel->user;
}

SIM_EXPORT void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    sim_call_begin();
    close_channel(channel_of(channel));
}

void sim_cm_post(struct rdma_cm_event user)
{
    struct sim_cm_id *owner = sim_cm_id_of(user.listen_id != NULL ? user.listen_id : user.id);
    struct rdma_conn_param *parameters = &user.param.conn;
    struct event *event = sim_alloc(sizeof *event + parameters->private_data_len);
    if (parameters->private_data_len > 0) {
        parameters->private_data =
            memcpy(event->private_data, parameters->private_data, parameters->private_data_len);
    }
    event->queued.source = &owner->source;
    event->user = user;
    sim_events_post(owner->channel->events, &event->queued);
}

static void hand_over_request(struct sim_cm_id *listener, struct sim_cm_id *id)
{
    list_remove(&id->request_node);
    listener->request_count--;
    id->user.context = listener->user.context;
    sim_cm_id_attach_device(id);
    if (listener->is_synchronous) {
        rdma_migrate_id(&id->user, NULL);
    }
}

static void act_on(struct rdma_cm_event *event)
{
    struct sim_cm_id *id = sim_cm_id_of(event->id);
    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        hand_over_request(sim_cm_id_of(event->listen_id), id);
    } else if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED) {
        sim_cm_id_attach_device(id);
    } else if (event->event == RDMA_CM_EVENT_REJECTED) {
        sim_cm_move_qp(id, IBV_QPS_ERR);
    } else if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE && id->user.qp != NULL) {
        event->status = -sim_cm_complete_connection(id);
        event->event = event->status == 0 ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_ERROR;
    }
}

int sim_cm_take(struct rdma_event_channel *channel, struct rdma_cm_event **event, const char *call)
{
    struct sim_event *taken = sim_events_take(channel_of(channel)->events, call);
    if (taken == NULL) {
        return -1;
    }
    struct rdma_cm_event *user = &container_of(taken, struct event, queued)->user;
    act_on(user);
    *event = user;
    return 0;
}

SIM_EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    sim_call_begin();
    return event == NULL ? sim_cm_result(EINVAL) : sim_cm_take(channel, event, "rdma_get_cm_event");
}

SIM_EXPORT int rdma_ack_cm_event(struct rdma_cm_event *user)
{
    sim_call_begin();
    if (user == NULL) {
        return sim_cm_result(EINVAL);
    }
    struct event *event = container_of(user, struct event, user);
    sim_events_acknowledge(event->queued.source, 1);
    free(event);
    return 0;
}

int sim_cm_finish(struct sim_cm_id *id, const char *call)
{
    if (!id->is_synchronous) {
        return 0;
    }
    if (id->user.event != NULL) {
        rdma_ack_cm_event(id->user.event);
        id->user.event = NULL;
    }
    if (sim_cm_take(id->user.channel, &id->user.event, call) != 0) {
        return -1;
    }
    const struct rdma_cm_event *event = id->user.event;
    return sim_cm_result(event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : -event->status);
}

/* With no rsockets, this is all that is left of it. */
int rpoll(struct pollfd *queries, nfds_t count, int timeout_ms);
SIM_EXPORT int rpoll(struct pollfd *queries, nfds_t count, int timeout_ms)
{
    return poll(queries, count, timeout_ms);
}
