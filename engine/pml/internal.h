/* The PML's state. `struct pml.lock` guards all of it, and every function here needs that lock
 * unless it says otherwise. The lock is held across calls into a BTL, and never across progress. */
#ifndef HANGAR_PML_INTERNAL_H
#define HANGAR_PML_INTERNAL_H

#include "engine/base/gate.h"
#include "engine/base/lock.h"
#include "engine/base/meter.h"
#include "engine/base/pool.h"
#include "engine/pml/headers.h"
#include "engine/pml/instance.h"

enum pml_pool {
    POOL_SEND_REQUESTS,
    POOL_RECV_REQUESTS,
    POOL_RDMA_FRAGS,
    POOL_RECV_FRAGS,
    POOL_SEND_RANGES,
    POOL_PACKETS,
    POOL_COUNT
};

/* In the order in which they are drained. */
enum pml_queue {
    QUEUE_PACKETS,
    QUEUE_RECVS,
    QUEUE_SENDS,
    QUEUE_RDMA,
    QUEUE_COUNT
};

struct pml {
    struct btl_receiver receiver;
    const struct btl_context *context;
    const struct pml_params *params;
    struct board_rank *record;
    struct bml *bml;

    struct lock lock;
    struct pool pools[POOL_COUNT];
    struct list pool_waiters;
    struct list pending[BML_MAX_BTLS][QUEUE_COUNT];
    size_t pending_count;
    bool retry_pending; /* Something has come back since the queues were last tried. */

    struct map comms;             /* By context. */
    struct pml_comm *latest_comm; /* The last that a header named, or NULL. */
    struct list early;            /* Arrivals for communicators that do not exist yet. */
    struct list stalled_peers;    /* Their next header waits for a receive fragment. */
    size_t unexpected_count;
    struct list spare_records; /* Of freed communicators, as struct spare_record. */

    struct map named; /* Requests and RDMA fragments that a peer can name. */
    uint64_t last_name, last_stamp, last_admission;
    struct list ready_batches;
    struct inbox_source device_stream;
    bool watches_stream;
    struct list unwatched_copies;
    size_t copy_count; /* Begun, and not seen to end. */
    struct inbox_source refills;
    struct inbox_event refill; /* Posted while a fault keeps the descriptors away. */
};

/* One other member of a communicator. It exists once a message has gone either way. */
struct pml_peer {
    struct pml_comm *comm;
    int32_t rank;
    uint32_t any_tag_fits;   /* Its unexpected arrivals that are the program's. */
    struct bml_peer *routes; /* NULL until we send it something. */
    uint16_t last_sent, last_admitted;
    size_t unstarted_sends;
    struct list out_of_order; /* Arrivals, by sequence number. */
    struct list unexpected;   /* Arrivals, oldest first. */
    struct list waiting_node; /* In comm->waiting_peers while it has `any_tag_fits`. */
    struct list stalled_node;
};

struct pml_comm {
    struct pml *pml;
    struct board_comm *record;
    uint16_t context;
    int32_t rank, size;
    int32_t *world_ranks;
    int32_t second_group; /* See pml_comm_annotate(). */
    size_t references;
    struct map peers;
    struct pml_peer *latest_peer; /* The last that was looked up. */

    struct pml_request *sole_posted; /* Posted when no other was, and not in `posted`. */
    struct map posted; /* Keyed queues of receives, by source and tag, wildcards included. */
    size_t posted_wildcards;
    struct map unexpected; /* Keyed queues of arrivals, by source and tag. */
    struct list waiting_peers;
    int32_t last_any_source;
    /* Once a tag has been sought from any source, `unexpected` also lists under that wildcard the
     * oldest arrival of each source with each tag. */
    bool lists_by_tag;
    struct list probers;
    _Atomic(uint64_t) admissions; /* Read without the lock: changes when a probe might succeed. */
};

/* A MATCH, RNDV or RGET that has to wait: ob1's receive fragment. */
struct pml_arrival {
    struct list node, tag_node, source_node;
    struct btl_endpoint *from;
    union pml_header header;
    size_t payload_bytes;
    uint8_t *payload; /* Follows the structure, or is allocated if it does not fit there. */
};

