#include "engine/runtime/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/list.h"
#include "engine/base/memory.h"
#include "engine/runtime/modex.h"

struct connection {
    struct list node;
    struct runtime_server *server;
    struct bufferevent *socket;
    struct member *member; /* NULL until it has said HELLO. */
};

/* A GET or FENCE that cannot be answered yet. */
struct deferred {
    struct list node;
    struct member *asker;
    uint32_t request;
    char key[RUNTIME_KEY_BYTES];
};

struct member {
    struct connection *connection;
    bool joined, committed, said_bye;
    struct list gets;
    uint32_t fences;
};

struct fence {
    struct list node;
    uint32_t ordinal, arrivals;
    struct list requests;
};

struct runtime_server {
    struct board *board;
    struct job *job;
    struct evconnlistener *listener;
    struct member *members;
    struct list connections, fences;
    bool end_announced;
};

static uint32_t rank_of(const struct runtime_server *server, const struct member *member)
{
    return (uint32_t)(member - server->members);
}

static void send_to(struct member *member, struct runtime_header header, const void *payload)
{
    if (member->connection != NULL) {
        bufferevent_write(member->connection->socket, &header, sizeof(header));
        if (header.payload_bytes > 0) {
            bufferevent_write(member->connection->socket, payload, header.payload_bytes);
        }
    }
}

static void announce_end(struct runtime_server *server, const struct member *cause, uint32_t type)
{
    struct runtime_header header = {.type = type, .rank = rank_of(server, cause)};
    for (uint32_t rank = 0; rank < server->job->rank_count && !server->end_announced; rank++) {
        if (rank != header.rank) {
            send_to(&server->members[rank], header, NULL);
        }
    }
    server->end_announced = true;
}

static void defer(struct list *list, struct member *asker, uint32_t request, const uint8_t *key)
{
    struct deferred *deferred = memory_zeroed(1, sizeof(*deferred));
    asker->connection->server->job->server_bytes += sizeof(*deferred);
    deferred->asker = asker;
    deferred->request = request;
    if (key != NULL) {
        memcpy(deferred->key, key, RUNTIME_KEY_BYTES);
    }
    list_push_back(list, &deferred->node);
}

static void free_deferred(struct runtime_server *server, struct list *list)
{
    struct list *node = NULL;
    while ((node = list_pop_front(list)) != NULL) {
        server->job->server_bytes -= sizeof(struct deferred);
        free(container_of(node, struct deferred, node));
    }
}

static void answer_gets(struct runtime_server *server, struct member *owner)
{
    list_for_each (node, &owner->gets) {
        const struct deferred *get = container_of(node, struct deferred, node);
        const struct modex_entry *entry =
            modex_find(server->board, rank_of(server, owner), get->key);
        struct runtime_header reply = {.type = RUNTIME_NOT_FOUND, .request = get->request};
        if (entry != NULL) {
            reply.type = RUNTIME_DONE;
            reply.payload_bytes = (uint32_t)entry->value_bytes;
        }
        send_to(get->asker, reply, entry != NULL ? entry->value : NULL);
    }
    free_deferred(server, &owner->gets);
}

static struct fence *fence_numbered(struct runtime_server *server, uint32_t ordinal)
{
    list_for_each (node, &server->fences) {
        if (container_of(node, struct fence, node)->ordinal == ordinal) {
            return container_of(node, struct fence, node);
        }
    }
    struct fence *fence = memory_zeroed(1, sizeof(*fence));
    fence->ordinal = ordinal;
    list_init(&fence->requests);
    list_push_back(&server->fences, &fence->node);
    return fence;
}

static void free_fence(struct runtime_server *server, struct fence *fence)
{
    list_remove(&fence->node);
    free_deferred(server, &fence->requests);
    free(fence);
}

static void enter_fence(struct runtime_server *server, struct member *member, uint32_t request)
{
    struct fence *fence = fence_numbered(server, member->fences++);
    defer(&fence->requests, member, request, NULL);
    if (++fence->arrivals < server->job->rank_count) {
        return;
    }
    list_for_each (node, &fence->requests) {
        const struct deferred *entry = container_of(node, struct deferred, node);
        send_to(entry->asker, (struct runtime_header){RUNTIME_DONE, entry->request, 0, 0}, NULL);
    }
    free_fence(server, fence);
}

static bool greet(struct connection *connection, const struct runtime_header *header,
                  const uint8_t *secret)
{
    const struct job *job = connection->server->job;
    if (header->type != RUNTIME_HELLO || header->payload_bytes != JOB_SECRET_BYTES ||
        !job_admits(job, secret, header->rank) ||
        connection->server->members[header->rank].joined) {
        return false;
    }
    connection->member = &connection->server->members[header->rank];
    connection->member->connection = connection;
    connection->member->joined = true;
    return true;
}

static bool serve_get(struct runtime_server *server, struct member *asker,
                      const struct runtime_header *header, const uint8_t *key)
{
    if (header->rank >= server->job->rank_count || header->payload_bytes != RUNTIME_KEY_BYTES) {
        return false;
    }
    struct member *owner = &server->members[header->rank];
    defer(&owner->gets, asker, header->request, key);
    if (owner->committed) {
        answer_gets(server, owner);
    }
    return true;
}

