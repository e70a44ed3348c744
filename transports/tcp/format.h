/* What travels on a connection: the dialler's hello, the acceptor's, and then frames both ways. */
#ifndef HANGAR_TCP_FORMAT_H
#define HANGAR_TCP_FORMAT_H

#include <assert.h>

#include "engine/btl/btl.h"
#include "transports/tcp/interfaces.h"

enum {
    TCP_MAX_LINKS = TCP_MAX_INTERFACES * TCP_MAX_LINKS_PER_PAIR,
    TCP_MAX_DIAL_ATTEMPTS = 4
};

enum tcp_verdict {
    TCP_DIALLING, /* In the dialler's hello. */
    TCP_ADOPTED,
    TCP_CROSSED,    /* The acceptor keeps the connection that it dialled itself. */
    TCP_MISDIALLED, /* The acceptor is of this job, but not the rank that was meant. */
};

struct tcp_introduction {
    uint32_t link;
    uint32_t link_count; /* That the sender of this hello stripes over. */
    uint32_t attempt;    /* The dialler's count for this link, which names the connection. */
};

struct tcp_hello {
    char magic[16];
    uint8_t secret[JOB_SECRET_BYTES];
    uint32_t from, to;
    struct tcp_introduction introduction;
    uint32_t verdict;
};

enum tcp_frame_type {
    TCP_FRAME_SEND = 1,
    TCP_FRAME_PUT = 2
};

/* A put's header is followed by its struct btl_window, which `bytes` does not count. */
struct tcp_frame_header {
    uint8_t tag, type;
    uint16_t reserved;
    uint32_t bytes;
};

static_assert(sizeof(struct tcp_frame_header) == 8, "peers rely on this layout");

struct tcp_hello tcp_hello_make(const struct world_place *place, int32_t to,
                                struct tcp_introduction introduction, enum tcp_verdict verdict);

/* Whether it is well formed, and comes from a rank of this job. */
bool tcp_hello_is_ours(const struct tcp_hello *hello, const struct world_place *place);

#endif