/* What a named object starts with, so that a peer's mistake cannot pass one kind for another. */
enum pml_object {
    OBJECT_SEND,
    OBJECT_RECV,
    OBJECT_BATCH,
    OBJECT_RDMA_FRAG,
    OBJECT_QUESTION
};

struct pml_name {
    enum pml_object kind;
    uint64_t ordinal; /* 0 until a header carries it. */
};

enum pml_send_state {
    SEND_UNSTARTED,
    SEND_EAGER,
    SEND_AWAITING_MATCH,
    SEND_MATCHED,
    SEND_DONE
};

struct pml_send {
    enum pml_send_state state;
    enum pml_send_mode mode;
    uint16_t sequence;
    size_t eager_bytes;
    uint64_t peer_recv;
    size_t done_bytes;
    size_t in_flight;            /* Descriptors and transfers that still refer to the request. */
    bool throttled;              /* To send_pipeline_depth. */
    struct list ranges;          /* Still to be sent by copy. */
    struct pml_rdma_frag *offer; /* What an RGET lets the receiver read. */
};

enum pml_rdma_mode {
    RDMA_NONE,
    RDMA_GET,
    RDMA_PUT
};

struct pml_recv {
    uint64_t stamp;    /* The order of posting, over the whole rank. */
    uint64_t wildcard; /* The gate's name for it, or 0. */
    bool matched;
    uint64_t peer_send, peer_frag;
    size_t done_bytes;
    enum pml_rdma_mode rdma_mode;
    size_t rdma_offset, rdma_end; /* What is still to be asked for. */
    size_t rdma_in_flight;
    struct btl_window remote;
};

struct pml_batch {
    pml_batch_advance *advance;
    void *argument;
    bool background;
    size_t outstanding;
};

struct pml_request {
    struct list node; /* Posted, pending or ready. The pool overwrites it. */
    struct pml_name name;
    struct pml_message message;
    struct pml_peer *peer;
    struct btl_endpoint *endpoint; /* Of the first fragment. */
    struct pml_status status;
    _Atomic(bool) complete;
    bool released, queued;
    bool on_device; /* `message.base` is then the engine's mapping of the buffer. */
    uint16_t call;
    uint32_t site;
    struct request_waiter *waiter;
    struct pml_request *batch;
    struct pml_request *next_part; /* A batch's first part, or a part's next. */
    union {
        struct pml_send send;
        struct pml_recv recv;
        struct pml_batch rounds;
    };
};

/* One range of a message that moves by put or get, on either side. */
struct pml_rdma_frag {
    struct list node;
    struct pml_name name;
    struct pml_request *request;
    struct btl_endpoint *endpoint;
    size_t offset;
    uint64_t peer_frag;
    struct btl_transfer transfer;
};

/* Part of a message that is still to be sent by copy. */
struct pml_range {
    struct list node;
    size_t offset, bytes;
};

/* An ACK or a FIN that waits for a descriptor. */
struct pml_packet {
    struct list node;
    struct btl_endpoint *endpoint;
    union pml_header header;
};

/* ---- Facts. These need no lock. ---- */

/* `kind` is FACT_SENT or FACT_ARRIVED. */
static inline void pml_header_note(enum fact_kind kind, const union pml_header *header,
                                   int32_t peer, size_t payload_bytes)
{
    int64_t fields[FACT_MAX_FIELDS];
    pml_header_fact(header, peer, payload_bytes, fields);
    gate_fact(kind, fields);
}

static inline void pml_match_note(uint64_t stamp, const struct match_header *match, size_t bytes)
{
    gate_fact(FACT_MATCHED,
              (int64_t[FACT_MAX_FIELDS]){(int64_t)stamp, match->source, match->context, match->tag,
                                         match->sequence, (int64_t)bytes});
}

/* ---- pml.c ---- */

void pml_work_and_unlock(struct pml *pml);

/* Retries queued work, releases the lock, and then advances the batches that are ready. */
static inline void pml_unlock(struct pml *pml)
{
    if (pml->retry_pending || !list_empty(&pml->ready_batches)) {
        pml_work_and_unlock(pml);
    } else {
        lock_release(&pml->lock);
    }
}

