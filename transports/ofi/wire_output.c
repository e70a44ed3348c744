/* Sends, puts and gets. Each peer's go to the provider in order. One that meets -FI_EAGAIN or the
 * end of the window stays at the head of that peer's line, so it holds up no other peer, and is
 * tried again after each poll. Receipts go ahead of the line, and nobody hears of their end. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/races.h"
#include "transports/ofi/probe.h"
#include "transports/ofi/wire_internal.h"

struct ofi_peer {
    struct list refused_node;
    struct ofi_wire *wire;
    uint32_t rank;
    struct btl_endpoint *endpoint; /* NULL while it has only been sent receipts. */
    struct sockaddr_in name;
    fi_addr_t address;
    bool was_offered, was_reached; /* The provider has seen, and has finished, something for it. */
    struct ofi_probe probe;
    uint32_t next_sequence, acknowledged;
    int error; /* Of the first send that failed. */
    struct list unposted;
    struct list posted_sends, posted_transfers,
        posted_receipts; /* Some may have finished out of turn. */
};

struct operation {
    struct ofi_request request;
    struct ofi_peer *peer;
    bool finished;
    int error;

    struct datagram *datagram; /* NULL for a transfer or a receipt. */
    struct ofi_header header;

    struct btl_transfer *transfer;
    enum transfer_direction direction;
};

static struct operation *operation_of(struct list *node)
{
    return container_of(node, struct operation, request.node);
}

static struct list *posted_like(struct operation *operation)
{
    struct ofi_peer *peer = operation->peer;
    if (operation->header.is_receipt) {
        return &peer->posted_receipts;
    }
    return operation->datagram != NULL ? &peer->posted_sends : &peer->posted_transfers;
}

/* ---- Finishing. ---- */

static const char *advise(const struct ofi_peer *peer, int error)
{
    if (error == FI_ETIMEDOUT) {
        return "; if a firewall drops that port, choose another interface with btl_ofi_interface";
    }
    return peer->was_reached ? "" : "; btl_ofi_interface chooses another interface";
}

static void break_link(struct ofi_peer *peer, int error, const char *cause)
{
    const struct ofi_interface *own = &peer->wire->fabric->interface;
    char address[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &peer->name.sin_addr, address, sizeof(address));
    peer->error = error;
    btl_endpoint_describe(peer->endpoint, "%s from %s (%s) to %s port %u: %s%s",
                          peer->was_reached ? "lost the connection" : "cannot connect", own->name,
                          own->address, address, ntohs(peer->name.sin_port), cause,
                          advise(peer, error));
    peer->endpoint->link->broken = true;
}

/* The sockets provider answers FI_ENOENT whatever kept it from connecting. */
static void fail_send(struct ofi_peer *peer, int error)
{
    char cause[96];
    snprintf(cause, sizeof(cause), "libfabric failed a send: %s",
             error == FI_ENOENT ? "no connection" : peer->wire->fabric->library.strerror(error));
    break_link(peer, error, cause);
}

static void report_send(const struct operation *operation)
{
    struct ofi_peer *peer = operation->peer;
    if (peer->error == 0 && operation->error != 0) {
        fail_send(peer, operation->error);
    }
    (peer->error == 0 ? datagram_has_left : datagram_drop)(peer->wire->context->inbox,
                                                           operation->datagram);
}

static void report_transfer(const struct operation *operation)
{
    struct ofi_peer *peer = operation->peer;
    struct ofi_transferred *report = memory_alloc(sizeof(*report));
    *report = (struct ofi_transferred){.event = {peer->wire->source, peer->endpoint->peer,
                                                 OFI_EVENT_TRANSFERRED, OFI_EVENT_TRANSFERRED},
                                       .endpoint = peer->endpoint,
                                       .transfer = operation->transfer,
                                       .error = operation->error};
    inbox_post(peer->wire->context->inbox, &report->event);
}

static void finish_operation(struct ofi_wire *wire, struct ofi_request *request, size_t bytes,
                             int error)
{
    (void)wire, (void)bytes;
    struct operation *finished = container_of(request, struct operation, request);
    finished->finished = true;
    finished->error = error;
    finished->peer->was_reached |= error == 0;
    struct list *posted = posted_like(finished);
    list_for_each (node, posted) {
        struct operation *oldest = operation_of(node);
        if (!oldest->finished) {
            return;
        }
        if (!oldest->header.is_receipt) {
            (oldest->datagram != NULL ? report_send : report_transfer)(oldest);
        }
        list_remove(node);
        free(oldest);
    }
}

/* ---- Posting. ---- */

