/* Queue pairs. A work request travels whole, as one message that takes the sequence numbers and
 * the header bytes of all its packets. */
#ifndef HANGAR_SIM_VERBS_QP_H
#define HANGAR_SIM_VERBS_QP_H

#include "sim/verbs/lane.h"
#include "sim/verbs/receive.h"

#define SIM_PSN_MASK 0xffffffU

/* What a work request asks of the other side. */
struct sim_operation {
    enum ibv_wr_opcode opcode;
    unsigned flags;
    uint32_t bytes;
    __be32 immediate;
    uint32_t psn, psn_count;
    uint32_t key; /* The remote key, or a datagram's Q_Key. */
    uint32_t to_qp;
    uint64_t address, operand, swap;
};

struct sim_send {
    uint64_t id;
    struct sim_operation operation;
    enum ibv_wc_status status; /* A failure waits here for the requests before it to complete. */
    uint32_t piece_count;
    struct sim_datagram *datagram; /* Its destination, until it is sent. */
    uint64_t left_ns;              /* When a datagram will have left. */
    struct ibv_sge pieces[];       /* Or the inline data. */
};

enum sim_reply {
    SIM_REPLY_DONE, /* With the data, for a read or an atomic operation. */
    SIM_REPLY_NOT_READY,
    SIM_REPLY_OUT_OF_SEQUENCE,
    SIM_REPLY_FAILED,
};

/* A request of a reliable connection, or the reply to one. */
struct sim_message {
    struct sim_parcel parcel;
    struct sim_operation operation;
    struct sim_qp *sender, *likely_receiver; /* Hints: either may have been destroyed. */
    uint32_t from_qp;
    uint32_t attempt; /* The requester's, when it sent the request. */
    enum sim_reply reply;
    enum ibv_wc_status failure;
    uint8_t rnr_timer;
    char payload[];
};

enum sim_reception {
    SIM_RECEPTION_DONE,
    SIM_RECEPTION_BAD_BUFFER,
    SIM_RECEPTION_OVERRAN, /* The completion queue. */
};

struct sim_requester {
    struct sim_ring sends;
    uint32_t started; /* How many of them have ever been sent. */
    uint32_t sent;    /* How many in this attempt. */
    uint32_t fetches_in_flight;
    uint64_t bytes_in_flight;
    uint32_t attempt;             /* Goes up whenever it goes back to its oldest request. */
    uint8_t retries, rnr_retries; /* Since it last got anywhere. */
    bool is_backing_off;          /* From a receiver that was not ready. */
    uint64_t back_off_start_ns, back_off_ns;
    struct list starved_node;
    struct sim_timer timer;
    struct sim_lane *lane;
};

struct sim_responder {
    bool has_refused; /* The expected request has been asked for again. */
    struct sim_ring atomic_results;
    struct sim_lane *lane; /* Its own, so that replies do not queue behind long requests. */
};

struct sim_qp {
    struct ibv_qp verbs;
    struct sim_object object;
    struct ibv_qp_attr attributes; /* With the true state, and the next sequence numbers. */
    bool signals_all;
    size_t host, peer_host;
    struct sim_qp *likely_peer; /* Whom it last heard from. */
    struct sim_receive_queue own_receives;
    struct sim_receive_queue *receives;
    struct sim_requester requester;
    struct sim_responder responder;
};

static inline struct sim_qp *sim_qp_of(const struct ibv_qp *qp)
{
    return container_of(qp, struct sim_qp, verbs);
}

static inline uint32_t sim_mtu_bytes(enum ibv_mtu mtu)
{
    return 128U << mtu;
}

/* Negative if `a` comes before `b`. */
static inline int32_t sim_psn_compare(uint32_t a, uint32_t b)
{
    return (int32_t)((a - b) << 8);
}

static inline bool sim_opcode_is_atomic(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* Whether the data comes back in the reply. */
static inline bool sim_opcode_fetches(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_RDMA_READ || sim_opcode_is_atomic(opcode);
}

/* ---- qp.c ---- */

/* The queue pair with a number on a host, if it is of the type and ready to receive. */
struct sim_qp *sim_qp_find(size_t host, uint32_t number, enum ibv_qp_type type);

/* The same for a message, if that queue pair is also connected to the host that sent it. */
struct sim_qp *sim_qp_find_receiver(const struct sim_message *message);

/* Moves to the error state and flushes both queues. May be called from a timer. */
void sim_qp_fail(struct sim_qp *qp);

/* Forgets all work and the peer, with no completions. */
void sim_qp_reset(struct sim_qp *qp);

void sim_qp_report(struct sim_qp *qp, enum ibv_event_type type);
int sim_qp_post_receive(struct ibv_qp *qp, struct ibv_recv_wr *request,
                        struct ibv_recv_wr **refused);

/* Consumes the oldest buffer, which must exist. It takes `data` unless that is NULL, and
 * `completion` gives the rest of what is reported. After a failure the caller fails the queue pair.
 */
enum sim_reception sim_qp_receive(struct sim_qp *qp, const struct sim_operation *operation,
                                  const void *data, struct ibv_wc completion);

/* ---- qp_state.c ---- */

/* Returns 0 or an errno value, and never lets another thread run. */
int sim_qp_modify(struct sim_qp *qp, const struct ibv_qp_attr *wanted, int mask);

/* ---- send.c ---- */

int sim_qp_post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused);

/* Sends what the state and the limits allow. */
void sim_sends_advance(struct sim_qp *qp);

/* Copies the request's data. If it cannot, it notes the failure in the request. */
bool sim_send_gather(const struct sim_qp *qp, struct sim_send *send, void *to);

/* Completes the oldest request. A failure fails the queue pair. */
void sim_sends_complete(struct sim_qp *qp, enum ibv_wc_status status);

/* Empties the queue, with a completion for each request if `reports`. */
void sim_sends_flush(struct sim_qp *qp, bool reports);

/* ---- requester.c and responder.c: reliable connections ---- */

/* False if the request must wait, or has failed. */
bool sim_requester_send(struct sim_qp *qp, struct sim_send *send);
void sim_requester_on_reply(struct sim_parcel *parcel);
void sim_responder_on_request(struct sim_parcel *parcel);

/* No reply will come to a request that `host` sent. */
void sim_requester_note_loss(size_t host, uint32_t qp_number, uint32_t attempt);

/* Something has changed for the requesters parked on a list, so each tries again when due. */
void sim_requesters_resume(struct list *starved);

/* Sends on one of the queue pair's lanes, which is opened if need be. */
void sim_message_send(struct sim_qp *qp, struct sim_lane **lane, struct sim_message *message,
                      uint32_t payload_bytes);

/* ---- datagram.c ---- */

struct sim_datagram *sim_datagram_create(const struct sim_qp *qp, struct ibv_ah *ah,
                                         uint32_t bytes);
void sim_datagram_discard(struct sim_datagram *datagram);
bool sim_datagram_send(struct sim_qp *qp, struct sim_send *send);

#endif
