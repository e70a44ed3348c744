/* The wire half of the runtime client: one TCP connection to the server. */
#ifndef HANGAR_RUNTIME_CHANNEL_H
#define HANGAR_RUNTIME_CHANNEL_H

#include "engine/base/job.h"
#include "engine/runtime/protocol.h"
#include "engine/runtime/service.h"

/* A message from the server; free() it. A reply's channel is its request, a notice's peer is the
 * rank that it is about, and the kind is the message's type less RUNTIME_DONE. */
struct runtime_event {
    struct inbox_event event;
    size_t payload_bytes;
    uint8_t payload[];
};

struct runtime_channel {
    int fd;
    bool splits; /* Header and payload go in two writes. */
    struct evbuffer *input;
    struct inbox *inbox;
    struct inbox_source *source;
};

enum hangar_status runtime_channel_open(struct runtime_channel *channel, const struct job *job,
                                        struct service *service, struct inbox_source *source,
                                        struct hangar_error *error);
void runtime_channel_close(struct runtime_channel *channel);

/* One caller at a time. The payload is `key`, if not NULL, and then `value`. */
void runtime_channel_send(struct runtime_channel *channel, struct runtime_header header,
                          const char *key, const void *value, size_t value_bytes);

#endif
