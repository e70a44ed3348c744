/* Connections, from accept or dial to close. Only the polling thread touches libevent or closes a
 * socket; other threads mark a connection as changed, and it catches up before its next poll. */
#include "transports/tcp/wire_internal.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "transports/tcp/listener.h"

/* Room for the PML's largest header, whatever the limits are. */
enum {
    FRAME_SLACK_BYTES = 128
};

void tcp_connection_changed(struct tcp_connection *connection)
{
    struct tcp_wire *wire = connection->wire;
    if (list_empty(&connection->changed_node)) {
        list_push_back(&wire->changed, &connection->changed_node);
    }
    wire->has_changes = true;
    inbox_nudge(wire->context->inbox);
}

static struct tcp_connection *add_connection(struct tcp_wire *wire, int fd, int32_t peer)
{
    struct tcp_connection *connection = memory_zeroed(1, sizeof(*connection));
    connection->wire = wire;
    connection->fd = fd;
    connection->peer = peer;
    connection->wrong_rank = -1;
    connection->dialled_by_peer = peer < 0;
    list_init(&connection->changed_node);
    list_init(&connection->output);
    tcp_input_init(connection);
    list_push_back(&wire->connections, &connection->node);
    tcp_connection_changed(connection);
    return connection;
}

static void close_socket(struct tcp_connection *connection)
{
    if (connection->wire->latest == connection) {
        connection->wire->latest = connection->wire->favourite = NULL;
    }
    if (connection->readable != NULL) {
        event_free(connection->readable);
        event_free(connection->writable);
        connection->readable = connection->writable = NULL;
    }
    if (connection->fd >= 0) {
        close(connection->fd);
        connection->fd = -1;
    }
    tcp_output_drop(connection);
}

static void free_connection(struct tcp_connection *connection)
{
    close_socket(connection);
    list_remove(&connection->node);
    list_remove(&connection->changed_node);
    free(connection->arriving);
    free(connection);
}

/* A stranger's connection just goes. Returns whether an event was posted. */
static bool end_connection(struct tcp_connection *connection, int error)
{
    struct tcp_wire *wire = connection->wire;
    if (connection->peer < 0 || connection->released) {
        free_connection(connection);
        return false;
    }
    connection->dead = true;
    close_socket(connection);
    struct tcp_event *closed = tcp_event_create(connection, TCP_EVENT_CLOSED, 0);
    closed->error = connection->error != 0 ? connection->error : error;
    closed->event.channel |= INBOX_CHANNEL_END;
    closed->wrong_rank = connection->wrong_rank;
    inbox_post(wire->context->inbox, &closed->event);
    return true;
}

static void read_from(struct tcp_connection *connection)
{
    struct tcp_wire *wire = connection->wire;
    int error = 0;
    if (!tcp_input_read(connection, &error)) {
        pthread_mutex_lock(&wire->mutex);
        end_connection(connection, error);
        pthread_mutex_unlock(&wire->mutex);
    }
}

/* While one connection has all the traffic, reading it saves asking which is readable. */
static unsigned look_at_favourite(struct inbox_lookout *lookout)
{
    enum {
        READS_PER_POLL = 16
    };
    struct tcp_wire *wire = container_of(lookout, struct tcp_wire, lookout);
    if (wire->favourite == NULL || wire->has_changes) {
        return INBOX_LOOKS_PER_POLL;
    }
    read_from(wire->favourite);
    return INBOX_LOOKS_PER_POLL / READS_PER_POLL;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct tcp_connection *connection = argument;
    struct tcp_wire *wire = connection->wire;
    if (wire->lookout.look == NULL) {
        wire->lookout.look = look_at_favourite;
        inbox_add_lookout(wire->context->inbox, &wire->lookout);
    }
    wire->favourite = wire->latest == connection ? connection : NULL;
    wire->latest = connection;
    read_from(connection);
}

static void on_writable(evutil_socket_t fd, short what, void *argument);

