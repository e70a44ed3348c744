/* Shared by the files of the protocol half. An endpoint has a link for each pair of interfaces, or
 * several with btl_tcp_links. Links are known by number, so that a replay can lay the recorded ones
 * over whatever pairs its world has. */
#ifndef HANGAR_TCP_PROTOCOL_H
#define HANGAR_TCP_PROTOCOL_H

#include "engine/base/gate.h"
#include "engine/base/lock.h"
#include "engine/base/map.h"
#include "engine/base/pool.h"
#include "transports/tcp/pairing.h"
#include "transports/tcp/wire.h"

enum {
    TCP_INLINE_DATA_BYTES = 96
};

struct tcp_btl {
    struct btl btl;
    struct inbox_source source;
    struct tcp_wire *wire;
    struct tcp_card card;

    struct lock lock; /* Guards the rest, and the endpoints. Never held across a callback. */
    struct map endpoints;
    struct pool frags;
    bool ran_short;
    int32_t half_built; /* The peer whose record is being made without the lock, if any. */
};

struct tcp_link {
    struct tcp_endpoint *endpoint;
    uint32_t number;
    uint32_t weight; /* Its share of each put. */
    enum connection_state state;
    uint32_t attempts;
    struct tcp_connection *connection; /* NULL while we wait for the peer to dial. */
    uint32_t channel;                  /* That of the connection's events. */
    struct list unsent;
    struct list held;   /* Arrivals that wait for a put on another link. */
    uint64_t puts_seen; /* Pieces that have arrived, and are not held. */
};

struct tcp_endpoint {
    struct btl_endpoint endpoint;
    struct tcp_link **links;
    uint32_t link_count;
    /* How many of them each side sends on. The two differ only after a replay's log has run out. */
    uint32_t send_link_count, receive_link_count;
    uint32_t next_link, sends_since_put;
    size_t pair_count;
    struct tcp_pair pairs[];
};

struct tcp_frag {
    struct tcp_output output;
    struct btl_frag frag;
    struct btl_transfer *transfer; /* Of a put. */
    struct list pieces;            /* The others of that put which have yet to leave. */
    uint64_t ordinal;              /* Among what the endpoint has sent. */
    _Alignas(8) uint8_t inline_data[TCP_INLINE_DATA_BYTES];
};

static inline struct tcp_btl *tcp_of(const struct btl_endpoint *endpoint)
{
    return container_of(endpoint->btl, struct tcp_btl, btl);
}

static inline const struct tcp_pair *tcp_link_pair(const struct tcp_link *link)
{
    return &link->endpoint->pairs[link->number % link->endpoint->pair_count];
}

/* ---- tcp.c; with the lock held. ---- */

/* Makes the endpoint on first use, which may wait for the modex. */
enum hangar_status tcp_find_endpoint(struct tcp_btl *tcp, int32_t peer, bool to_send,
                                     struct tcp_endpoint **found);

/* ---- link.c; with the lock held. ---- */

/* Makes the endpoint have at least this many. */
void tcp_links_extend(struct tcp_endpoint *endpoint, uint32_t count);
void tcp_links_free(struct tcp_endpoint *endpoint);
void tcp_link_dial(struct tcp_link *link);

/* Acts on an event of a connection. Returns the link, unless it has given that connection up. */
struct tcp_link *tcp_link_track(struct tcp_btl *tcp, const struct tcp_event *event);

/* ---- sending.c ---- */

struct btl_frag *tcp_alloc(struct btl_endpoint *endpoint, size_t data_bytes);
enum hangar_status tcp_send(struct btl_frag *descriptor, uint8_t tag);
enum hangar_status tcp_put(struct btl_endpoint *endpoint, struct btl_transfer *transfer);
void tcp_on_sent(struct tcp_btl *tcp, struct tcp_frag *frag);
void tcp_frag_free_data(struct tcp_frag *frag);

/* With the lock held, once the link is connected. */
void tcp_send_queued(struct tcp_link *link);

/* ---- arrivals.c ---- */

/* Takes over any event but a completion. */
void tcp_on_arrival(struct tcp_btl *tcp, struct tcp_event *arrival);

/* ---- trouble.c ---- */

/* Tells the user which interface and address failed, and the cure if one is known. */
void tcp_explain_link(const struct tcp_link *link, const struct tcp_event *closed,
                      bool was_connected);

/* Ends the job, because no interface of this rank pairs with one of the peer's. */
NORETURN void tcp_fail_unpaired(const struct tcp_btl *tcp, int32_t peer,
                                const struct tcp_card *card);

#endif
