/* A send is copied into the peer's FIFO. If that is full, or the peer holds too many of our
 * buffers, the send joins the peer's backlog and we petition to be woken when there is room.
 *
 * A rank that is about to block asks for its doorbell to be rung and then looks once more. Whoever
 * gives it something to do looks at that request afterwards. So one of the two sees the other, and
 * between ranks that spin there is no system call. */
#include "transports/vader/wire.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "engine/base/gate.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/node.h"
#include "engine/base/spin.h"
#include "engine/runtime/reactor.h"
#include "transports/vader/loans.h"

enum {
    MESSAGES_PER_POLL = 32, /* So that a busy FIFO does not starve the other transports. */
    LOOKS_FOR_REPLY = 2048, /* About a microsecond. */
};

struct vader_wire {
    struct reactor_client client;
    struct inbox_lookout lookout;
    struct board *board;
    struct inbox *inbox;
    struct inbox_source *source;
    struct vader_fifo *fifo;
    struct doorbell doorbell;
    struct event *rung;
    bool spins;

    struct spin guard; /* Guards the rest, and the peers. */
    struct map peers;
    struct vader_lender lender;
    struct list blocked; /* Peers with a backlog. */
    _Atomic(bool) has_backlog;
};

struct vader_peer {
    struct list node;
    struct vader_wire *wire;
    struct vader_fifo *fifo;
    struct doorbell doorbell;
    uint64_t known_taken;
    struct vader_borrower borrower;
    struct vader_petition *petition;
    struct list backlog;
};

/* ---- Peers; each of these needs the guard. ---- */

static struct vader_peer *find_peer(struct vader_wire *wire, board_ref address)
{
    struct vader_peer *peer = map_get(&wire->peers, address);
    if (peer == NULL) {
        peer = memory_zeroed(1, sizeof(*peer));
        peer->wire = wire;
        peer->fifo = board_at(wire->board, address);
        peer->doorbell = (struct doorbell){peer->fifo->doorbell, -1};
        vader_borrower_init(&peer->borrower, peer->fifo);
        list_init(&peer->backlog);
        map_put(&wire->peers, address, peer);
    }
    return peer;
}

static void wake(struct vader_peer *peer)
{
    if (vader_fifo_needs_ring(peer->fifo) && !world_doorbell_ring(&peer->doorbell)) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "vader: cannot wake rank %d: %s; see ulimit -n",
                  peer->fifo->rank, strerror(errno));
    }
}

static bool write_cell(struct vader_peer *peer, uint8_t tag, const struct iovec parts[2])
{
    struct vader_wire *wire = peer->wire;
    size_t bytes = parts[0].iov_len + parts[1].iov_len;
    bool fits = bytes <= VADER_INLINE_BYTES;
    if (!fits && !vader_may_lend(&wire->lender, &peer->borrower, bytes)) {
        return false;
    }
    uint64_t position = 0;
    struct vader_cell *cell = vader_fifo_claim(peer->fifo, &peer->known_taken, &position);
    if (cell == NULL) {
        return false;
    }
    if (fits) {
        datagram_gather(parts, cell->data);
    } else {
        board_ref buffer = vader_lend(&wire->lender, &peer->borrower, bytes, position);
        datagram_gather(parts, board_at(wire->board, buffer));
        memcpy(cell->data, &buffer, sizeof(buffer));
    }
    cell->bytes = (uint32_t)bytes;
    cell->from = board_ref_of(wire->board, wire->fifo);
    cell->tag = tag;
    vader_cell_publish(cell, position);
    wake(peer);
    return true;
}

static bool petition(struct vader_peer *peer)
{
    struct board *board = peer->wire->board;
    if (peer->petition == NULL) {
        peer->petition = board_at(board, board_alloc(board, sizeof(*peer->petition)));
        peer->petition->from = board_ref_of(board, peer->wire->fifo);
    }
    return vader_fifo_petition(board, peer->fifo, peer->petition);
}

/* True if the wire is done with it. What is meant for a rank that has finalized just goes. */
static bool write_or_petition(struct vader_peer *peer, const struct datagram *datagram)
{
    while (!write_cell(peer, datagram->tag, datagram->parts) && !peer->fifo->is_closed) {
        peer->wire->has_backlog = true;
        if (!petition(peer)) {
            return false;
        }
    }
    return true;
}

