/* The protocol half of the vader BTL. Sends are datagrams. A get or put is one copy between the two
 * processes, made in the call. Where the kernel forbids that, it fails, and the PML sends that
 * range through the FIFO instead. */
#include "transports/vader/vader.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "transports/datagram/datagram.h"
#include "transports/vader/wire.h"

struct vader_btl {
    struct datagram_btl datagrams;
    struct vader_wire *wire;
};

static enum hangar_status add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **endpoint)
{
    const struct world_place *place = &btl->context->place;
    uint32_t host = board_rank(place->board, (uint32_t)peer)->host;
    return host == board_rank(place->board, place->rank)->host
               ? datagram_add_peer(btl, peer, endpoint)
               : HANGAR_ERR_UNREACHABLE;
}

static void *make_route(struct btl_endpoint *endpoint, uint64_t address)
{
    struct vader_btl *vader = container_of(endpoint->btl, struct vader_btl, datagrams.btl);
    return vader_wire_peer(vader->wire, address);
}

static bool send_datagram(void *route, struct datagram *datagram)
{
    return vader_wire_send(route, datagram);
}

/* Only one thread at a time goes directly, so the counts need no atomic step. */
static void count(_Atomic(uint64_t) *counter, int change)
{
    uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + (uint64_t)change, memory_order_release);
}

/* While no descriptor is out, the wire keeps no send that this could overtake. */
static bool send_directly(struct btl_endpoint *endpoint, uint8_t tag, const struct iovec parts[2])
{
    if (container_of(endpoint->btl, struct datagram_btl, btl)->frags.out > 0) {
        return false;
    }
    count(&endpoint->link->sent, 1); /* The watcher must never see more received than sent. */
    if (!vader_wire_send_directly(datagram_endpoint_of(endpoint)->route, tag, parts)) {
        count(&endpoint->link->sent, -1);
        return false;
    }
    count(&endpoint->link->completed, 1);
    datagram_endpoint_of(endpoint)->sends++;
    return true;
}

static bool receive_directly(struct btl_endpoint *endpoint, uint8_t tag, struct iovec parts[2])
{
    bool taken = vader_wire_receive_directly(datagram_endpoint_of(endpoint)->route, tag, parts);
    count(&endpoint->link->received, taken);
    return taken;
}

/* An address is all that a peer needs. */
static struct btl_registration *register_memory(struct btl *btl, void *base, size_t bytes)
{
    (void)btl, (void)bytes;
    struct btl_registration *registration = memory_zeroed(1, sizeof(*registration));
    registration->window.address = (uintptr_t)base;
    return registration;
}

static void deregister_memory(struct btl *btl, struct btl_registration *registration)
{
    (void)btl;
    free(registration);
}

/* Without the program nobody looks at the bytes, so a replay needs the kernel's leave only with it.
 */
static enum hangar_status copy_across(struct btl_endpoint *endpoint, struct btl_transfer *transfer,
                                      enum transfer_direction direction)
{
    int error = vader_wire_transfer(datagram_endpoint_of(endpoint)->route, transfer, direction);
    if (!gate_choose(CHOICE_SENT_AT_ONCE, error == 0)) {
        return HANGAR_ERR_SYSTEM;
    }
    if (error != 0 && !endpoint->btl->context->place.board->job.played) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE,
                  "vader: the recorded run copied straight between this rank and rank %d, which "
                  "fails here: %s; replay with --on sim or --loose",
                  endpoint->peer, strerror(error));
    }
    return HANGAR_OK;
}

static enum hangar_status put(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    return copy_across(endpoint, transfer, TRANSFER_PUT);
}

static enum hangar_status get(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    return copy_across(endpoint, transfer, TRANSFER_GET);
}

static void close_btl(struct btl *btl)
{
    struct vader_btl *vader = container_of(btl, struct vader_btl, datagrams.btl);
    vader_wire_close(vader->wire);
    datagram_btl_fini(&vader->datagrams);
    free(vader);
}

static const struct btl_ops ops = {
    .add_peer = add_peer,
    .alloc = datagram_alloc,
    .send = datagram_send,
    .register_memory = register_memory,
    .deregister_memory = deregister_memory,
    .put = put,
    .get = get,
    .close = close_btl,
};

static const struct btl_direct_ops direct_ops = {send_directly, receive_directly};

static const struct datagram_transport transport = {
    .modex_key = "btl.vader",
    .lock_name = "vader lock",
    .pool_name = "vader descriptors",
    .pool_parameter = "btl_vader_free_list_max",
    .route = make_route,
    .send = send_datagram,
};

static enum hangar_status open_btl(const struct btl_context *context, struct btl **btl,
                                   struct hangar_error *error)
{
    static const char *const event_names[] = {"a message", "room in a full FIFO", NULL};
    struct vader_btl *vader = memory_zeroed(1, sizeof(*vader));
    vader->datagrams = (struct datagram_btl){
        .btl = {.name = "vader",
                .ops = &ops,
                .context = context,
                .limits = context->params->vader.limits,
                .get_limit_bytes = SIZE_MAX},
        .source = {SOURCE_VADER, "vader", event_names, datagram_handle, datagram_discard},
        .transport = &transport,
    };
    bool single_copy = context->params->vader.mechanism < VADER_NO_SINGLE_COPY;
    vader->datagrams.btl.limits.flags &=
        BTL_SEND | BTL_INPLACE | (single_copy ? BTL_PUT | BTL_GET : 0);
    uint64_t address = 0;
    vader->wire = vader_wire_open(context, &vader->datagrams.source, &address, error);
    if (vader->wire == NULL) {
        free(vader);
        return HANGAR_ERR_SYSTEM;
    }
    /* Where waits do not spin, waking the peer costs far more than a descriptor. */
    vader->datagrams.btl.direct =
        world_spin_ns(&context->place.board->job) > 0 ? &direct_ops : NULL;
    *btl = &vader->datagrams.btl;
    return datagram_btl_init(&vader->datagrams, address);
}

const struct btl_component btl_vader_component = {"vader", open_btl};
