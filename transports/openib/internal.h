/* The protocol half of the openib BTL. `struct openib.lock` guards all of it, and every function
 * here needs that lock unless it says otherwise. The lock is never held across a callback. */
#ifndef HANGAR_OPENIB_INTERNAL_H
#define HANGAR_OPENIB_INTERNAL_H

#include "engine/base/gate.h"
#include "engine/base/lock.h"
#include "engine/base/map.h"
#include "engine/base/pool.h"
#include "transports/openib/wire.h"

#define OPENIB_MODEX_KEY "btl.openib"

struct openib_event_thread;

/* Registered memory for buffers. It is kept until the BTL closes. */
struct openib_slab {
    struct openib_slab *next;
    void *base;
    size_t bytes;
    struct rcache_entry *memory;
};

struct openib_buffer {
    void *data;
    const struct rcache_entry *memory;
};

/* What all connections share of one entry of btl_openib_receive_queues. */
struct openib_queue {
    const struct receive_queue *entry;
    struct openib_spare *spare_buffers; /* For sends. */
    const struct openib_slab *newest_slab;
    uint32_t untouched_buffers; /* In that slab. */
    bool refused_memory;
    int32_t refused_peer; /* Whom the buffer that could not be registered was for. */

    /* Of an S queue. */
    uint32_t size, posted, growth_limit;
    uint32_t sends_in_flight;
    struct list starved_lanes; /* They wait for one of those to end. */
};

/* One entry's state with one peer. */
struct openib_lane {
    struct openib_endpoint *endpoint;
    uint32_t queue;
    struct list waiting; /* Sends. */
    struct list starved_node;
    uint64_t sent, completed, finished; /* The last counts the peer's messages. */

    /* Of a P queue. */
    uint32_t credits, posted, credits_owed;
    uint32_t unacknowledged, acknowledgements_owed; /* Of credit messages, ours and the peer's. */
    uint64_t credits_returned, credits_regained;
};

struct openib_endpoint {
    struct btl_endpoint endpoint;
    enum connection_state state;
    struct openib_connection *connection; /* Set once our buffers are posted. */
    bool has_clear;                       /* The peer's are too. */
    bool has_credits;                     /* Some queue is a P queue. */
    uint32_t kept;                        /* Sends and transfers that wait. */
    struct openib_address address;
    struct list unfinished_sends; /* Oldest first. */
    uint64_t last_send;
    uint32_t credit_messages_in_flight;
    struct list waiting_transfers;
    uint32_t transfers_in_flight, reads_in_flight;
    struct openib_lane lanes[];
};

/* A send, a credit message or an RDMA operation. */
struct openib_frag {
    struct list node; /* While it waits. The pool overwrites it. */
    struct list unfinished_node;
    struct btl_frag frag;
    struct btl_transfer *transfer;
    bool is_awaited;
    uint64_t ordinal; /* Among its endpoint's sends. */
    struct openib_work work;
};

struct openib_registration {
    struct btl_registration registration;
    struct rcache_entry *memory;
};

struct openib {
    struct btl btl;
    struct inbox_source source;
    const struct openib_params *params;
    struct board_rank *record;
    enum openib_method method;
    struct hangar_error disabled;
    struct openib_wire *wire;
    struct openib_event_thread *event_thread;
    struct rcache *cache;

    struct lock lock;
    struct map endpoints;
    struct pool frags;
    bool ran_short;
    uint32_t awaited_work; /* Descriptors whose completion has more to do than to free them. */
    struct openib_slab *slabs;
    size_t send_buffer_bytes, receive_buffer_bytes;
    struct openib_queue queues[RECEIVE_QUEUES_MAX];
};

static inline struct openib *openib_of(const struct btl *btl)
{
    return container_of(btl, struct openib, btl);
}

static inline struct openib *openib_owning(const struct openib_endpoint *endpoint)
{
    return openib_of(endpoint->endpoint.btl);
}

static inline void openib_await(struct openib *openib, struct openib_frag *frag)
{
    frag->is_awaited = true;
    openib->awaited_work++;
}

/* ---- buffers.c ---- */

/* False if the memory cannot be registered. */
bool openib_take_send_buffer(struct openib *openib, uint32_t queue, struct openib_buffer *buffer);
void openib_return_send_buffer(struct openib *openib, uint32_t queue, struct openib_buffer buffer);
bool openib_add_receive_buffers(struct openib *openib, struct openib_ring *ring, uint32_t queue,
                                uint32_t count);

/* Gives each shared queue its `size`, all from one slab, or none of them anything. */
bool openib_add_shared_buffers(struct openib *openib);

/* After the registration cache has gone. */
void openib_free_buffers(struct openib *openib);

/* ---- endpoint.c ---- */

struct openib_endpoint *openib_endpoint_find(struct openib *openib, int32_t peer);
void openib_endpoint_dial(struct openib_endpoint *endpoint);
void openib_endpoint_on_ready(struct openib_endpoint *endpoint,
                              struct openib_connection *connection);
void openib_endpoint_on_clear(struct openib_endpoint *endpoint);

/* ---- flow.c ---- */

/* Posts a send or an RDMA operation and returns true, or keeps it until it can be posted. */
bool openib_flow_submit(struct openib_frag *frag);

/* Posts whatever the endpoint can post now. */
void openib_flow_resume(struct openib_endpoint *endpoint);

/* Frees the slot that the frag had, for whoever waits for it. */
void openib_flow_on_done(struct openib_frag *frag);

/* The message has been dealt with: applies what it returned, and recycles its buffer. */
void openib_flow_on_finished(struct openib_endpoint *endpoint, const struct openib_event *message);

/* ---- receive.c ---- */

/* These two end the job if the buffers cannot be registered. */
void openib_receive_fill_shared(struct openib *openib);
void openib_receive_fill_own(struct openib_endpoint *endpoint);

void openib_receive_recycle(struct openib_lane *lane);

/* ---- send.c: without the lock. ---- */

struct btl_frag *openib_alloc(struct btl_endpoint *endpoint, size_t data_bytes);
enum hangar_status openib_send(struct btl_frag *descriptor, uint8_t tag);
enum hangar_status openib_put(struct btl_endpoint *endpoint, struct btl_transfer *transfer);
enum hangar_status openib_get(struct btl_endpoint *endpoint, struct btl_transfer *transfer);
void openib_on_done(struct openib *openib, struct openib_frag *frag);

/* Only for a rank that has one thread in the engine at a time. */
bool openib_awaits_completion(struct inbox_source *source);

/* ---- inspect.c: without the lock. ---- */

void openib_inspect(void *argument);

#endif
