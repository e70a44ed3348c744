/* The connection manager's identifiers, and the channels that their events come through. */
#ifndef HANGAR_SIM_RDMACM_ID_H
#define HANGAR_SIM_RDMACM_ID_H

#include <rdma/rdma_cma.h>

#include "sim/verbs/device.h"
#include "sim/verbs/lane.h"

/* Private data always arrives at its full length, padded with zeroes. */
#define SIM_CM_REQUEST_DATA_BYTES 56
#define SIM_CM_REJECT_DATA_BYTES 148
#define SIM_CM_REPLY_DATA_BYTES 196

enum sim_cm_state {
    SIM_CM_IDLE,
    SIM_CM_BOUND,
    SIM_CM_LISTENING,
    SIM_CM_RESOLVING_ADDRESS,
    SIM_CM_ADDRESS_RESOLVED,
    SIM_CM_RESOLVING_ROUTE,
    SIM_CM_ROUTE_RESOLVED,
    SIM_CM_REQUEST_SENT,
    SIM_CM_REQUEST_RECEIVED,
    SIM_CM_REPLY_SENT,
    SIM_CM_REPLY_RECEIVED,
    SIM_CM_ESTABLISHED,
    SIM_CM_DISCONNECT_SENT,
    SIM_CM_DISCONNECT_RECEIVED,
    SIM_CM_TIME_WAIT,
    SIM_CM_CLOSED,
};

/* What one side tells the other about its queue pair. */
struct sim_cm_terms {
    struct rdma_conn_param parameters; /* With no private data. */
    uint32_t psn;
    uint8_t ack_timeout;
};

struct sim_cm_channel {
    struct rdma_event_channel user;
    struct sim_event_queue *events;
    struct list process_node;
    struct list ids;
};

struct sim_cm_id {
    struct rdma_cm_id user;
    enum sim_cm_state state;
    size_t host;
    uint32_t number;
    struct sim_cm_channel *channel; /* NULL once that has been destroyed. */
    struct list channel_node;
    struct sim_event_source source;
    bool is_synchronous; /* It has a channel to itself, and its calls wait for their events. */
    bool reuses_address, is_ipv6_only;
    struct list port_node;
    struct sim_timer timer;

    /* A listener's connection requests that the program has not yet taken, and each one's place. */
    struct list requests, request_node;
    uint32_t request_count, backlog;
    struct ibv_qp_init_attr *request_qp; /* From rdma_create_ep(), for rdma_get_request(). */

    struct ibv_sa_path_rec path;
    size_t peer_host;
    uint32_t peer_number;
    struct sim_lane *lane;
    struct sim_cm_terms own, peer;
    uint8_t request_data[SIM_CM_REQUEST_DATA_BYTES]; /* Kept for sending again. */
    uint8_t tries;
    bool request_was_dropped;
};

static inline struct sim_cm_id *sim_cm_id_of(const struct rdma_cm_id *id)
{
    return container_of(id, struct sim_cm_id, user);
}

/* Turns 0 or an errno value into what most rdma_ calls return. */
int sim_cm_result(int error);

/* ---- id.c ---- */

/* May be called from a timer. */
struct sim_cm_id *sim_cm_id_create(struct sim_cm_channel *channel, size_t host);
struct sim_cm_id *sim_cm_id_find(uint32_t number);

/* The identifier on a host that was made for a request of `peer_number`. Looks at every one. */
struct sim_cm_id *sim_cm_id_find_by_peer(size_t host, uint32_t peer_number);

/* Gives it the calling process's one context, and the default protection domain. */
void sim_cm_id_attach_device(struct sim_cm_id *id);

/* The channel ends: its connections do too, but the program may still destroy their identifiers. */
void sim_cm_ids_orphan(struct sim_cm_channel *channel);

/* ---- event.c ---- */

/* Every event passes here. Private data is copied. May be called from a timer. */
void sim_cm_post(struct rdma_cm_event event);

/* Ends a call that an event will answer: at once, or with that event if the ID is synchronous. */
int sim_cm_finish(struct sim_cm_id *id, const char *call);
int sim_cm_take(struct rdma_event_channel *channel, struct rdma_cm_event **event, const char *call);

/* ---- binding.c ---- */

struct sim_cm_id *sim_cm_find_listener(size_t host, const struct sockaddr_in *address);

/* Fills in the GIDs and the path from the two addresses. */
void sim_cm_set_route(struct sim_cm_id *id);

/* ---- connection.c ---- */

int sim_cm_move_qp(struct sim_cm_id *id, enum ibv_qp_state state);

/* The reply has come: starts the queue pair and confirms. Returns 0 or an errno value. */
int sim_cm_complete_connection(struct sim_cm_id *id);

#endif