static bool flush_peer(struct vader_peer *peer)
{
    bool moved = false;
    list_for_each (node, &peer->backlog) {
        struct datagram *datagram = container_of(node, struct datagram, node);
        if (!write_or_petition(peer, datagram)) {
            return moved;
        }
        list_remove(node);
        datagram_has_left(peer->wire->inbox, datagram);
        moved = true;
    }
    list_remove(&peer->node);
    return moved;
}

/* ---- For the protocol half. ---- */

struct vader_peer *vader_wire_peer(struct vader_wire *wire, uint64_t address)
{
    spin_acquire(&wire->guard);
    struct vader_peer *peer = find_peer(wire, address);
    spin_release(&wire->guard);
    return peer;
}

bool vader_wire_send(struct vader_peer *peer, struct datagram *datagram)
{
    struct vader_wire *wire = peer->wire;
    world_charge_copy(datagram->bytes);
    spin_acquire(&wire->guard);
    bool is_first = list_empty(&peer->backlog);
    bool left = is_first && write_or_petition(peer, datagram);
    if (!left) {
        list_push_back(&peer->backlog, &datagram->node);
    }
    if (!left && is_first) {
        list_push_back(&wire->blocked, &peer->node);
    }
    spin_release(&wire->guard);
    return left;
}

bool vader_wire_send_directly(struct vader_peer *peer, uint8_t tag, const struct iovec parts[2])
{
    return write_cell(peer, tag, parts);
}

int vader_wire_transfer(const struct vader_peer *peer, const struct btl_transfer *transfer,
                        enum transfer_direction direction)
{
    /* The kernel stops short at 2 GiB. */
    for (size_t done = 0; done < transfer->bytes;) {
        struct iovec own = {(char *)transfer->local + done, transfer->bytes - done};
        struct iovec remote = {(void *)(uintptr_t)(transfer->remote.address + done), own.iov_len};
        ssize_t moved = (direction == TRANSFER_GET ? process_vm_readv : process_vm_writev)(
            peer->fifo->process, &own, 1, &remote, 1, 0);
        if (moved <= 0) {
            return moved < 0 ? errno : EFAULT;
        }
        done += (size_t)moved;
    }
    return 0;
}

/* ---- Polling. ---- */

static bool flush_backlogs(struct vader_wire *wire)
{
    bool moved = false;
    if (wire->has_backlog) {
        spin_acquire(&wire->guard);
        list_for_each (node, &wire->blocked) {
            moved |= flush_peer(container_of(node, struct vader_peer, node));
        }
        wire->has_backlog = !list_empty(&wire->blocked);
        spin_release(&wire->guard);
    }
    return moved;
}

static inline void grant_petitions(struct vader_wire *wire)
{
    if (wire->fifo->petitions != 0) {
        board_ref petitions = atomic_exchange(&wire->fifo->petitions, 0);
        spin_acquire(&wire->guard);
        while (petitions != 0) {
            wake(find_peer(wire, vader_petition_grant(wire->board, &petitions)));
        }
        spin_release(&wire->guard);
    }
}

static const uint8_t *data_of(const struct vader_wire *wire, const struct vader_cell *cell)
{
    if (cell->bytes <= VADER_INLINE_BYTES) {
        return cell->data;
    }
    board_ref buffer = 0;
    memcpy(&buffer, cell->data, sizeof(buffer));
    return (const uint8_t *)wire->board + buffer;
}

bool vader_wire_receive_directly(struct vader_peer *peer, uint8_t tag, struct iovec parts[2])
{
    struct vader_wire *wire = peer->wire;
    const struct vader_cell *cell = NULL;
    for (int looks = 0; cell == NULL && looks < LOOKS_FOR_REPLY; looks++) {
        cell = vader_fifo_peek(wire->fifo);
    }
    size_t header_bytes = parts[0].iov_len;
    if (cell == NULL || cell->from != board_ref_of(wire->board, peer->fifo) || cell->tag != tag ||
        cell->bytes < header_bytes || cell->bytes - header_bytes > parts[1].iov_len ||
        memcmp(data_of(wire, cell), parts[0].iov_base, header_bytes) != 0) {
        return false;
    }
    parts[1].iov_len = cell->bytes - header_bytes;
    memcpy(parts[1].iov_base, data_of(wire, cell) + header_bytes, parts[1].iov_len);
    wire->fifo->taken++;
    grant_petitions(wire);
    return true;
}

static void take_cell(struct vader_wire *wire, const struct vader_cell *cell)
{
    const struct vader_fifo *sender = board_at(wire->board, cell->from);
    struct iovec data = {(void *)data_of(wire, cell), cell->bytes};
    world_charge_copy(cell->bytes);
    struct datagram_arrival *arrival =
        datagram_arrive(wire->source, sender->rank, cell->from, cell->tag, data);
    wire->fifo->taken++;
    inbox_post(wire->inbox, &arrival->event);
}

