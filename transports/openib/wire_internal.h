/* What the files of the wire half share. */
#ifndef HANGAR_OPENIB_WIRE_INTERNAL_H
#define HANGAR_OPENIB_WIRE_INTERNAL_H

#include <pthread.h>

#include "engine/base/map.h"
#include "engine/base/spin.h"
#include "engine/runtime/reactor.h"
#include "transports/openib/port.h"
#include "transports/openib/wire.h"

struct ring_slab;

struct openib_ring {
    struct openib_wire *wire;
    struct ibv_srq *shared; /* Otherwise `qp`. */
    struct ibv_qp *qp;
    uint32_t buffer_bytes;
    _Atomic(bool) ran_low;

    struct spin guard; /* Guards the rest. */
    struct ring_slab *slabs;
    void *emptied; /* Each such buffer starts with a pointer to the next. */
};

/* One queue pair of a connection. */
struct openib_pair {
    struct openib_connection *connection;
    uint32_t queue;
    struct ibv_qp *qp;
    struct openib_ring *own_ring; /* Of a P queue. */
};

struct openib_connection {
    struct openib_wire *wire;
    int32_t peer;
    struct openib_pair pairs[];
};

/* A connection method. Everything but `open` and `close` runs with wire->mutex held. */
struct openib_connector {
    /* Sets wire->connector_fds, and its part of the address. */
    enum hangar_status (*open)(struct openib_wire *wire, struct openib_address *address,
                               struct hangar_error *error);
    void (*on_readable)(struct openib_wire *wire);
    void (*dial)(struct openib_wire *wire, int32_t peer, const struct openib_address *address);
    void (*clear)(struct openib_connection *connection);
    void (*disconnect)(struct openib_connection *connection); /* May be NULL. */
    void (*close)(struct openib_wire *wire);                  /* Also after a failed `open`. */
};

extern const struct openib_connector openib_udcm, openib_rdmacm;

enum openib_arming {
    OPENIB_UNARMED,
    OPENIB_ARMED_FOR_MESSAGES,
    OPENIB_ARMED_FOR_ALL
};

struct openib_wire {
    const struct btl_context *context;
    const struct openib_params *params;
    struct inbox_source *source;
    bool replays; /* Exactly. */
    struct openib_port port;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
    bool (*awaits_completion)(struct inbox_source *source); /* NULL if one always may be. */
    _Atomic(uint32_t) work_in_flight;

    /* The polling thread's. */
    enum openib_arming arming;
    bool has_dozed; /* It has let completions wait since the last message. */
    uint32_t unacknowledged_events;
    struct reactor_client client;
    struct openib_ring shared_rings[RECEIVE_QUEUES_MAX];

    struct spin pairs_guard;
    struct map pairs; /* By queue-pair number. */

    pthread_mutex_t mutex; /* Guards the rest. */
    const struct openib_connector *connector;
    void *connector_state;
    int connector_fds[2]; /* The second may be -1. */
    size_t completions_needed;
};

/* ---- wire.c ---- */

struct openib_event *openib_event_create(struct openib_wire *wire, int32_t peer,
                                         enum openib_event_kind kind, uint32_t queue, size_t bytes);
__attribute__((format(printf, 3, 4))) void openib_wire_fail(struct openib_wire *wire, int32_t peer,
                                                            const char *format, ...);

/* ---- connection.c ---- */

struct openib_connection *openib_connection_create(struct openib_wire *wire, int32_t peer);

/* The method has destroyed the queue pairs. */
void openib_connection_free(struct openib_connection *connection);

/* What to create a queue pair with, and then where to put it. */
struct ibv_qp_init_attr openib_pair_attributes(struct openib_wire *wire, uint32_t queue);
void openib_connection_adopt(struct openib_connection *connection, uint32_t queue,
                             struct ibv_qp *qp);

uint8_t openib_rnr_retries(const struct openib_wire *wire, uint32_t queue);
uint8_t openib_rnr_timer(const struct openib_wire *wire);

/* Posts READY or CLEAR. */
void openib_connection_report(struct openib_connection *connection, enum openib_event_kind kind);

/* ---- completions.c ---- */

/* A request's id is its buffer, or its work plus the mark: an error completion does not say which.
 * The clear-to-send message has neither. */
enum {
    OPENIB_SEND_MARK = 1,
    OPENIB_BARE_RECEIVE = 0,
    OPENIB_BARE_SEND = OPENIB_SEND_MARK
};

/* The reactor's `prepare`, and what to do when the channel or the device has an event. */
bool openib_poll_completions(struct reactor_client *client, bool about_to_block);
void openib_on_completion_event(struct openib_wire *wire);
void openib_on_async_event(struct openib_wire *wire);

/* ---- ring.c ---- */

/* The message in `buffer` has been copied out. */
void openib_ring_emptied(struct openib_ring *ring, void *buffer);
void openib_ring_fini(struct openib_ring *ring);

#endif
