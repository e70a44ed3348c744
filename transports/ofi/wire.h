/* The wire half of the ofi BTL: posting, retrying and reaping libfabric's operations. It posts
 * whole events, each channel in the order in which its operations began, whatever order the
 * provider finishes them in. Any thread may call it. */
#ifndef HANGAR_OFI_WIRE_H
#define HANGAR_OFI_WIRE_H

#include "engine/base/facts.h"
#include "transports/datagram/wire.h"
#include "transports/ofi/fabric.h"

struct ofi_wire;
struct ofi_peer;

/* The kind and the channel of a struct ofi_transferred. */
enum {
    OFI_EVENT_TRANSFERRED = DATAGRAM_EVENT_COUNT
};

/* free() it. */
struct ofi_transferred {
    struct inbox_event event;
    struct btl_endpoint *endpoint;
    struct btl_transfer *transfer;
    int error; /* 0, or a libfabric error. */
};

struct ofi_wire *ofi_wire_open(const struct btl_context *context, struct inbox_source *source,
                               struct ofi_fabric *fabric);

/* Stop the fabric first. */
void ofi_wire_close(struct ofi_wire *wire);

/* The wire only writes to the endpoint's link, to tell the watcher of a failure. */
struct ofi_peer *ofi_wire_peer(struct ofi_wire *wire, struct btl_endpoint *endpoint,
                               uint64_t address);

/* Keeps it until the provider has finished with it. Once a send fails, the link is broken and no
 * send to that peer ever completes. */
void ofi_wire_send(struct ofi_peer *peer, struct datagram *datagram);

/* OFI_EVENT_TRANSFERRED follows. */
void ofi_wire_transfer(struct ofi_peer *peer, struct btl_transfer *transfer,
                       enum transfer_direction direction);

#endif