/* Makes libevent watch what the connection now needs. Returns whether an event was posted. */
static bool update(struct tcp_connection *connection)
{
    struct event_base *events = connection->wire->context->reactor->events;
    bool writing = !list_empty(&connection->output) && connection->error == 0;
    if (connection->released && !writing) {
        free_connection(connection);
        return false;
    }
    if (connection->dead) {
        return false;
    }
    if (connection->error != 0 && connection->stage == INPUT_HELLO) {
        return end_connection(connection, connection->error); /* It never connected. */
    }
    if (connection->readable == NULL) {
        connection->readable =
            event_new(events, connection->fd, EV_READ | EV_PERSIST, on_readable, connection);
        connection->writable =
            event_new(events, connection->fd, EV_WRITE | EV_PERSIST, on_writable, connection);
        event_add(connection->readable, NULL);
    }
    (void)(writing ? event_add(connection->writable, NULL) : event_del(connection->writable));
    return false;
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct tcp_connection *connection = argument;
    struct tcp_wire *wire = connection->wire;
    pthread_mutex_lock(&wire->mutex);
    tcp_output_flush(connection);
    update(connection);
    pthread_mutex_unlock(&wire->mutex);
}

static bool catch_up(struct reactor_client *client, bool about_to_block)
{
    (void)about_to_block;
    struct tcp_wire *wire = container_of(client, struct tcp_wire, client);
    bool posted = false;
    if (wire->has_changes) {
        pthread_mutex_lock(&wire->mutex);
        wire->has_changes = false;
        struct list *node = NULL;
        while ((node = list_pop_front(&wire->changed)) != NULL) {
            posted |= update(container_of(node, struct tcp_connection, changed_node));
        }
        pthread_mutex_unlock(&wire->mutex);
    }
    return posted;
}

static void maybe_call_as_stranger(const struct tcp_wire *wire)
{
    if (gate_wire_fault(FAULT_STRAY, FAULT_ANY) != NULL) {
        tcp_call_as_stranger(event_get_fd(wire->listeners[0]));
    }
}

static void on_acceptable(evutil_socket_t listener, short what, void *argument)
{
    (void)what;
    struct tcp_wire *wire = argument;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE,
                  "tcp: cannot accept a connection: %s; see ulimit -n", strerror(errno));
    }
    if (fd >= 0) {
        tcp_configure_socket(fd, &wire->context->params->tcp);
        pthread_mutex_lock(&wire->mutex);
        add_connection(wire, fd, -1);
        pthread_mutex_unlock(&wire->mutex);
    }
}

struct tcp_connection *tcp_wire_dial(struct tcp_wire *wire, int32_t peer,
                                     struct tcp_introduction introduction,
                                     const struct tcp_address *address)
{
    maybe_call_as_stranger(wire);
    int error = 0;
    int fd = tcp_connect(&wire->context->params->tcp, address, &error);
    if (fd < 0) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "tcp: cannot open a socket: %s; see ulimit -n",
                  strerror(errno));
    }
    pthread_mutex_lock(&wire->mutex);
    struct tcp_connection *connection = add_connection(wire, fd, peer);
    connection->introduction = introduction;
    connection->error = error;
    tcp_output_hello(connection, TCP_DIALLING);
    pthread_mutex_unlock(&wire->mutex);
    return connection;
}

void tcp_wire_answer(struct tcp_connection *connection, enum tcp_verdict verdict,
                     uint32_t link_count)
{
    maybe_call_as_stranger(connection->wire);
    pthread_mutex_lock(&connection->wire->mutex);
    connection->introduction.link_count = link_count;
    tcp_output_hello(connection, verdict);
    pthread_mutex_unlock(&connection->wire->mutex);
}

void tcp_wire_release(struct tcp_connection *connection)
{
    struct tcp_wire *wire = connection->wire;
    uint32_t channel =
        tcp_connection_channel(connection->introduction.link, connection->introduction.attempt,
                               connection->dialled_by_peer);
    inbox_withdraw(wire->context->inbox, wire->source, connection->peer, channel);
    inbox_withdraw(wire->context->inbox, wire->source, connection->peer,
                   channel | INBOX_CHANNEL_END);
    pthread_mutex_lock(&wire->mutex);
    connection->released = true;
    tcp_connection_changed(connection);
    pthread_mutex_unlock(&wire->mutex);
}

