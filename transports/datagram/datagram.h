/* The protocol half of a transport that has no connections to manage: vader and ofi. It keeps the
 * endpoints, the descriptors and the link counts. Every datagram carries its sender's address, so
 * only the side that speaks first asks the modex. */
#ifndef HANGAR_DATAGRAM_DATAGRAM_H
#define HANGAR_DATAGRAM_DATAGRAM_H

#include "engine/base/lock.h"
#include "engine/base/map.h"
#include "engine/base/pool.h"
#include "transports/datagram/wire.h"

struct datagram_endpoint {
    struct btl_endpoint endpoint;
    void *route; /* The wire's record of the peer. */
    uint64_t sends;
};

struct datagram_btl;

struct datagram_transport {
    const char *modex_key, *lock_name, *pool_name, *pool_parameter;
    /* Makes the route to a peer, without waiting for it. */
    void *(*route)(struct btl_endpoint *endpoint, uint64_t address);
    /* True if it has left. Otherwise the wire keeps it until it calls datagram_has_left(). */
    bool (*send)(void *route, struct datagram *datagram);
};

/* A transport's own module starts with this. */
struct datagram_btl {
    struct btl btl;
    struct inbox_source source;
    const struct datagram_transport *transport;

    struct lock lock; /* Guards the rest, and the endpoints. Never held across a callback. */
    struct map endpoints;
    struct pool frags;
    bool ran_short;
};

static inline struct datagram_endpoint *datagram_endpoint_of(struct btl_endpoint *endpoint)
{
    return container_of(endpoint, struct datagram_endpoint, endpoint);
}

/* Fill in `btl`, `source` and `transport` first. Publishes the address. */
enum hangar_status datagram_btl_init(struct datagram_btl *btl, uint64_t address);

/* Close the wire first. */
void datagram_btl_fini(struct datagram_btl *btl);

/* For struct btl_ops. */
enum hangar_status datagram_add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **endpoint);
struct btl_frag *datagram_alloc(struct btl_endpoint *endpoint, size_t data_bytes);
enum hangar_status datagram_send(struct btl_frag *descriptor, uint8_t tag);

/* The descriptors that are out. */
size_t datagram_outstanding(struct datagram_btl *btl);

/* For struct inbox_source: both take DATAGRAM_ARRIVED and DATAGRAM_SENT. */
void datagram_handle(struct inbox_source *source, struct inbox_event *event);
void datagram_discard(struct inbox_event *event);

/* datagram_handle() in two steps. The first calls back only if datagram_calls_back() says so; the
 * second tells the PML when descriptors have come back after a shortage. */
void datagram_finish(struct datagram_btl *btl, struct inbox_event *event);
void datagram_announce_room(struct datagram_btl *btl);
bool datagram_calls_back(const struct inbox_event *event);

#endif
