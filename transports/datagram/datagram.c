/* A send goes straight to the wire, which either takes it at once or keeps it and posts its
 * completion later; the gate records which. Until then it holds a descriptor, so a peer that takes
 * nothing in ends up as a shortage, which the PML queues behind. */
#include "transports/datagram/datagram.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/base/defect.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "engine/runtime/client.h"

struct descriptor {
    struct datagram datagram;
    struct btl_frag frag;
    _Alignas(8) uint8_t header_room[96]; /* Longer data is allocated. */
};

static struct datagram_btl *btl_of(struct btl *btl)
{
    return container_of(btl, struct datagram_btl, btl);
}

static struct descriptor *descriptor_of(const struct inbox_event *completion)
{
    return container_of(completion, struct descriptor, datagram.completion);
}

/* ---- Endpoints. ---- */

static struct datagram_endpoint *add_endpoint(struct datagram_btl *btl, int32_t peer,
                                              uint64_t address)
{
    assert(lock_held(&btl->lock));
    struct datagram_endpoint *endpoint = memory_zeroed(1, sizeof(*endpoint));
    btl_endpoint_init(&endpoint->endpoint, &btl->btl, peer);
    endpoint->route = btl->transport->route(&endpoint->endpoint, address);
    map_put(&btl->endpoints, (uint64_t)peer, endpoint);
    return endpoint;
}

static enum hangar_status look_up(struct datagram_btl *btl, int32_t peer,
                                  struct datagram_endpoint **endpoint)
{
    uint64_t address = 0;
    enum hangar_status status = runtime_get(btl->btl.context->runtime, peer,
                                            btl->transport->modex_key, &address, sizeof(address));
    if (status == HANGAR_OK) {
        *endpoint = add_endpoint(btl, peer, address);
    }
    return btl_lookup_status(status);
}

enum hangar_status datagram_add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **endpoint)
{
    struct datagram_btl *self = btl_of(btl);
    if (peer == (int32_t)btl->context->place.rank) {
        return HANGAR_ERR_UNREACHABLE;
    }
    lock_acquire(&self->lock);
    struct datagram_endpoint *known = map_get(&self->endpoints, (uint64_t)peer);
    enum hangar_status status = known != NULL ? HANGAR_OK : look_up(self, peer, &known);
    lock_release(&self->lock);
    *endpoint = known != NULL ? &known->endpoint : NULL;
    return status;
}

/* ---- Sending. ---- */

struct btl_frag *datagram_alloc(struct btl_endpoint *endpoint, size_t data_bytes)
{
    struct datagram_btl *btl = btl_of(endpoint->btl);
    lock_acquire(&btl->lock);
    struct descriptor *descriptor = pool_get(&btl->frags);
    btl->ran_short |= descriptor == NULL;
    lock_release(&btl->lock);
    if (descriptor == NULL) {
        if (defect_is_on(&btl->btl.context->place, DEFECT_NETWORK_STARVED)) {
            inbox_stop_at(btl->btl.context->inbox, &btl->source);
        }
        return NULL;
    }
    bool fits = data_bytes <= sizeof(descriptor->header_room);
    descriptor->frag = (struct btl_frag){
        .endpoint = endpoint,
        .data = fits ? descriptor->header_room : memory_alloc(data_bytes),
        .data_bytes = data_bytes,
    };
    return &descriptor->frag;
}

size_t datagram_outstanding(struct datagram_btl *btl)
{
    lock_acquire(&btl->lock);
    size_t count = btl->frags.out;
    lock_release(&btl->lock);
    return count;
}

static void release_data(struct descriptor *descriptor)
{
    if (descriptor->frag.data != descriptor->header_room) {
        free(descriptor->frag.data);
    }
    descriptor->frag.data = NULL;
}

static void release(struct datagram_btl *btl, struct descriptor *descriptor)
{
    assert(lock_held(&btl->lock));
    release_data(descriptor);
    pool_put(&btl->frags, descriptor);
}

/* A replay may be told either answer, so the wire gets a copy, and the recorded choice decides
 * whether a completion follows. */
static bool transmit_as_recorded(struct datagram_btl *btl, struct datagram_endpoint *endpoint,
                                 struct datagram *datagram)
{
    struct inbox *inbox = btl->btl.context->inbox;
    struct datagram *copy = datagram_copy(inbox, datagram);
    if (btl->transport->send(endpoint->route, copy)) {
        datagram_has_left(inbox, copy);
    }
    if (gate_choose(CHOICE_SENT_AT_ONCE, true)) {
        return true;
    }
    datagram->completion.withheld_until_received = endpoint->sends;
    inbox_post(inbox, &datagram->completion);
    return false;
}

static bool transmit(struct datagram_btl *btl, struct datagram_endpoint *endpoint,
                     struct datagram *datagram)
{
    assert(lock_held(&btl->lock));
    endpoint->sends++;
    endpoint->endpoint.link->sent++;
    races_note(RACE_GIVE, &datagram->completion);
    if (gate_is_exact_replay()) {
        return transmit_as_recorded(btl, endpoint, datagram);
    }
    return gate_choose(CHOICE_SENT_AT_ONCE, btl->transport->send(endpoint->route, datagram));
}

