/* The openib module: its life, the events that it is handed, and registration. A port that cannot
 * be used leaves it disabled, so that the job runs on if other transports reach every peer. */
#include "transports/openib/openib.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/runtime/client.h"
#include "transports/openib/event_thread.h"
#include "transports/openib/internal.h"

enum {
    EXIT_UNAVAILABLE = 69
};

/* ---- Events. ---- */

static struct openib_event *event_holding(const void *data)
{
    return container_of(data, struct openib_event, data);
}

static void *hold(const void *data)
{
    event_holding(data)->users++;
    return event_holding(data);
}

static void release(struct btl *btl, void *held)
{
    struct openib *openib = openib_of(btl);
    struct openib_event *message = held;
    lock_acquire(&openib->lock);
    if (--message->users == 0) {
        openib_flow_on_finished(openib_endpoint_find(openib, message->event.peer), message);
        free(message);
    }
    lock_release(&openib->lock);
}

static void on_message(struct openib *openib, struct openib_event *message)
{
    lock_acquire(&openib->lock);
    struct btl_endpoint *from = &openib_endpoint_find(openib, message->event.peer)->endpoint;
    lock_release(&openib->lock);
    message->users = 1;
    if (!message->header.is_credit_message) {
        struct btl_receiver *receiver = openib->btl.context->receiver;
        receiver->on_receive(receiver, from, message->header.tag, message->data, message->bytes);
    }
    release(&openib->btl, message);
    from->link->received++;
}

static void on_connection_event(struct openib *openib, struct openib_event *event)
{
    int32_t peer = event->event.peer;
    lock_acquire(&openib->lock);
    struct openib_endpoint *endpoint = openib_endpoint_find(openib, peer);
    if (event->event.kind == OPENIB_EVENT_CLEAR) {
        openib_endpoint_on_clear(endpoint);
    } else {
        openib_endpoint_on_ready(endpoint, event->connection);
    }
    lock_release(&openib->lock);
    if (event->event.kind == OPENIB_EVENT_READY && openib->method == OPENIB_RDMACM &&
        (int32_t)openib->btl.context->place.rank < peer) {
        openib_event_thread_add_client(openib->event_thread, peer, event->connection,
                                       openib->params->queues.count);
    }
    free(event);
}

static _Noreturn void on_failure(const struct openib_event *event)
{
    if (event->event.peer == WAIT_NOBODY) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "openib cannot go on: %s", event->data);
    }
    gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "the openib connection to rank %d failed: %s",
              event->event.peer, event->data);
}

static void handle_event(struct inbox_source *source, struct inbox_event *event)
{
    struct openib *openib = container_of(source, struct openib, source);
    if (event->kind == OPENIB_EVENT_DONE) {
        openib_on_done(openib, container_of(event, struct openib_frag, work.completion));
    } else if (event->kind == OPENIB_EVENT_MESSAGE) {
        on_message(openib, container_of(event, struct openib_event, event));
    } else if (event->kind == OPENIB_EVENT_FAILED) {
        on_failure(container_of(event, struct openib_event, event));
    } else {
        on_connection_event(openib, container_of(event, struct openib_event, event));
    }
}

static void discard_event(struct inbox_event *event)
{
    if (event->kind != OPENIB_EVENT_DONE) {
        free(container_of(event, struct openib_event, event));
    }
}

/* ---- Peers and memory. ---- */

static enum hangar_status add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **result)
{
    struct openib *openib = openib_of(btl);
    if (btl->disabled != NULL || peer == (int32_t)btl->context->place.rank) {
        return HANGAR_ERR_UNREACHABLE;
    }
    struct openib_address address;
    enum hangar_status status =
        runtime_get(btl->context->runtime, peer, OPENIB_MODEX_KEY, &address, sizeof(address));
    if (status != HANGAR_OK) {
        return btl_lookup_status(status);
    }
    lock_acquire(&openib->lock);
    struct openib_endpoint *endpoint = openib_endpoint_find(openib, peer);
    endpoint->address = address;
    lock_release(&openib->lock);
    *result = &endpoint->endpoint;
    return HANGAR_OK;
}

static struct btl_registration *register_memory(struct btl *btl, void *base, size_t bytes)
{
    struct rcache_entry *memory =
        rcache_acquire(openib_of(btl)->cache, base, bytes, RCACHE_PROGRAM_MEMORY);
    if (memory == NULL) {
        return NULL;
    }
    struct openib_registration *made = memory_alloc(sizeof(*made));
    *made = (struct openib_registration){{{(uintptr_t)base, openib_remote_key(memory)}}, memory};
    return &made->registration;
}

static void deregister_memory(struct btl *btl, struct btl_registration *registration)
{
    struct openib_registration *made =
        container_of(registration, struct openib_registration, registration);
    rcache_release(openib_of(btl)->cache, made->memory);
    free(made);
}

/* ---- The module. ---- */

static void close_port(struct openib *openib)
{
    struct openib_endpoint *endpoint = NULL;
    for (size_t cursor = 0; openib->method == OPENIB_RDMACM &&
                            (endpoint = map_next(&openib->endpoints, &cursor)) != NULL;) {
        openib_event_thread_finalize(openib->event_thread, endpoint->endpoint.peer);
    }
    gate_on_inspect(NULL, openib);
    openib_event_thread_stop(openib->event_thread);
    openib_wire_stop(openib->wire);
    openib_event_thread_destroy(openib->event_thread);
    rcache_destroy(openib->cache);
    openib_wire_close(openib->wire);
    openib_free_buffers(openib);
    for (size_t cursor = 0; (endpoint = map_next(&openib->endpoints, &cursor)) != NULL;) {
        free(endpoint);
    }
    map_clear(&openib->endpoints);
    pool_fini(&openib->frags);
}

