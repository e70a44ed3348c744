/* Reading. A connection always wants some number of bytes at some place: a hello, a header, or a
 * body. One read fills that place directly and takes what follows into the cache, from where it is
 * dealt out to the next places. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "transports/tcp/wire_internal.h"

static void want(struct tcp_connection *connection, enum tcp_input_stage stage, void *place,
                 size_t bytes)
{
    connection->stage = stage;
    connection->wanted = place;
    connection->wanted_bytes = bytes;
}

void tcp_input_init(struct tcp_connection *connection)
{
    want(connection, INPUT_HELLO, &connection->hello, sizeof(connection->hello));
}

struct tcp_event *tcp_event_create(const struct tcp_connection *connection,
                                   enum tcp_event_kind kind, size_t data_bytes)
{
    struct tcp_event *event = inbox_event_alloc(sizeof(*event) + data_bytes);
    *event = (struct tcp_event){
        .event = {.source = connection->wire->source,
                  .peer = connection->peer,
                  .channel = tcp_connection_channel(connection->introduction.link,
                                                    connection->introduction.attempt,
                                                    connection->dialled_by_peer),
                  .kind = kind,
                  .connects = kind <= TCP_EVENT_CLOSED,
                  .needs_sender = kind == TCP_EVENT_FRAME || kind == TCP_EVENT_PUT},
        .bytes = data_bytes,
    };
    return event;
}

static void post_and_want_header(struct tcp_connection *connection, struct tcp_event *event)
{
    connection->arriving = NULL;
    want(connection, INPUT_HEADER, &connection->frame, sizeof(connection->frame));
    inbox_post(connection->wire->context->inbox, &event->event);
}

/* A rank that was dialled by mistake says who it is, and posts nothing. */
static bool take_call(struct tcp_connection *connection, uint32_t rank)
{
    const struct tcp_hello *hello = &connection->hello;
    if (hello->verdict != TCP_DIALLING) {
        return false;
    }
    connection->introduction = hello->introduction;
    if (hello->to != rank || hello->from == rank) {
        tcp_wire_answer(connection, TCP_MISDIALLED, 1);
        return false;
    }
    connection->peer = (int32_t)hello->from;
    return true;
}

static bool take_answer(struct tcp_connection *connection, uint32_t rank)
{
    const struct tcp_hello *hello = &connection->hello;
    if (hello->verdict == TCP_MISDIALLED) {
        connection->wrong_rank = (int32_t)hello->from;
    }
    return hello->to == rank && hello->from == (uint32_t)connection->peer &&
           (hello->verdict == TCP_ADOPTED || hello->verdict == TCP_CROSSED);
}

static bool take_hello(struct tcp_connection *connection)
{
    static const enum tcp_event_kind kinds[] = {[TCP_DIALLING] = TCP_EVENT_OFFERED,
                                                [TCP_ADOPTED] = TCP_EVENT_CONNECTED,
                                                [TCP_CROSSED] = TCP_EVENT_CROSSED};
    const struct tcp_hello *hello = &connection->hello;
    const struct world_place *place = &connection->wire->context->place;
    if (!tcp_hello_is_ours(hello, place) ||
        !(connection->dialled_by_peer ? take_call : take_answer)(connection, place->rank)) {
        return false;
    }
    struct tcp_event *event = tcp_event_create(connection, kinds[hello->verdict], 0);
    event->connection = connection->dialled_by_peer ? connection : NULL;
    event->link_count = hello->introduction.link_count;
    post_and_want_header(connection, event);
    return true;
}

static bool take_header(struct tcp_connection *connection)
{
    const struct tcp_frame_header *frame = &connection->frame;
    if (frame->type == TCP_FRAME_PUT) {
        want(connection, INPUT_WINDOW, &connection->window, sizeof(connection->window));
        return true;
    }
    if (frame->type != TCP_FRAME_SEND || frame->bytes > connection->wire->max_frame_bytes) {
        return false;
    }
    connection->arriving = tcp_event_create(connection, TCP_EVENT_FRAME, frame->bytes);
    connection->arriving->tag = frame->tag;
    want(connection, INPUT_BODY, connection->arriving->data, frame->bytes);
    return true;
}