uint64_t pml_name_object(struct pml *pml, struct pml_name *name);
void pml_unname_object(struct pml *pml, struct pml_name *name);

/* End the job if a peer names something that is not there, or sends what cannot be. */
struct pml_name *pml_find_object(struct pml *pml, uint64_t ordinal, enum pml_object kind,
                                 const struct btl_endpoint *from);
_Noreturn void pml_fail_protocol(const struct btl_endpoint *from, const char *what);

/* Gets a descriptor with the header in it and room for `payload_bytes`; NULL in a shortage. */
struct btl_frag *pml_frag_alloc(struct btl_endpoint *endpoint, const union pml_header *header,
                                size_t payload_bytes);
enum hangar_status pml_frag_send(struct btl_frag *frag, const union pml_header *header);

/* ---- pending.c ---- */

/* Sends an ACK or a FIN now, or as soon as there is room. */
void pml_send_packet(struct pml *pml, struct btl_endpoint *endpoint,
                     const union pml_header *header);

void pml_defer(struct pml *pml, enum pml_queue queue, struct list *node);
void pml_defer_request(struct pml *pml, struct pml_request *request);
void pml_retry_pending(struct pml *pml);

/* ---- drought.c ---- */

void pml_drought_init(struct pml *pml);

/* Whether a fault has emptied the transports' pools. */
bool pml_in_drought(const struct btl_endpoint *endpoint);

/* ---- comm.c ---- */

struct pml_peer *pml_look_up_peer(struct pml_comm *comm, int32_t rank);

static inline struct pml_peer *pml_peer(struct pml_comm *comm, int32_t rank)
{
    struct pml_peer *latest = comm->latest_peer;
    return latest != NULL && latest->rank == rank ? latest : pml_look_up_peer(comm, rank);
}

int32_t pml_world_rank(const struct pml_comm *comm, int32_t rank);
struct bml_peer *pml_routes(struct pml_peer *peer);
void pml_comm_release(struct pml_comm *comm);
void pml_comms_destroy(struct pml *pml);

/* ---- leftovers.c: each reports what is about to be thrown away. ---- */

void pml_audit_comm(const struct pml_comm *comm);
void pml_audit(struct pml *pml);

/* ---- match.c ---- */

void pml_match_arrival(struct pml *pml, struct btl_endpoint *from, const union pml_header *header,
                       const void *payload, size_t payload_bytes);
void pml_match_early_arrivals(struct pml_comm *comm);
void pml_match_stalled_peers(struct pml *pml);

/* Matches the receive, or leaves it posted. */
void pml_match_receive(struct pml_request *request);

/* Takes back a receive that is posted. */
void pml_match_withdraw(struct pml_request *request);

/* Frees the unexpected rendezvous header of the peer's send of that name, if there is one. */
bool pml_match_drop(struct pml_peer *peer, uint64_t send);

/* Takes an arrival out of matching. It keeps the communicator until pml_irecv_taken(). */
void pml_match_take(struct pml_comm *comm, struct pml_arrival *arrival, bool any_source);

/* The arrival that a receive would match now, or NULL. */
struct pml_arrival *pml_match_find(struct pml_comm *comm, int32_t source, int32_t tag);
void pml_arrivals_free(struct pml *pml, struct list *arrivals);

/* ---- request.c ---- */

/* Waits, without the lock, while the pool is at its ceiling; a part of a batch cannot, and does
 * not. */
struct pml_request *pml_request_create(enum pml_object kind, const struct pml_message *message,
                                       struct pml_request *batch);
void pml_request_complete(struct pml_request *request);
void pml_request_changed(struct pml_request *request);
void pml_request_free(struct pml_request *request);

/* Copy between the message's buffer and its packed form. Unpacking drops what does not fit. */
void pml_pack(const struct pml_message *message, size_t offset, void *packed, size_t bytes);
void pml_unpack(const struct pml_message *message, size_t offset, const void *packed, size_t bytes);

/* ---- wait.c ---- */