/* A send is finished once its memory is free again: it does not wait for the peer. */
static ssize_t post_send(struct operation *operation)
{
    static const struct iovec nothing[2];
    const struct iovec *parts = operation->datagram != NULL ? operation->datagram->parts : nothing;
    struct iovec pieces[] = {{&operation->header, sizeof(operation->header)}, parts[0], parts[1]};
    struct fi_msg message = {.msg_iov = pieces,
                             .iov_count = parts[1].iov_len > 0 ? 3 : 1 + (parts[0].iov_len > 0),
                             .addr = operation->peer->address,
                             .context = &operation->request};
    return fi_sendmsg(operation->peer->wire->fabric->endpoint, &message,
                      FI_COMPLETION | FI_INJECT_COMPLETE);
}

/* A put is finished once its bytes are in place, because the next send may say that they are. */
static ssize_t post_transfer(struct operation *operation)
{
    struct fid_ep *endpoint = operation->peer->wire->fabric->endpoint;
    const struct btl_transfer *transfer = operation->transfer;
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){transfer->local, transfer->bytes},
        .iov_count = 1,
        .addr = operation->peer->address,
        .rma_iov =
            &(struct fi_rma_iov){transfer->remote.address, transfer->bytes, transfer->remote.key},
        .rma_iov_count = 1,
        .context = &operation->request};
    return operation->direction == TRANSFER_GET
               ? fi_readmsg(endpoint, &message, FI_COMPLETION)
               : fi_writemsg(endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

static ssize_t offer(struct operation *operation)
{
    struct ofi_peer *peer = operation->peer;
    if (peer->error != 0) {
        return -peer->error;
    }
    if (operation->datagram != NULL &&
        operation->header.sequence - peer->acknowledged >= OFI_WINDOW) {
        return -FI_EAGAIN;
    }
    if (gate_wire_fault(FAULT_EAGAIN, (int32_t)peer->rank) != NULL) {
        return -FI_EAGAIN;
    }
    peer->was_offered = true;
    return operation->transfer != NULL ? post_transfer(operation) : post_send(operation);
}

/* False if there is no room for it now, and there may be later. */
static bool post(struct operation *operation)
{
    struct ofi_peer *peer = operation->peer;
    ssize_t result = offer(operation);
    if (result == -FI_EAGAIN &&
        board_rank(peer->wire->context->place.board, peer->rank)->phase == PHASE_FINALIZED) {
        result = -FI_ESHUTDOWN;
    }
    if (result == -FI_EAGAIN) {
        return false;
    }
    list_remove(&operation->request.node);
    list_push_back(posted_like(operation), &operation->request.node);
    if (result != 0) {
        finish_operation(peer->wire, &operation->request, 0, (int)-result);
    }
    return true;
}

bool ofi_output_retry(struct ofi_wire *wire)
{
    bool moved = false;
    list_for_each (node, &wire->refused) {
        struct ofi_peer *peer = container_of(node, struct ofi_peer, refused_node);
        while (!list_empty(&peer->unposted) && post(operation_of(peer->unposted.next))) {
            moved = true;
        }
        if (list_empty(&peer->unposted)) {
            list_remove(node);
        }
    }
    return moved;
}

/* A provider with no thread of its own may need a poll before it goes on, taken or refused. */
static void submit(struct operation *operation)
{
    struct ofi_peer *peer = operation->peer;
    struct ofi_wire *wire = peer->wire;
    pthread_mutex_lock(&wire->mutex);
    operation->header.sequence = operation->datagram != NULL ? peer->next_sequence++ : 0;
    bool is_first = list_empty(&peer->unposted);
    list_push_back(&peer->unposted, &operation->request.node);
    if (is_first && !post(operation)) {
        list_push_back(&wire->refused, &peer->refused_node);
    }
    pthread_mutex_unlock(&wire->mutex);
    inbox_nudge(wire->context->inbox);
}

static struct operation *new_message(struct ofi_peer *peer)
{
    const struct ofi_wire *wire = peer->wire;
    struct operation *operation = memory_alloc(sizeof(*operation));
    *operation = (struct operation){.request.finish = finish_operation,
                                    .peer = peer,
                                    .header = {.secret = wire->secret,
                                               .from_address = wire->fabric->address,
                                               .from = wire->context->place.rank}};
    return operation;
}

void ofi_wire_send(struct ofi_peer *peer, struct datagram *datagram)
{
    struct operation *operation = new_message(peer);
    operation->datagram = datagram;
    operation->header.tag = datagram->tag;
    submit(operation);
}

void ofi_wire_transfer(struct ofi_peer *peer, struct btl_transfer *transfer,
                       enum transfer_direction direction)
{
    struct operation *operation = memory_alloc(sizeof(*operation));
    *operation = (struct operation){.request.finish = finish_operation,
                                    .peer = peer,
                                    .transfer = transfer,
                                    .direction = direction};
    races_note(RACE_GIVE, transfer);
    submit(operation);
}

/* ---- Peers. ---- */

static void on_probed(struct ofi_probe *probe, int error)
{
    struct ofi_peer *peer = container_of(probe, struct ofi_peer, probe);
    struct ofi_wire *wire = peer->wire;
    pthread_mutex_lock(&wire->mutex);
    ofi_probe_stop(probe);
    if (error != 0 && peer->error == 0) {
        peer->was_reached = false;
        break_link(peer, error, strerror(error));
    }
    pthread_mutex_unlock(&wire->mutex);
    inbox_nudge(wire->context->inbox);
}

bool ofi_output_probe(struct ofi_wire *wire, bool even_if_reached)
{
    bool has_suspect = false;
    size_t cursor = 0;
    for (struct ofi_peer *peer = NULL; (peer = map_next(&wire->peers, &cursor)) != NULL;) {
        if (peer->endpoint != NULL && peer->error == 0 && peer->was_offered &&
            (even_if_reached || !peer->was_reached)) {
            ofi_probe_start(&peer->probe, wire->context->reactor->events, peer->name);
        }
        has_suspect |= peer->probe.event != NULL || peer->error != 0;
    }
    return has_suspect;
}

/* Messages for such a peer would reach whichever rank of this host has its port. */
static bool leads_home(const struct ofi_peer *peer)
{
    const struct world_place *place = &peer->wire->context->place;
    return strcmp(world_default_interface(), "lo") != 0 &&
           peer->name.sin_addr.s_addr ==
               ofi_address_unpack(peer->wire->fabric->address).sin_addr.s_addr &&
           board_rank(place->board, peer->rank)->host !=
               board_rank(place->board, place->rank)->host;
}

static struct ofi_peer *find_peer(struct ofi_wire *wire, uint32_t rank, uint64_t address)
{
    struct ofi_peer *peer = map_get(&wire->peers, rank);
    if (peer == NULL) {
        peer = memory_alloc(sizeof(*peer));
        *peer = (struct ofi_peer){.wire = wire,
                                  .rank = rank,
                                  .name = ofi_address_unpack(address),
                                  .probe.on_end = on_probed};
        peer->address = ofi_fabric_insert(wire->fabric, peer->name);
        peer->error = peer->address == FI_ADDR_NOTAVAIL ? FI_EADDRNOTAVAIL : 0;
        list_init(&peer->unposted);
        list_init(&peer->posted_sends);
        list_init(&peer->posted_transfers);
        list_init(&peer->posted_receipts);
        map_put(&wire->peers, rank, peer);
    }
    return peer;
}

struct ofi_peer *ofi_wire_peer(struct ofi_wire *wire, struct btl_endpoint *endpoint,
                               uint64_t address)
{
    pthread_mutex_lock(&wire->mutex);
    struct ofi_peer *peer = find_peer(wire, (uint32_t)endpoint->peer, address);
    peer->endpoint = endpoint;
    if (peer->error != 0) {
        fail_send(peer, peer->error);
    } else if (leads_home(peer)) {
        break_link(peer, FI_EADDRINUSE, "both hosts have that address");
    }
    pthread_mutex_unlock(&wire->mutex);
    return peer;
}

/* The retry that follows every poll posts it. */
void ofi_output_send_receipt(struct ofi_wire *wire, const struct ofi_header *header, uint32_t count)
{
    struct ofi_peer *peer = find_peer(wire, header->from, header->from_address);
    struct operation *receipt = new_message(peer);
    receipt->header.is_receipt = true;
    receipt->header.sequence = count;
    if (list_empty(&peer->unposted)) {
        list_push_back(&wire->refused, &peer->refused_node);
    }
    list_push_front(&peer->unposted, &receipt->request.node);
}

/* Receipts may overtake each other. */
void ofi_output_take_receipt(struct ofi_wire *wire, const struct ofi_header *receipt)
{
    struct ofi_peer *peer = find_peer(wire, receipt->from, receipt->from_address);
    if ((int32_t)(receipt->sequence - peer->acknowledged) > 0) {
        peer->acknowledged = receipt->sequence;
    }
}

void ofi_output_fini(struct ofi_wire *wire)
{
    size_t cursor = 0;
    for (struct ofi_peer *peer = NULL; (peer = map_next(&wire->peers, &cursor)) != NULL;) {
        list_splice(&peer->unposted, &peer->posted_receipts);
        list_splice(&peer->unposted, &peer->posted_sends);
        list_splice(&peer->unposted, &peer->posted_transfers);
        list_for_each (node, &peer->unposted) {
            if (operation_of(node)->datagram != NULL) {
                datagram_drop(wire->context->inbox, operation_of(node)->datagram);
            }
            free(operation_of(node));
        }
        ofi_probe_stop(&peer->probe);
        free(peer);
    }
    map_clear(&wire->peers);
}