static void close_btl(struct btl *btl)
{
    if (btl->disabled == NULL) {
        close_port(openib_of(btl));
    }
    free(openib_of(btl));
}

static bool allows(const struct openib_params *params, const char *method)
{
    if (params->cpc_include[0] != '\0') {
        return params_selects(params->cpc_include, method);
    }
    return params->cpc_exclude[0] == '\0' || !params_selects(params->cpc_exclude, method);
}

static enum hangar_status choose_method(struct openib *openib)
{
    const struct openib_params *params = openib->params;
    bool udcm = allows(params, "udcm");
    bool rdmacm = allows(params, "rdmacm") && params->queues.at[0].per_peer;
    bool prefers_rdmacm = params->rdmacm_priority > params->udcm_priority;
    openib->method = rdmacm && (!udcm || prefers_rdmacm) ? OPENIB_RDMACM : OPENIB_UDCM;
    if (udcm || rdmacm) {
        return HANGAR_OK;
    }
    if (!allows(params, "rdmacm")) {
        return hangar_error_set(&openib->disabled, HANGAR_ERR_INVALID,
                                "btl_openib_cpc_exclude leaves no connection method");
    }
    return hangar_error_set(&openib->disabled, HANGAR_ERR_INVALID,
                            "rdmacm needs a per-peer queue first; use udcm, or add --mca "
                            "btl_openib_receive_queues P,65536,256,192,128:%s",
                            params->receive_queues);
}

/* Whether there is a port, and its largest transfer, steer the protocol. */
static enum hangar_status open_port(struct openib *openib, struct openib_address *address)
{
    struct openib_event_thread *thread = openib_event_thread_create(&openib->disabled);
    if (thread != NULL) {
        openib->wire = openib_wire_open(openib->btl.context, &openib->source,
                                        openib_event_thread_reactor(thread), openib->method,
                                        address, &openib->disabled);
    }
    size_t observed = openib->wire != NULL ? openib_wire_largest_transfer(openib->wire) : 0;
    size_t largest = (size_t)gate_choose(CHOICE_LARGEST_TRANSFER, (int64_t)observed);
    if (largest > 0 && openib->wire == NULL) {
        gate_fail(FAILURE_ENGINE, EXIT_UNAVAILABLE, "the recorded run used openib, but %s",
                  openib->disabled.text);
    }
    if (largest == 0 && openib->wire != NULL) {
        openib_wire_stop(openib->wire);
        openib_wire_close(openib->wire);
        hangar_error_set(&openib->disabled, HANGAR_OK, "the recorded run had no usable RDMA port");
    }
    if (largest == 0 && thread != NULL) {
        openib_event_thread_destroy(thread);
    }
    openib->event_thread = thread;
    openib->btl.get_limit_bytes = largest;
    return largest > 0 ? HANGAR_OK : HANGAR_ERR_UNREACHABLE;
}

static void start(struct openib *openib)
{
    const struct btl_context *context = openib->btl.context;
    struct btl_limits *limits = &openib->btl.limits;
    limits->rdma_pipeline_frag_size =
        (int64_t)min_size((size_t)limits->rdma_pipeline_frag_size, openib->btl.get_limit_bytes);
    struct rcache_driver driver = openib_wire_memory(openib->wire);
    openib->cache = rcache_create(context, &driver);
    lock_init(&openib->lock, "openib lock", context->concurrent);
    pool_init(&openib->frags, "openib descriptors", "btl_openib_free_list_max",
              sizeof(struct openib_frag), &limits->free_list);
    for (uint32_t queue = 0; queue < openib->params->queues.count; queue++) {
        openib->queues[queue].entry = &openib->params->queues.at[queue];
        list_init(&openib->queues[queue].starved_lanes);
    }
    inbox_add_source(context->inbox, &openib->source);
    openib_wire_wake_for(openib->wire, openib_awaits_completion);
    gate_on_inspect(openib_inspect, openib);
    openib_event_thread_start(openib->event_thread);
}

static enum hangar_status open_btl(const struct btl_context *context, struct btl **btl,
                                   struct hangar_error *error)
{
    static const struct btl_ops ops = {
        add_peer,   openib_alloc, openib_send, register_memory,   deregister_memory, openib_put,
        openib_get, close_btl,    hold,        .release = release};
    static const char *const event_names[] = {"a connection's queue pairs",
                                              "clear-to-send",
                                              "a failure",
                                              "a message",
                                              "the completion of a work request",
                                              NULL};
    (void)error;
    struct openib *openib = memory_zeroed(1, sizeof(*openib));
    const struct openib_params *params = openib->params = &context->params->openib;
    openib->record = board_rank(context->place.board, context->place.rank);
    openib->source =
        (struct inbox_source){SOURCE_OPENIB, "openib", event_names, handle_event, discard_event};
    openib->btl = (struct btl){.name = "openib",
                               .ops = &ops,
                               .context = context,
                               .limits = params->limits,
                               .reorders = params->queues.count > 1,
                               .pins_memory = true,
                               .closes_together = true,
                               .device = &params->device};
    openib->btl.limits.flags &= BTL_SEND | BTL_PUT | BTL_GET;
    *btl = &openib->btl;
    struct openib_address address;
    if (choose_method(openib) != HANGAR_OK || open_port(openib, &address) != HANGAR_OK) {
        openib->btl.disabled = openib->disabled.text;
        return HANGAR_OK;
    }
    start(openib);
    return runtime_put(context->runtime, OPENIB_MODEX_KEY, &address, sizeof(address));
}

const struct btl_component btl_openib_component = {"openib", open_btl};