struct request_waiter {
    struct waiter waiter;
    struct pml_request *const *requests;
    size_t count, needed;
    bool any;
    struct open_requests *open; /* Of a wait for all of many; otherwise NULL. */
};

/* The first requests of a wait that were not complete when it was last described. Without them a
 * wait for many would pass the same complete ones at every wake-up. */
struct open_requests {
    struct pml_request *first[WAIT_MAX_OPERATIONS + 1];
    size_t count;
    size_t passed; /* Of the wait's requests, so many have been looked at. */
};

/* ---- probe.c ---- */

void pml_wake_probers(struct pml_comm *comm);

/* ---- cancel.c ---- */

void pml_cancel_on_ack(struct pml *pml, struct btl_endpoint *from, const struct ack_header *ack);

/* ---- batch.c ---- */

void pml_batch_part_done(struct pml_request *part);

/* Call it without the lock; it returns with the lock held. */
void pml_batch_run(struct pml_request *batch);

/* ---- send.c ---- */

void pml_send_begin(struct pml_request *request, enum pml_send_mode mode);

/* Tries what the send is queued for. False if it met a shortage again. */
bool pml_send_resume(struct pml_request *request);

void pml_send_on_ack(struct pml *pml, struct btl_endpoint *from, const struct ack_header *ack);
void pml_send_matched(struct pml_request *request, uint64_t peer_recv);
void pml_send_by_copy(struct pml_request *request, size_t offset, size_t bytes);
void pml_send_part_left(struct pml_request *request, size_t bytes);
void pml_send_check_done(struct pml_request *request);

/* ---- recv.c ---- */

void pml_recv_matched(struct pml_request *request, struct btl_endpoint *from,
                      const union pml_header *header, const void *payload, size_t payload_bytes);
void pml_recv_on_frag(struct pml *pml, struct btl_endpoint *from, const struct frag_header *frag,
                      const void *payload, size_t payload_bytes);
void pml_recv_ask_for_copy(struct pml_request *request, size_t offset, size_t bytes, uint8_t flags);
void pml_recv_take_part(struct pml_request *request, size_t offset, const void *payload,
                        size_t bytes);
void pml_recv_check_done(struct pml_request *request);

/* ---- staging.c: device memory. ---- */

void pml_staging_init(struct pml *pml);

/* Has progress look for copies that have ended, if it does not yet. */
void pml_staging_watch(struct pml *pml);

/* What the request's memory allows on its endpoint. */
size_t pml_eager_bytes(const struct pml_request *request);
bool pml_may_use_rdma(const struct pml_request *request, size_t bytes);

/* Each is false if the fragment should be copied at once. Otherwise it is sent, or taken, when its
 * copy ends. */
bool pml_stage_out(struct pml_request *request, struct btl_frag *frag,
                   const struct frag_header *header, size_t bytes);
bool pml_stage_in(struct pml_request *request, struct btl *btl, const struct frag_header *header,
                  const void *payload, size_t bytes);

/* ---- rdma.c ---- */

/* Registers the range. HANGAR_AGAIN when the pool is at its ceiling; another error when the memory
 * cannot be registered. */
enum hangar_status pml_rdma_frag_create(struct pml_request *request, struct btl_endpoint *endpoint,
                                        size_t offset, size_t bytes, struct pml_rdma_frag **frag);
void pml_rdma_frag_free(struct pml_rdma_frag *frag);

/* Each is false if it met a shortage. */
bool pml_rdma_schedule(struct pml_request *recv);
bool pml_rdma_resume(struct pml_rdma_frag *frag);

void pml_rdma_on_put(struct pml *pml, struct btl_endpoint *from, const struct put_header *put);
void pml_rdma_on_fin(struct pml *pml, struct btl_endpoint *from, const struct fin_header *fin);

/* ---- describe.c: without the lock. ---- */

void pml_describe_requests(struct pml_request *const *requests, size_t count, bool any,
                           struct wait *wait);
void pml_describe_waiter(struct waiter *waiter, struct wait *wait);
void pml_describe_probe(const struct pml_comm *comm, int32_t source, int32_t tag,
                        struct wait *wait);
void pml_inspect(void *pml);

#endif
