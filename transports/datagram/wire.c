#include "transports/datagram/wire.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

struct datagram *datagram_copy(struct inbox *inbox, const struct datagram *datagram)
{
    struct datagram *copy = memory_alloc(sizeof(*copy) + datagram->bytes);
    *copy = (struct datagram){.is_copy = true,
                              .tag = datagram->tag,
                              .bytes = datagram->bytes,
                              .parts = {{copy + 1, datagram->bytes}}};
    datagram_gather(datagram->parts, copy + 1);
    inbox_count_unsent(inbox, 1);
    return copy;
}

void datagram_has_left(struct inbox *inbox, struct datagram *datagram)
{
    if (datagram->is_copy) {
        datagram_drop(inbox, datagram);
    } else {
        inbox_post(inbox, &datagram->completion);
    }
}

void datagram_drop(struct inbox *inbox, struct datagram *datagram)
{
    if (datagram->is_copy) {
        free(datagram);
        inbox_count_unsent(inbox, -1);
    } else {
        datagram->completion.source->discard(&datagram->completion);
    }
}

struct datagram_arrival *datagram_arrive(struct inbox_source *source, int32_t peer,
                                         uint64_t from_address, uint8_t tag, struct iovec data)
{
    struct datagram_arrival *arrival = inbox_event_alloc(sizeof(*arrival) + data.iov_len);
    arrival->event = (struct inbox_event){.source = source,
                                          .peer = peer,
                                          .channel = DATAGRAM_ARRIVED,
                                          .kind = DATAGRAM_ARRIVED,
                                          .needs_sender = true};
    arrival->from_address = from_address;
    arrival->tag = tag;
    arrival->bytes = data.iov_len;
    memcpy(arrival->data, data.iov_base, data.iov_len);
    return arrival;
}
