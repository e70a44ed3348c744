/* Shared by the files of the wire half. */
#ifndef HANGAR_OFI_WIRE_INTERNAL_H
#define HANGAR_OFI_WIRE_INTERNAL_H

#include <assert.h>
#include <pthread.h>

#include "engine/base/map.h"
#include "engine/runtime/reactor.h"
#include "transports/ofi/wire.h"

/* What comes before the data of a send. */
struct ofi_header {
    uint64_t secret; /* The start of the job's. */
    uint64_t from_address;
    uint32_t from, sequence;
    uint8_t tag;
    uint8_t is_receipt; /* No data: `sequence` counts the messages that have arrived. */
    uint8_t reserved[6];
};

/* The most messages that one peer is sent beyond its last receipt. A provider's thread would take
 * in any number, and spend ever longer on each. */
enum {
    OFI_WINDOW = 256
};

static_assert(sizeof(struct ofi_header) == 32, "peers rely on this layout");

/* What libfabric hands back with a completion. */
struct ofi_request {
    struct fi_context2 provider_scratch;
    struct list node;
    /* `error` is 0 or a libfabric error. */
    void (*finish)(struct ofi_wire *wire, struct ofi_request *request, size_t bytes, int error);
};

struct ofi_wire {
    struct reactor_client client;
    const struct btl_context *context;
    struct inbox_source *source;
    struct ofi_fabric *fabric;
    uint64_t secret;
    struct event *readable, *retry;
    int64_t retry_us; /* Only the polling thread uses this. */

    pthread_mutex_t mutex; /* Guards the rest, and the peers. */
    struct fi_cq_msg_entry *completions;
    int stray_error;     /* Of a completion that named no operation. */
    struct map peers;    /* By rank. */
    struct list refused; /* Peers whose first unposted operation has to wait. */
    struct list posted_receives, idle_receives;
    size_t receive_bytes;
    struct map senders;
};

/* Each of these needs the mutex. */

/* ---- wire_input.c ---- */

void ofi_input_init(struct ofi_wire *wire);
void ofi_input_fini(struct ofi_wire *wire);

/* Posts the idle receives that the provider has room for. */
void ofi_input_repost(struct ofi_wire *wire);

/* ---- wire_output.c ---- */

void ofi_output_fini(struct ofi_wire *wire);

/* Tells the sender of `header` how many of its messages have arrived. */
void ofi_output_send_receipt(struct ofi_wire *wire, const struct ofi_header *header,
                             uint32_t count);
void ofi_output_take_receipt(struct ofi_wire *wire, const struct ofi_header *receipt);

/* Probes the peers for which the provider has finished nothing, or all those that it has been
 * given anything for. True if a probe is under way, or a link is broken. */
bool ofi_output_probe(struct ofi_wire *wire, bool even_if_reached);

/* Tries again what was refused. True if any of it was taken, or failed for good. */
bool ofi_output_retry(struct ofi_wire *wire);

#endif
