/* Shared by the files of the wire half. */
#ifndef HANGAR_TCP_WIRE_INTERNAL_H
#define HANGAR_TCP_WIRE_INTERNAL_H

#include <pthread.h>

#include "engine/base/map.h"
#include "engine/runtime/reactor.h"
#include "transports/tcp/wire.h"

enum {
    TCP_CACHE_HEADROOM_BYTES = sizeof(struct btl_window) /* Beyond `cache_bytes`, for a header. */
};

struct tcp_wire {
    struct reactor_client client;
    const struct btl_context *context;
    struct inbox_source *source;
    struct event *listeners[TCP_MAX_INTERFACES * TCP_FAMILY_COUNT];
    size_t listener_count;
    size_t max_frame_bytes;
    size_t cache_bytes;
    uint8_t *cache; /* Empty between reads, so all connections share it. */

    /* Only the polling thread uses these. */
    struct inbox_lookout lookout;
    struct tcp_connection *latest;    /* The last that a poll found readable, or NULL. */
    struct tcp_connection *favourite; /* That one, if it was also the one before; or NULL. */

    pthread_mutex_t mutex; /* Guards the rest, and each connection's output side. */
    struct list connections;
    struct list changed; /* Connections whose libevent registration is out of date. */
    _Atomic(bool) has_changes;
    struct map windows;
    uint64_t last_key;
};

struct tcp_window {
    struct btl_registration registration;
    size_t bytes;
};

enum tcp_input_stage {
    INPUT_HELLO,
    INPUT_HEADER,
    INPUT_WINDOW,
    INPUT_BODY
};

struct tcp_connection {
    struct list node, changed_node;
    struct tcp_wire *wire;
    int fd;
    int32_t peer;                         /* -1 until the hello of an accepted one has been read. */
    struct tcp_introduction introduction; /* For our own hello. */
    bool dialled_by_peer;

    struct list output;
    bool released;
    int error; /* The first that a write or the connect met. */
    bool dead; /* CLOSED has been posted, or nobody is left to tell. */

    /* Only the polling thread uses the rest. */
    struct event *readable, *writable;
    enum tcp_input_stage stage;
    uint8_t *wanted;
    size_t wanted_bytes;
    struct tcp_hello hello;
    int32_t wrong_rank;
    struct tcp_frame_header frame;
    struct btl_window window;
    struct tcp_event *arriving;
};

/* ---- wire.c; each needs the mutex. ---- */

void tcp_connection_changed(struct tcp_connection *connection);

/* ---- wire_input.c; on the polling thread, without the mutex. ---- */

void tcp_input_init(struct tcp_connection *connection);

/* False when the connection has ended, with *error set. */
bool tcp_input_read(struct tcp_connection *connection, int *error);
struct tcp_event *tcp_event_create(const struct tcp_connection *connection,
                                   enum tcp_event_kind kind, size_t data_bytes);

/* ---- wire_output.c; each needs the mutex. ---- */

void tcp_output_hello(struct tcp_connection *connection, enum tcp_verdict verdict);
void tcp_output_flush(struct tcp_connection *connection);
void tcp_output_drop(struct tcp_connection *connection);

#endif
