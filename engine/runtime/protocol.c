#include "engine/runtime/protocol.h"

#include <event2/buffer.h>

enum runtime_framing runtime_peek_message(struct evbuffer *input, struct runtime_header *header,
                                          const uint8_t **payload)
{
    if (evbuffer_copyout(input, header, sizeof(*header)) != (ev_ssize_t)sizeof(*header)) {
        return RUNTIME_PARTIAL;
    }
    if (header->payload_bytes > RUNTIME_MAX_PAYLOAD_BYTES) {
        return RUNTIME_MALFORMED;
    }
    size_t bytes = sizeof(*header) + header->payload_bytes;
    if (evbuffer_get_length(input) < bytes) {
        return RUNTIME_PARTIAL;
    }
    *payload = evbuffer_pullup(input, (ev_ssize_t)bytes) + sizeof(*header);
    return RUNTIME_WHOLE;
}
