#include "transports/openib/event_thread.h"

#include <stdlib.h>

#include "engine/base/defect.h"
#include "engine/base/lock.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/runtime/service.h"

struct client {
    struct inbox_event disconnect;
    struct openib_connection *connection;
    uint32_t id_count; /* Still connected. */
};

struct openib_event_thread {
    struct inbox_source source;
    struct service service;

    struct lock lock; /* Guards the rest. */
    struct condition disconnected;
    struct map clients;
};

static void on_disconnect(struct inbox_source *source, struct inbox_event *event)
{
    struct openib_event_thread *thread = container_of(source, struct openib_event_thread, source);
    struct client *client = container_of(event, struct client, disconnect);
    lock_acquire(&thread->lock);
    openib_connection_disconnect(client->connection);
    client->id_count = 0;
    condition_broadcast(&thread->disconnected);
    lock_release(&thread->lock);
}

static void discard(struct inbox_event *event)
{
    (void)event;
}

void openib_event_thread_add_client(struct openib_event_thread *thread, int32_t peer,
                                    struct openib_connection *connection, uint32_t id_count)
{
    struct client client = {{.source = &thread->source, .peer = peer}, connection, id_count};
    lock_acquire(&thread->lock);
    map_put(&thread->clients, (uint64_t)peer, memory_copy(&client, sizeof(client)));
    lock_release(&thread->lock);
}

void openib_event_thread_finalize(struct openib_event_thread *thread, int32_t peer)
{
    static const struct wait reason = {.kind = WAIT_SIGNAL,
                                       .text = "the condition that rdmacm has disconnected"};
    lock_acquire(&thread->lock);
    struct client *client = map_remove(&thread->clients, (uint64_t)peer);
    struct client list_end = {0};
    const struct client *awaited = client != NULL ? client : &list_end;
    if (client != NULL) {
        inbox_post(thread->service.inbox, &client->disconnect);
    } else if (defect_is_on(gate_place(), DEFECT_RDMACM_FINALIZE)) {
        list_end.id_count = gate_fault(FAULT_STALE_MEMORY, FAULT_ANY) != NULL;
    }
    while (awaited->id_count > 0) {
        condition_wait(&thread->disconnected, &thread->lock, &reason);
    }
    lock_release(&thread->lock);
    free(client);
}

struct openib_event_thread *openib_event_thread_create(struct hangar_error *error)
{
    static const char *const event_names[] = {"a request to disconnect", NULL};
    struct openib_event_thread *thread = memory_zeroed(1, sizeof(*thread));
    thread->source =
        (struct inbox_source){SOURCE_OPENIB_EVENTS, "rdmacm", event_names, on_disconnect, discard};
    if (service_init(&thread->service, &thread->source, error) != HANGAR_OK) {
        free(thread);
        return NULL;
    }
    lock_init(&thread->lock, "rdmacm client list lock", true);
    condition_init(&thread->disconnected);
    return thread;
}

struct reactor *openib_event_thread_reactor(struct openib_event_thread *thread)
{
    return &thread->service.reactor;
}

void openib_event_thread_start(struct openib_event_thread *thread)
{
    service_start(&thread->service, SERVICE_OPENIB_EVENTS, "openib events");
}

void openib_event_thread_stop(struct openib_event_thread *thread)
{
    service_stop(&thread->service);
}

void openib_event_thread_destroy(struct openib_event_thread *thread)
{
    service_fini(&thread->service);
    map_clear(&thread->clients);
    free(thread);
}
