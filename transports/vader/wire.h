/* The wire half of the vader BTL: FIFOs, doorbells and copies between processes. It posts whole
 * events, and knows nothing of endpoints. Any thread may call it. */
#ifndef HANGAR_VADER_WIRE_H
#define HANGAR_VADER_WIRE_H

#include "engine/base/facts.h"
#include "transports/datagram/wire.h"

struct vader_wire;
struct vader_peer;

struct vader_wire *vader_wire_open(const struct btl_context *context, struct inbox_source *source,
                                   uint64_t *address, struct hangar_error *error);
void vader_wire_close(struct vader_wire *wire);

struct vader_peer *vader_wire_peer(struct vader_wire *wire, uint64_t address);

/* True if it is in the peer's FIFO. Otherwise the wire keeps it until there is room. */
bool vader_wire_send(struct vader_peer *peer, struct datagram *datagram);

/* As struct btl_direct_ops. No other thread may be in the wire, and no send may be waiting in it.
 */
bool vader_wire_send_directly(struct vader_peer *peer, uint8_t tag, const struct iovec parts[2]);
bool vader_wire_receive_directly(struct vader_peer *peer, uint8_t tag, struct iovec parts[2]);

/* Copies straight between the two processes. Returns 0 or an errno. */
int vader_wire_transfer(const struct vader_peer *peer, const struct btl_transfer *transfer,
                        enum transfer_direction direction);

#endif
