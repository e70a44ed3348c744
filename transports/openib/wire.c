/* The wire's life, and the descriptors that it has watched. Completions are polled by whoever makes
 * progress; connections and the device's own events are served by the event thread. */
#include "transports/openib/wire_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"

struct openib_event *openib_event_create(struct openib_wire *wire, int32_t peer,
                                         enum openib_event_kind kind, uint32_t queue, size_t bytes)
{
    struct openib_event *event = memory_alloc(sizeof(*event) + bytes);
    *event = (struct openib_event){
        .event = {.source = wire->source,
                  .peer = peer,
                  .channel = openib_channel(kind, queue),
                  .kind = kind,
                  .connects = kind == OPENIB_EVENT_READY || kind == OPENIB_EVENT_CLEAR},
        .queue = queue,
        .bytes = bytes,
    };
    return event;
}

void openib_wire_fail(struct openib_wire *wire, int32_t peer, const char *format, ...)
{
    struct openib_event *event =
        openib_event_create(wire, peer, OPENIB_EVENT_FAILED, 0, BOARD_TEXT_BYTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf((char *)event->data, event->bytes, format, arguments);
    va_end(arguments);
    inbox_post(wire->context->inbox, &event->event);
}

static void on_readable(int fd, void *argument)
{
    struct openib_wire *wire = argument;
    if (fd == wire->channel->fd) {
        openib_on_completion_event(wire);
    } else if (fd == wire->port.device->async_fd) {
        openib_on_async_event(wire);
    } else {
        pthread_mutex_lock(&wire->mutex);
        wire->connector->on_readable(wire);
        pthread_mutex_unlock(&wire->mutex);
    }
}

static enum hangar_status watch_descriptors(struct openib_wire *wire, struct reactor *events,
                                            struct hangar_error *error)
{
    const int fds[] = {wire->channel->fd, wire->port.device->async_fd, wire->connector_fds[0],
                       wire->connector_fds[1]};
    size_t count = ARRAY_LENGTH(fds) - (wire->connector_fds[1] < 0);
    for (size_t i = 0; i < count; i++) {
        if (fcntl(fds[i], F_SETFL, fcntl(fds[i], F_GETFL) | O_NONBLOCK) != 0) {
            return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot watch the RDMA device: %s",
                                    strerror(errno));
        }
    }
    for (size_t i = 0; i < count; i++) {
        reactor_watch(i == 0 ? wire->context->reactor : events, fds[i], on_readable, wire);
    }
    wire->client.prepare = openib_poll_completions;
    reactor_add_client(wire->context->reactor, &wire->client);
    return HANGAR_OK;
}

static enum hangar_status create_shared_queues(struct openib_wire *wire, struct hangar_error *error)
{
    for (uint32_t i = 0; i < wire->params->queues.count; i++) {
        const struct receive_queue *queue = &wire->params->queues.at[i];
        if (queue->per_peer) {
            continue;
        }
        struct openib_ring *ring = &wire->shared_rings[i];
        struct ibv_srq_init_attr attributes = {ring, {.max_wr = queue->count, .max_sge = 1}};
        *ring = (struct openib_ring){.wire = wire, .buffer_bytes = queue->bytes};
        ring->shared = ibv_create_srq(wire->port.pd, &attributes);
        if (ring->shared == NULL) {
            return hangar_error_set(error, HANGAR_ERR_SYSTEM,
                                    "cannot make a shared receive queue of %u buffers: %s",
                                    queue->count, strerror(errno));
        }
        wire->completions_needed += queue->count + queue->max_sends;
    }
    return HANGAR_OK;
}

static enum hangar_status create_completion_queue(struct openib_wire *wire,
                                                  struct hangar_error *error)
{
    size_t size = max_size((size_t)wire->params->cq_size, wire->completions_needed);
    size = min_size(size, (size_t)wire->port.limits.max_cqe);
    wire->channel = ibv_create_comp_channel(wire->port.device);
    if (wire->channel != NULL) {
        wire->cq = ibv_create_cq(wire->port.device, (int)size, NULL, wire->channel, 0);
    }
    if (wire->cq == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot make a completion queue: %s",
                                strerror(errno));
    }
    return HANGAR_OK;
}

struct openib_wire *openib_wire_open(const struct btl_context *context, struct inbox_source *source,
                                     struct reactor *events, enum openib_method method,
                                     struct openib_address *address, struct hangar_error *error)
{
    struct openib_wire *wire = memory_zeroed(1, sizeof(*wire));
    wire->context = context;
    wire->params = &context->params->openib;
    wire->source = source;
    wire->replays = gate_is_exact_replay();
    wire->connector = method == OPENIB_RDMACM ? &openib_rdmacm : &openib_udcm;
    wire->connector_fds[1] = -1;
    pthread_mutex_init(&wire->mutex, NULL);
    memset(address, 0, sizeof(*address));
    if (openib_port_open(&wire->port, context, method == OPENIB_RDMACM, error) != HANGAR_OK ||
        create_shared_queues(wire, error) != HANGAR_OK ||
        create_completion_queue(wire, error) != HANGAR_OK ||
        wire->connector->open(wire, address, error) != HANGAR_OK ||
        watch_descriptors(wire, events, error) != HANGAR_OK) {
        openib_wire_stop(wire);
        openib_wire_close(wire);
        return NULL;
    }
    return wire;
}

void openib_wire_stop(struct openib_wire *wire)
{
    reactor_unwatch(wire->context->reactor, wire);
    if (wire->client.prepare != NULL) {
        list_remove(&wire->client.node);
    }
    if (wire->connector_state != NULL) {
        wire->connector->close(wire);
    }
    for (uint32_t i = 0; i < wire->params->queues.count; i++) {
        openib_ring_fini(&wire->shared_rings[i]);
    }
}

void openib_wire_close(struct openib_wire *wire)
{
    if (wire->cq != NULL) {
        ibv_ack_cq_events(wire->cq, wire->unacknowledged_events);
        ibv_destroy_cq(wire->cq);
    }
    if (wire->channel != NULL) {
        ibv_destroy_comp_channel(wire->channel);
    }
    openib_port_close(&wire->port);
    map_clear(&wire->pairs);
    free(wire);
}

size_t openib_wire_largest_transfer(const struct openib_wire *wire)
{
    return wire->port.attributes.max_msg_sz;
}

static void *pin(void *owner, void *base, size_t bytes)
{
    const struct openib_wire *wire = owner;
    return ibv_reg_mr(wire->port.pd, base, bytes,
                      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
}

static void unpin(void *owner, void *handle)
{
    (void)owner;
    ibv_dereg_mr(handle);
}

struct rcache_driver openib_wire_memory(struct openib_wire *wire)
{
    return (struct rcache_driver){pin, unpin, wire};
}

uint64_t openib_remote_key(const struct rcache_entry *memory)
{
    return ((const struct ibv_mr *)memory->handle)->rkey;
}

/* A thread that began to wait would not reach one that has blocked, nor would a replay's pump. */
void openib_wire_wake_for(struct openib_wire *wire,
                          bool (*awaits_completion)(struct inbox_source *))
{
    if (!wire->context->concurrent && !wire->replays) {
        wire->awaits_completion = awaits_completion;
    }
}

struct openib_ring *openib_wire_shared_ring(struct openib_wire *wire, uint32_t queue)
{
    return &wire->shared_rings[queue];
}

void openib_wire_dial(struct openib_wire *wire, int32_t peer, const struct openib_address *address)
{
    pthread_mutex_lock(&wire->mutex);
    wire->connector->dial(wire, peer, address);
    pthread_mutex_unlock(&wire->mutex);
}