static bool take_messages(struct vader_wire *wire)
{
    size_t count = 0;
    const struct vader_cell *cell = NULL;
    for (; count < MESSAGES_PER_POLL && (cell = vader_fifo_peek(wire->fifo)) != NULL; count++) {
        take_cell(wire, cell);
    }
    if (count > 0) {
        grant_petitions(wire);
    }
    return count > 0;
}

static bool move_messages(struct vader_wire *wire)
{
    bool flushed = flush_backlogs(wire);
    return take_messages(wire) || flushed;
}

/* Where waits do not spin, a loop of tests may be put to sleep too, so it wants a ring as well. */
static bool poll_fifo(struct reactor_client *client, bool about_to_block)
{
    struct vader_wire *wire = container_of(client, struct vader_wire, client);
    if (move_messages(wire)) {
        return true;
    }
    if (wire->spins && !about_to_block) {
        return false;
    }
    wire->fifo->wants_ring = true;
    return move_messages(wire);
}

static unsigned look_at_fifo(struct inbox_lookout *lookout)
{
    struct vader_wire *wire = container_of(lookout, struct vader_wire, lookout);
    if (vader_fifo_peek(wire->fifo) != NULL) {
        take_messages(wire);
    }
    return 1;
}

static void on_rung(evutil_socket_t fd, short what, void *wire)
{
    (void)what;
    char rings[64];
    (void)!read(fd, rings, sizeof(rings));
    move_messages(wire);
}

/* ---- Opening and closing. ---- */

static struct vader_fifo *create_fifo(const struct btl_context *context, uint64_t doorbell)
{
    struct vader_fifo *fifo =
        vader_fifo_create(context->place.board, (uint64_t)context->params->vader.fifo_size);
    fifo->rank = (int32_t)context->place.rank;
    fifo->process = getpid();
    fifo->doorbell = doorbell;
    return fifo;
}

struct vader_wire *vader_wire_open(const struct btl_context *context, struct inbox_source *source,
                                   uint64_t *address, struct hangar_error *error)
{
    struct doorbell doorbell;
    if (!world_doorbell_open(&doorbell)) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM,
                         "vader: cannot make a doorbell in /proc: %s; use --mca btl self,tcp",
                         strerror(errno));
        return NULL;
    }
    if (context->params->vader.mechanism < VADER_NO_SINGLE_COPY) {
        prctl(PR_SET_PTRACER, getppid()); /* Under Yama, admits the launcher's other children. */
    }
    struct board *board = context->place.board;
    struct vader_wire *wire = memory_alloc(sizeof(*wire));
    *wire = (struct vader_wire){
        .client.prepare = poll_fifo,
        .lookout = {.look = look_at_fifo},
        .board = board,
        .inbox = context->inbox,
        .source = source,
        .fifo = create_fifo(context, doorbell.name),
        .doorbell = doorbell,
        .rung =
            event_new(context->reactor->events, doorbell.fd, EV_READ | EV_PERSIST, on_rung, wire),
        .spins = world_spin_ns(&board->job) > 0,
    };
    vader_lender_init(&wire->lender, board, (size_t)context->params->vader.segment_size);
    list_init(&wire->blocked);
    event_add(wire->rung, NULL);
    reactor_add_client(context->reactor, &wire->client);
    inbox_add_lookout(context->inbox, &wire->lookout);
    context->reactor->spins_on_memory |= wire->spins;
    *address = board_ref_of(board, wire->fifo);
    return wire;
}

static void free_peer(struct vader_peer *peer)
{
    list_for_each (node, &peer->backlog) {
        datagram_drop(peer->wire->inbox, container_of(node, struct datagram, node));
    }
    if (peer->doorbell.fd >= 0) {
        close(peer->doorbell.fd);
    }
    free(peer);
}

void vader_wire_close(struct vader_wire *wire)
{
    wire->fifo->wants_ring = false;
    wire->fifo->is_closed = true;
    grant_petitions(wire);
    vader_lender_fini(&wire->lender);
    size_t cursor = 0;
    for (struct vader_peer *peer = NULL; (peer = map_next(&wire->peers, &cursor)) != NULL;) {
        free_peer(peer);
    }
    map_clear(&wire->peers);
    list_remove(&wire->client.node);
    event_free(wire->rung);
    close(wire->doorbell.fd);
    free(wire);
}
