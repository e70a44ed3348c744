/* The wire half of the openib BTL: the device, queue pairs, completions and the steps of a
 * connection. It posts whole events, and knows nothing of credits. Any thread may call it.
 *
 * A message is copied out of its buffer as it arrives. The buffer goes back when the protocol half
 * says so; in an exact replay it goes back at once, so that no peer can fill a shared queue while
 * another is awaited. */
#ifndef HANGAR_OPENIB_WIRE_H
#define HANGAR_OPENIB_WIRE_H

#include "engine/rcache/rcache.h"

struct openib_wire;
struct openib_connection;
struct openib_ring; /* The receive buffers of one queue: a queue pair's own, or a shared queue. */

enum openib_method {
    OPENIB_UDCM,
    OPENIB_RDMACM
};

/* What a rank publishes. */
struct openib_address {
    uint8_t gid[16];
    uint32_t datagram_qp; /* For udcm, with `lid`. */
    uint32_t ip;          /* For rdmacm, with `port`; both in network byte order. */
    uint16_t lid, port;
};

/* It travels as a send's immediate data, so that a credit message needs no buffer. */
struct openib_header {
    uint32_t tag : 8; /* Of a credit message, the queue that it is about. */
    uint32_t credits : 16;
    uint32_t acknowledgements : 7; /* Of credit messages. */
    uint32_t is_credit_message : 1;
};

enum {
    OPENIB_MAX_CREDITS = (1 << 16) - 1,
    OPENIB_MAX_ACKNOWLEDGEMENTS = (1 << 7) - 1,
    OPENIB_TRANSFER_SLOTS = 16, /* Of the last queue pair's send queue, for RDMA. */
    OPENIB_BUFFER_ALIGNMENT = 64,
};

enum openib_event_kind {
    OPENIB_EVENT_READY,   /* Either side has dialled, and `connection` has its queue pairs. */
    OPENIB_EVENT_CLEAR,   /* The peer has posted its buffers. It may come before READY. */
    OPENIB_EVENT_FAILED,  /* `data` is a text. The peer may be WAIT_NOBODY. */
    OPENIB_EVENT_MESSAGE, /* `queue`, `header` and `data`. */
    OPENIB_EVENT_DONE,    /* This one is the `completion` of a struct openib_work. */
};

/* Only events of one kind on one queue pair come in a fixed order. */
static inline uint32_t openib_channel(enum openib_event_kind kind, uint32_t queue)
{
    return kind * RECEIVE_QUEUES_MAX + queue;
}

/* free() it. */
struct openib_event {
    struct inbox_event event;
    struct openib_connection *connection;
    uint32_t queue;
    struct openib_header header;
    uint32_t users; /* The protocol half's. */
    size_t bytes;
    _Alignas(8) uint8_t data[];
};

enum openib_operation {
    OPENIB_SEND,
    OPENIB_WRITE,
    OPENIB_READ
};

enum openib_outcome {
    OPENIB_SUCCEEDED,
    OPENIB_NO_BUFFER, /* The RNR retries ran out. */
    OPENIB_NO_ANSWER, /* The transport retries ran out. */
    OPENIB_FLUSHED,
    OPENIB_REJECTED,
};

struct openib_work {
    struct inbox_event completion;
    enum openib_outcome outcome;
    enum openib_operation operation;
    uint32_t queue;
    struct openib_header header; /* Of a send. */
    void *local;
    size_t bytes;
    const struct rcache_entry *memory; /* Covers `local`, unless `bytes` is 0. */
    struct btl_window remote;
};

/* How many requests a queue pair's send queue takes, besides credit messages and RDMA. */
static inline uint32_t openib_send_slots(const struct receive_queue *queue)
{
    return queue->per_peer ? queue->count : queue->max_sends;
}

/* The queue pair that carries all credit messages, and how many buffers it keeps for them. */
uint32_t openib_credit_queue(const struct receive_queues *queues);
uint32_t openib_credit_reserve(const struct receive_queues *queues);

/* `events` is the loop of the thread that serves connections. NULL if there is no usable port. */
struct openib_wire *openib_wire_open(const struct btl_context *context, struct inbox_source *source,
                                     struct reactor *events, enum openib_method method,
                                     struct openib_address *address, struct hangar_error *error);

/* When nothing polls any more: stop it, deregister its memory, and then close it. */
void openib_wire_stop(struct openib_wire *wire);
void openib_wire_close(struct openib_wire *wire);

size_t openib_wire_largest_transfer(const struct openib_wire *wire);
struct rcache_driver openib_wire_memory(struct openib_wire *wire);
uint64_t openib_remote_key(const struct rcache_entry *memory);

/* READY or FAILED follows, on both sides, once however many dial. The shared rings must have been
 * filled: their messages may come before READY. */
void openib_wire_dial(struct openib_wire *wire, int32_t peer, const struct openib_address *address);

/* Successful completions wake a blocked thread only while this function, which gets the wire's
 * source, says that one is awaited. The others are taken with the next message, or a millisecond
 * later. */
void openib_wire_wake_for(struct openib_wire *wire,
                          bool (*awaits_completion)(struct inbox_source *));

/* Has the peer get CLEAR. */
void openib_connection_clear(struct openib_connection *connection);
void openib_connection_disconnect(struct openib_connection *connection);

/* The wire keeps `work` until it posts its completion. The caller counts the slots. */
void openib_connection_post(struct openib_connection *connection, struct openib_work *work);

struct openib_ring *openib_connection_ring(struct openib_connection *connection, uint32_t queue);
struct openib_ring *openib_wire_shared_ring(struct openib_wire *wire, uint32_t queue);

/* Posts `count` new buffers, which lie `stride_bytes` apart from `offset_bytes` into `memory`. */
void openib_ring_add(struct openib_ring *ring, const struct rcache_entry *memory,
                     size_t offset_bytes, uint32_t count, size_t stride_bytes);

/* Posts again `count` of the buffers whose messages have been handed up. */
void openib_ring_refill(struct openib_ring *ring, uint32_t count);

/* Of a shared queue: whether it has had fewer than `limit` buffers since it was last armed. */
void openib_ring_arm(struct openib_ring *ring, uint32_t limit);
bool openib_ring_ran_low(const struct openib_ring *ring);

#endif
