/* Messages between a rank and the runtime server. Each is a header and its payload, in one write.
 *
 * A rank says HELLO, PUTs its keys and COMMITs them. A GET is answered once the key's owner has
 * committed, a FENCE once every rank has entered it, and BYE at once. A rank that closes its
 * socket without BYE has died, and the others are told of the first death or ABORT. */
#ifndef HANGAR_RUNTIME_PROTOCOL_H
#define HANGAR_RUNTIME_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

struct evbuffer;

enum {
    RUNTIME_KEY_BYTES = 32,
    RUNTIME_MAX_PAYLOAD_BYTES = 1 << 16
};

enum runtime_message_type {
    /* To the server. */
    RUNTIME_HELLO, /* rank; the job's secret */
    RUNTIME_PUT,   /* A key of RUNTIME_KEY_BYTES, then its value. */
    RUNTIME_COMMIT,
    RUNTIME_GET,   /* request, rank; a key */
    RUNTIME_FENCE, /* request */
    RUNTIME_ABORT,
    RUNTIME_BYE, /* request */
    /* To a rank. */
    RUNTIME_DONE,         /* request; the value, if it was a GET */
    RUNTIME_NOT_FOUND,    /* request */
    RUNTIME_PEER_ABORTED, /* rank */
    RUNTIME_PEER_DIED,    /* rank */
    RUNTIME_HANGING_UP,   /* It follows the answer to BYE. */
};

struct runtime_header {
    uint32_t type, request, rank, payload_bytes;
};

enum runtime_framing {
    RUNTIME_PARTIAL,
    RUNTIME_WHOLE,
    RUNTIME_MALFORMED
};

/* Looks at the first message in `input`. A whole one is then contiguous at *payload, until the
 * caller drains the header and the payload. */
enum runtime_framing runtime_peek_message(struct evbuffer *input, struct runtime_header *header,
                                          const uint8_t **payload);

#endif