enum hangar_status datagram_send(struct btl_frag *frag, uint8_t tag)
{
    struct descriptor *descriptor = container_of(frag, struct descriptor, frag);
    struct btl_endpoint *endpoint = frag->endpoint;
    struct datagram_btl *btl = btl_of(endpoint->btl);
    descriptor->datagram = (struct datagram){
        .completion = {&btl->source, endpoint->peer, DATAGRAM_SENT, DATAGRAM_SENT},
        .tag = tag,
        .bytes = frag->data_bytes + frag->tail_bytes,
        .parts = {{frag->data, frag->data_bytes}, {(void *)frag->tail, frag->tail_bytes}},
    };
    lock_acquire(&btl->lock);
    bool left = transmit(btl, datagram_endpoint_of(endpoint), &descriptor->datagram);
    if (left) {
        endpoint->link->completed++;
        release(btl, descriptor);
    }
    lock_release(&btl->lock);
    return left ? HANGAR_OK : HANGAR_PENDING;
}

/* ---- Events. ---- */

SLOW_PATH static void finish_send(struct datagram_btl *btl, struct descriptor *descriptor)
{
    struct btl_frag frag = descriptor->frag;
    lock_acquire(&btl->lock);
    release(btl, descriptor);
    lock_release(&btl->lock);
    if (frag.on_complete != NULL) {
        frag.on_complete(frag.context, frag.context_bytes);
    }
    frag.endpoint->link->completed++;
}

static void deliver(struct datagram_btl *btl, struct datagram_arrival *arrival)
{
    lock_acquire(&btl->lock);
    struct datagram_endpoint *from = map_get(&btl->endpoints, (uint64_t)arrival->event.peer);
    if (from == NULL) {
        from = add_endpoint(btl, arrival->event.peer, arrival->from_address);
    }
    lock_release(&btl->lock);
    struct btl_receiver *receiver = btl->btl.context->receiver;
    receiver->on_receive(receiver, &from->endpoint, arrival->tag, arrival->data, arrival->bytes);
    from->endpoint.link->received++;
    inbox_event_free(arrival, sizeof(*arrival) + arrival->bytes);
}

void datagram_finish(struct datagram_btl *btl, struct inbox_event *event)
{
    if (event->kind == DATAGRAM_SENT) {
        finish_send(btl, descriptor_of(event));
    } else {
        deliver(btl, container_of(event, struct datagram_arrival, event));
    }
}

void datagram_announce_room(struct datagram_btl *btl)
{
    lock_acquire(&btl->lock);
    bool announce = btl->ran_short && !pool_is_ceiling(&btl->frags, btl->frags.out);
    btl->ran_short &= !announce;
    lock_release(&btl->lock);
    if (announce) {
        btl->btl.context->receiver->on_room(btl->btl.context->receiver);
    }
}

bool datagram_calls_back(const struct inbox_event *event)
{
    return event->kind != DATAGRAM_SENT || descriptor_of(event)->frag.on_complete != NULL;
}

void datagram_handle(struct inbox_source *source, struct inbox_event *event)
{
    struct datagram_btl *btl = container_of(source, struct datagram_btl, source);
    if (event->kind == DATAGRAM_SENT) {
        finish_send(btl, descriptor_of(event));
        datagram_announce_room(btl);
    } else {
        deliver(btl, container_of(event, struct datagram_arrival, event));
    }
}

void datagram_discard(struct inbox_event *event)
{
    if (event->kind == DATAGRAM_SENT) {
        release_data(descriptor_of(event));
    } else {
        free(container_of(event, struct datagram_arrival, event));
    }
}

/* ---- The module. ---- */

static void note_descriptors(void *argument)
{
    const struct datagram_btl *btl = argument;
    note_pool(&btl->btl.context->place, &btl->frags);
}

enum hangar_status datagram_btl_init(struct datagram_btl *btl, uint64_t address)
{
    const struct btl_context *context = btl->btl.context;
    const struct datagram_transport *transport = btl->transport;
    lock_init(&btl->lock, transport->lock_name, context->concurrent);
    pool_init(&btl->frags, transport->pool_name, transport->pool_parameter,
              sizeof(struct descriptor), &btl->btl.limits.free_list);
    inbox_add_source(context->inbox, &btl->source);
    gate_on_inspect(note_descriptors, btl);
    return runtime_put(context->runtime, transport->modex_key, &address, sizeof(address));
}

void datagram_btl_fini(struct datagram_btl *btl)
{
    gate_on_inspect(NULL, btl);
    size_t cursor = 0;
    for (void *endpoint = NULL; (endpoint = map_next(&btl->endpoints, &cursor)) != NULL;) {
        free(endpoint);
    }
    map_clear(&btl->endpoints);
    pool_fini(&btl->frags);
}