void tcp_wire_doom(struct tcp_connection *connection)
{
    pthread_mutex_lock(&connection->wire->mutex);
    if (!gate_is_exact_replay() && !connection->dead) {
        setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
        connection->error = ECONNRESET;
    }
    pthread_mutex_unlock(&connection->wire->mutex);
}

struct btl_registration *tcp_wire_expose(struct tcp_wire *wire, void *base, size_t bytes)
{
    struct tcp_window *window = memory_alloc(sizeof(*window));
    pthread_mutex_lock(&wire->mutex);
    *window = (struct tcp_window){{{(uintptr_t)base, ++wire->last_key}}, bytes};
    map_put(&wire->windows, wire->last_key, window);
    pthread_mutex_unlock(&wire->mutex);
    return &window->registration;
}

void tcp_wire_conceal(struct tcp_wire *wire, struct btl_registration *registration)
{
    pthread_mutex_lock(&wire->mutex);
    free(map_remove(&wire->windows, registration->window.key));
    pthread_mutex_unlock(&wire->mutex);
}

static bool listen_on(struct tcp_wire *wire, struct tcp_interface *interface,
                      struct hangar_error *error)
{
    const struct btl_context *context = wire->context;
    for (size_t family = 0; family < TCP_FAMILY_COUNT; family++) {
        struct tcp_address *address = &interface->addresses[family];
        if (!tcp_address_exists(address)) {
            continue;
        }
        int fd =
            tcp_listen(&context->params->tcp, context->place.rank, interface->name, address, error);
        if (fd < 0) {
            return false;
        }
        struct event *listener =
            event_new(context->reactor->events, fd, EV_READ | EV_PERSIST, on_acceptable, wire);
        event_add(listener, NULL);
        wire->listeners[wire->listener_count++] = listener;
    }
    return true;
}

struct tcp_wire *tcp_wire_open(const struct btl_context *context, struct inbox_source *source,
                               struct tcp_card *card, struct hangar_error *error)
{
    const struct tcp_params *params = &context->params->tcp;
    struct tcp_wire *wire = memory_zeroed(1, sizeof(*wire));
    wire->client.prepare = catch_up;
    wire->context = context;
    wire->source = source;
    wire->max_frame_bytes = FRAME_SLACK_BYTES + max_size((size_t)params->limits.eager_limit,
                                                         (size_t)params->limits.max_send_size);
    wire->cache_bytes = (size_t)params->endpoint_cache;
    wire->cache = memory_alloc(TCP_CACHE_HEADROOM_BYTES + wire->cache_bytes);
    pthread_mutex_init(&wire->mutex, NULL);
    list_init(&wire->connections);
    list_init(&wire->changed);
    reactor_add_client(context->reactor, &wire->client);
    for (uint32_t i = 0; i < card->count; i++) {
        if (!listen_on(wire, &card->interfaces[i], error)) {
            tcp_wire_close(wire);
            return NULL;
        }
    }
    return wire;
}

void tcp_wire_close(struct tcp_wire *wire)
{
    list_for_each (node, &wire->connections) {
        free_connection(container_of(node, struct tcp_connection, node));
    }
    struct tcp_window *window = NULL;
    for (size_t cursor = 0; (window = map_next(&wire->windows, &cursor)) != NULL;) {
        free(window);
    }
    map_clear(&wire->windows);
    for (size_t i = 0; i < wire->listener_count; i++) {
        int fd = event_get_fd(wire->listeners[i]);
        event_free(wire->listeners[i]);
        close(fd);
    }
    list_remove(&wire->client.node);
    pthread_mutex_destroy(&wire->mutex);
    free(wire->cache);
    free(wire);
}