static bool serve_put(struct runtime_server *server, struct member *member,
                      const struct runtime_header *header, const uint8_t *payload)
{
    if (header->payload_bytes < RUNTIME_KEY_BYTES) {
        return false;
    }
    size_t value_bytes = header->payload_bytes - RUNTIME_KEY_BYTES;
    server->job->server_bytes += (int64_t)(sizeof(struct modex_entry) + value_bytes);
    return modex_add(server->board, rank_of(server, member), (const char *)payload,
                     payload + RUNTIME_KEY_BYTES, value_bytes) == HANGAR_OK;
}

/* False if the message breaks the protocol. */
static bool serve(struct runtime_server *server, struct member *member,
                  const struct runtime_header *header, const uint8_t *payload)
{
    switch (header->type) {
    case RUNTIME_PUT:
        return serve_put(server, member, header, payload);
    case RUNTIME_COMMIT:
        member->committed = true;
        answer_gets(server, member);
        return true;
    case RUNTIME_GET:
        return serve_get(server, member, header, payload);
    case RUNTIME_FENCE:
        enter_fence(server, member, header->request);
        return true;
    case RUNTIME_ABORT:
        announce_end(server, member, RUNTIME_PEER_ABORTED);
        return true;
    case RUNTIME_BYE:
        member->said_bye = true;
        send_to(member, (struct runtime_header){RUNTIME_DONE, header->request, 0, 0}, NULL);
        send_to(member, (struct runtime_header){RUNTIME_HANGING_UP, header->request, 0, 0}, NULL);
        return true;
    default:
        return false;
    }
}

static void close_connection(struct connection *connection)
{
    struct member *member = connection->member;
    if (member != NULL) {
        member->connection = NULL;
        if (!member->said_bye) {
            announce_end(connection->server, member, RUNTIME_PEER_DIED);
        }
    }
    list_remove(&connection->node);
    bufferevent_free(connection->socket);
    connection->server->job->server_bytes -= sizeof(*connection);
    free(connection);
}

static void on_readable(struct bufferevent *socket, void *argument)
{
    struct connection *connection = argument;
    struct evbuffer *input = bufferevent_get_input(socket);
    struct runtime_header header;
    const uint8_t *payload = NULL;
    enum runtime_framing framing = RUNTIME_PARTIAL;
    while ((framing = runtime_peek_message(input, &header, &payload)) == RUNTIME_WHOLE) {
        bool sound = connection->member == NULL
                         ? greet(connection, &header, payload)
                         : serve(connection->server, connection->member, &header, payload);
        if (!sound) {
            break;
        }
        evbuffer_drain(input, sizeof(header) + header.payload_bytes);
    }
    if (framing != RUNTIME_PARTIAL) {
        close_connection(connection);
    }
}

static void on_closed(struct bufferevent *socket, short what, void *connection)
{
    (void)socket;
    (void)what;
    close_connection(connection);
}

static void on_accepted(struct evconnlistener *listener, evutil_socket_t fd,
                        struct sockaddr *address, int address_bytes, void *argument)
{
    (void)address;
    (void)address_bytes;
    struct runtime_server *server = argument;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct bufferevent *socket =
        bufferevent_socket_new(evconnlistener_get_base(listener), fd, BEV_OPT_CLOSE_ON_FREE);
    if (socket == NULL) {
        evutil_closesocket(fd);
        return;
    }
    struct connection *connection = memory_zeroed(1, sizeof(*connection));
    server->job->server_bytes += sizeof(*connection);
    connection->server = server;
    connection->socket = socket;
    list_push_back(&server->connections, &connection->node);
    bufferevent_setcb(socket, on_readable, NULL, on_closed, connection);
    bufferevent_enable(socket, EV_READ);
}

struct runtime_server *runtime_server_start(struct event_base *events, struct board *board,
                                            struct hangar_error *error)
{
    struct job *job = &board->job;
    struct runtime_server *server = memory_zeroed(1, sizeof(*server));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {job->server_address}};
    socklen_t address_bytes = sizeof(address);
    server->listener = evconnlistener_new_bind(
        events, on_accepted, server, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
        (int)max_size(job->rank_count, SOMAXCONN), (struct sockaddr *)&address, sizeof(address));
    if (server->listener == NULL) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot listen for the ranks: %s",
                         strerror(errno));
        free(server);
        return NULL;
    }
    getsockname(evconnlistener_get_fd(server->listener), (struct sockaddr *)&address,
                &address_bytes);
    job->server_port = address.sin_port;
    server->board = board;
    server->job = job;
    modex_open(board);
    server->members = memory_zeroed(job->rank_count, sizeof(*server->members));
    job->server_bytes = (int64_t)(sizeof(*server) + job->rank_count * sizeof(*server->members));
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        list_init(&server->members[rank].gets);
    }
    list_init(&server->connections);
    list_init(&server->fences);
    return server;
}

void runtime_server_stop(struct runtime_server *server)
{
    server->end_announced = true;
    list_for_each (node, &server->connections) {
        close_connection(container_of(node, struct connection, node));
    }
    list_for_each (node, &server->fences) {
        free_fence(server, container_of(node, struct fence, node));
    }
    for (uint32_t rank = 0; rank < server->job->rank_count; rank++) {
        free_deferred(server, &server->members[rank].gets);
    }
    evconnlistener_free(server->listener);
    free(server->members);
    free(server);
}
