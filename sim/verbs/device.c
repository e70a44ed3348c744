#include "sim/verbs/device.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/verbs/cq.h"
#include "sim/verbs/qp.h"

struct async_event {
    struct sim_event queued;
    struct ibv_async_event event;
};

/* Vendors' libraries look just past a device for its provider, to see whether it is theirs. */
static struct {
    struct ibv_device verbs;
    const void *provider;
} the_device = {.verbs = {
                    .node_type = IBV_NODE_CA,
                    .transport_type = IBV_TRANSPORT_IB,
                    .name = "rxe0",
                    .dev_name = "uverbs0",
                    .dev_path = "/sys/class/infiniband_verbs/uverbs0",
                    .ibdev_path = "/sys/class/infiniband/rxe0",
                }};

static struct sim_adapter **adapters; /* By host. */
static size_t adapter_capacity;

void *sim_verbs_fail(int error)
{
    errno = error;
    return NULL;
}

int sim_verbs_result(int error)
{
    if (error != 0) {
        errno = error;
    }
    return error;
}

uint32_t sim_queue_depth(uint32_t wanted)
{
    return wanted == 0 ? 0 : UINT32_MAX >> __builtin_clz(wanted);
}

struct sim_adapter *sim_adapter_of(size_t host)
{
    return host < adapter_capacity ? adapters[host] : NULL;
}

static struct sim_adapter *install_adapter(size_t host)
{
    adapters = sim_grow(adapters, &adapter_capacity, host, sizeof(void *));
    if (adapters[host] == NULL) {
        adapters[host] = sim_alloc(sizeof(struct sim_adapter));
        adapters[host]->host = host;
    }
    return adapters[host];
}

bool sim_device_has_room(const struct ibv_context *context, enum sim_object_kind kind)
{
    const int limits[SIM_OBJECT_KINDS] = {
        [SIM_OBJECT_PD] = sim_device_limits.max_pd, [SIM_OBJECT_MR] = sim_device_limits.max_mr,
        [SIM_OBJECT_AH] = sim_device_limits.max_ah, [SIM_OBJECT_CHANNEL] = INT32_MAX,
        [SIM_OBJECT_CQ] = sim_device_limits.max_cq, [SIM_OBJECT_SRQ] = sim_device_limits.max_srq,
        [SIM_OBJECT_QP] = sim_device_limits.max_qp};
    return sim_device_of(context)->adapter->counts[kind] < limits[kind];
}

void sim_object_add(struct sim_object *object, struct ibv_context *context,
                    enum sim_object_kind kind, void (*destroy)(struct sim_object *))
{
    struct sim_device *device = sim_device_of(context);
    *object = (struct sim_object){.device = device, .kind = kind, .destroy = destroy};
    list_push_front(&device->objects, &object->node);
    device->adapter->counts[kind]++;
}

static void remove_object(struct sim_object *object)
{
    sim_events_withdraw(object->device->async, &object->async, NULL);
    object->device->adapter->counts[object->kind]--;
    list_remove(&object->node);
    object->destroy(object);
}

int sim_object_destroy(struct sim_object *object, const char *call)
{
    if (object->users > 0) {
        return sim_verbs_result(EBUSY);
    }
    sim_events_await_acknowledgement(&object->async, call);
    remove_object(object);
    return 0;
}

void sim_object_report(struct sim_object *object, struct ibv_async_event event)
{
    struct async_event *entry = sim_alloc(sizeof *entry);
    *entry = (struct async_event){.queued.source = &object->async, .event = event};
    sim_events_post(object->device->async, &entry->queued);
}

static void close_device(struct sim_device *device)
{
    list_for_each (node, &device->objects) {
        remove_object(container_of(node, struct sim_object, node));
    }
    sim_events_close(device->async);
    list_remove(&device->process_node);
    free(device);
}

static void close_all(void *state)
{
    struct list *devices = state;
    list_for_each (node, devices) {
        close_device(container_of(node, struct sim_device, process_node));
    }
}

static struct list *own_devices(void)
{
    static struct sim_local local = {.bytes = sizeof(struct list), .release = close_all};
    return sim_local_list(sim_self->process, &local);
}

static void describe_async(const void *device, char *text, size_t capacity)
{
    snprintf(text, capacity, "on %s",
             ((const struct sim_device *)device)->verbs.context.device->name);
}

/* The header's inline functions fail as unsupported where an operation is left out here. */
struct ibv_context *sim_device_open(void)
{
    struct sim_device *device = sim_alloc(sizeof *device);
    device->process = sim_self->process;
    device->adapter = install_adapter(device->process->host);
    device->async = sim_events_open(describe_async, device);
    list_init(&device->objects);
    list_push_back(own_devices(), &device->process_node);
    device->verbs.sz = sizeof device->verbs;
    device->verbs.context = (struct ibv_context){
        .device = &the_device.verbs,
        .ops = {.poll_cq = sim_cq_poll,
                .req_notify_cq = sim_cq_request_notice,
                .post_srq_recv = sim_srq_post,
                .post_send = sim_qp_post_send,
                .post_recv = sim_qp_post_receive},
        .cmd_fd = -1,
        .async_fd = device->async->fd,
        .num_comp_vectors = 1,
        .abi_compat = __VERBS_ABI_IS_EXTENDED,
    };
    return &device->verbs.context;
}

/* Code that runs outside the simulation sees no device. */
SIM_EXPORT struct ibv_device **ibv_get_device_list(int *count)
{
    struct ibv_device **list = sim_alloc(2 * sizeof(void *));
    list[0] = sim_call_begin() ? &the_device.verbs : NULL;
    if (count != NULL) {
        *count = list[0] != NULL;
    }
    return list;
}

SIM_EXPORT void ibv_free_device_list(struct ibv_device **list)
{
    free((void *)list);
}

SIM_EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    return sim_call_begin() && device == &the_device.verbs ? sim_device_open()
                                                           : sim_verbs_fail(ENODEV);
}

SIM_EXPORT int ibv_close_device(struct ibv_context *context)
{
    sim_call_begin();
    close_device(sim_device_of(context));
    return 0;
}

SIM_EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    sim_call_begin();
    struct sim_event *taken = sim_events_take(sim_device_of(context)->async, "ibv_get_async_event");
    if (taken == NULL) {
        return -1;
    }
    *event = container_of(taken, struct async_event, queued)->event;
    free(taken);
    return 0;
}

static struct sim_object *subject_of(const struct ibv_async_event *event)
{
    switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
        return &sim_cq_of(event->element.cq)->object;
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        return &sim_srq_of(event->element.srq)->object;
    default:
        return &sim_qp_of(event->element.qp)->object;
    }
}

SIM_EXPORT void ibv_ack_async_event(struct ibv_async_event *event)
{
    sim_call_begin();
    sim_events_acknowledge(&subject_of(event)->async, 1);
}