static bool take_window(struct tcp_connection *connection)
{
    struct tcp_wire *wire = connection->wire;
    uint64_t address = connection->window.address;
    size_t bytes = connection->frame.bytes;
    if (bytes == 0) {
        post_and_want_header(connection, tcp_event_create(connection, TCP_EVENT_PUT, 0));
        return true;
    }
    pthread_mutex_lock(&wire->mutex);
    const struct tcp_window *window = map_get(&wire->windows, connection->window.key);
    bool inside = window != NULL && bytes <= window->bytes &&
                  address - window->registration.window.address <= window->bytes - bytes;
    pthread_mutex_unlock(&wire->mutex);
    if (inside) {
        connection->arriving = tcp_event_create(connection, TCP_EVENT_PUT, 0);
        want(connection, INPUT_BODY, (void *)(uintptr_t)address, bytes);
    }
    return inside;
}

/* What was wanted has come. False if it breaks the protocol. */
static bool take_stage(struct tcp_connection *connection)
{
    switch (connection->stage) {
    case INPUT_HELLO:
        return take_hello(connection);
    case INPUT_HEADER:
        return take_header(connection);
    case INPUT_WINDOW:
        return take_window(connection);
    default:
        post_and_want_header(connection, connection->arriving);
        return true;
    }
}

static bool deal_out(struct tcp_connection *connection, const uint8_t *cached, size_t cached_bytes)
{
    for (;;) {
        size_t taken = min_size(cached_bytes, connection->wanted_bytes);
        memcpy(connection->wanted, cached, taken);
        connection->wanted += taken;
        connection->wanted_bytes -= taken;
        cached += taken;
        cached_bytes -= taken;
        if (connection->wanted_bytes > 0) {
            return true;
        }
        if (!take_stage(connection)) {
            return false;
        }
    }
}

/* Takes what is wanted and a cacheful, and says how much of it went straight to its place. A header
 * goes through the cache, since the kernel fills one place sooner than two. */
static ssize_t receive(const struct tcp_connection *connection, size_t *direct_bytes)
{
    const struct tcp_wire *wire = connection->wire;
    if (connection->wanted_bytes <= TCP_CACHE_HEADROOM_BYTES) {
        *direct_bytes = 0;
        return recv(connection->fd, wire->cache, connection->wanted_bytes + wire->cache_bytes, 0);
    }
    struct iovec places[] = {{connection->wanted, connection->wanted_bytes},
                             {wire->cache, wire->cache_bytes}};
    ssize_t count = readv(connection->fd, places, ARRAY_LENGTH(places));
    *direct_bytes = min_size((size_t)count, connection->wanted_bytes);
    return count;
}

bool tcp_input_read(struct tcp_connection *connection, int *error)
{
    struct tcp_wire *wire = connection->wire;
    bool more = true;
    while (more) {
        size_t wanted = connection->wanted_bytes;
        size_t direct = 0;
        ssize_t count = receive(connection, &direct);
        if (count <= 0) {
            *error = count < 0 ? errno : 0;
            return *error == EAGAIN || *error == EINTR;
        }
        connection->wanted += direct;
        connection->wanted_bytes -= direct;
        if (!deal_out(connection, wire->cache, (size_t)count - direct)) {
            *error = EPROTO;
            return false;
        }
        /* Finish a frame whose start filled the cache, but do not run ahead of the protocol. */
        more = (size_t)count == wanted + wire->cache_bytes && wanted <= TCP_CACHE_HEADROOM_BYTES &&
               connection->stage == INPUT_BODY;
    }
    return true;
}
