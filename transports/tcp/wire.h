/* The wire half of the tcp BTL: sockets, handshakes and partial reads and writes. It posts whole
 * events, and knows nothing of endpoints. Any thread may call it. */
#ifndef HANGAR_TCP_WIRE_H
#define HANGAR_TCP_WIRE_H

#include <sys/uio.h>

#include "transports/tcp/format.h"

struct tcp_wire;
struct tcp_connection;

enum tcp_event_kind {
    TCP_EVENT_OFFERED,   /* A peer has dialled: adopt or refuse `connection`. */
    TCP_EVENT_CONNECTED, /* The peer has adopted our connection. */
    TCP_EVENT_CROSSED,   /* It has refused it, and dials us itself. */
    TCP_EVENT_CLOSED,    /* `error` is the errno, or 0 for the end of the stream. */
    TCP_EVENT_FRAME,     /* `tag` and `data`. */
    TCP_EVENT_PUT,       /* This link's piece of a peer's put is in place. */
    TCP_EVENT_SENT,      /* This one is the `completion` of a struct tcp_output. */
};

/* A connection's events are on the channel that is its name: its link, who dialled, and on which
 * attempt. Each link's completions have a channel of their own. */
enum {
    TCP_CHANNELS_PER_LINK = 2 * (TCP_MAX_DIAL_ATTEMPTS + 1)
};

static inline uint32_t tcp_completion_channel(uint32_t link)
{
    return link * TCP_CHANNELS_PER_LINK;
}

static inline uint32_t tcp_connection_channel(uint32_t link, uint32_t attempt, bool dialled_by_peer)
{
    return tcp_completion_channel(link) + attempt * 2 + dialled_by_peer;
}

static inline uint32_t tcp_channel_link(uint32_t channel)
{
    return channel % INBOX_CHANNEL_END / TCP_CHANNELS_PER_LINK;
}

/* free() it. */
struct tcp_event {
    struct inbox_event event;
    struct tcp_connection *connection;
    int error;
    int32_t wrong_rank;  /* For CLOSED: who answered in the peer's place, or -1. */
    uint32_t link_count; /* From the peer's hello. */
    uint8_t tag;
    size_t bytes;
    _Alignas(8) uint8_t data[];
};

/* One frame to write: the wire's header, and two pieces of the caller's memory. */
struct tcp_output {
    struct list node;
    struct inbox_event completion;
    bool owned; /* By the wire, which frees it and posts no completion. */
    struct iovec parts[3];
    struct {
        struct tcp_frame_header frame;
        struct btl_window window;
    } header;
};

/* Listens at every address on the card, and fills in the ports. */
struct tcp_wire *tcp_wire_open(const struct btl_context *context, struct inbox_source *source,
                               struct tcp_card *card, struct hangar_error *error);
void tcp_wire_close(struct tcp_wire *wire);

/* CONNECTED, CROSSED or CLOSED follows. */
struct tcp_connection *tcp_wire_dial(struct tcp_wire *wire, int32_t peer,
                                     struct tcp_introduction introduction,
                                     const struct tcp_address *address);

/* Answers an offer. After TCP_CROSSED, release the connection. */
void tcp_wire_answer(struct tcp_connection *connection, enum tcp_verdict verdict,
                     uint32_t link_count);

/* For handlers. The connection's events are withdrawn. The wire still writes what is queued, as a
 * peer's log may await it, and then closes. */
void tcp_wire_release(struct tcp_connection *connection);

/* Its release will then reset it; in an exact replay, it still closes in order. */
void tcp_wire_doom(struct tcp_connection *connection);

/* True if the frame has left. Otherwise the wire keeps `output` until it posts its completion,
 * which on a dead connection it never does. */
bool tcp_wire_send(struct tcp_connection *connection, struct tcp_output *output);

/* Takes a copy of whatever cannot be written at once. */
void tcp_wire_send_copy(struct tcp_connection *connection, struct tcp_output *output);

/* Lets peers put into a range of memory. */
struct btl_registration *tcp_wire_expose(struct tcp_wire *wire, void *base, size_t bytes);
void tcp_wire_conceal(struct tcp_wire *wire, struct btl_registration *registration);

#endif
