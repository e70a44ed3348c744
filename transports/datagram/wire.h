/* What a wire half and the datagram protocol half pass to each other. Any thread may use it. */
#ifndef HANGAR_DATAGRAM_WIRE_H
#define HANGAR_DATAGRAM_WIRE_H

#include <string.h>

#include "engine/btl/btl.h"

/* Each kind of event has a channel of its own, with the same number. */
enum datagram_event_kind {
    DATAGRAM_ARRIVED, /* The `event` of a struct datagram_arrival. */
    DATAGRAM_SENT,    /* The `completion` of a struct datagram. */
    DATAGRAM_EVENT_COUNT
};

/* One send. Those to one peer must arrive, and be said to have left, in order. */
struct datagram {
    struct list node; /* The wire's. */
    struct inbox_event completion;
    bool is_copy; /* A replay's, for which no completion is posted. */
    uint8_t tag;
    size_t bytes;
    struct iovec parts[2];
};

struct datagram_arrival {
    struct inbox_event event;
    uint64_t from_address;
    uint8_t tag;
    size_t bytes;
    _Alignas(8) uint8_t data[];
};

static inline void datagram_gather(const struct iovec parts[2], void *to)
{
    for (size_t i = 0; i < 2; i++) {
        if (parts[i].iov_len > 0) {
            to = mempcpy(to, parts[i].iov_base, parts[i].iov_len);
        }
    }
}

/* A copy, which the caller must pass to one of the next two. */
struct datagram *datagram_copy(struct inbox *inbox, const struct datagram *datagram);

void datagram_has_left(struct inbox *inbox, struct datagram *datagram);

/* It will never leave, so its sender gets no completion. */
void datagram_drop(struct inbox *inbox, struct datagram *datagram);

/* Copies what has arrived into an event, for the caller to post. */
struct datagram_arrival *datagram_arrive(struct inbox_source *source, int32_t peer,
                                         uint64_t from_address, uint8_t tag, struct iovec data);

#endif
