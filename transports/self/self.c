/* A send is copied into an event and leaves at once; put and get are plain copies. A descriptor is
 * out only between alloc and send, so there is never a shortage and nothing needs a lock. */
#include "transports/self/self.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

struct self_btl {
    struct btl btl;
    struct inbox_source source;
    struct btl_endpoint endpoint;
};

struct self_message {
    struct btl_frag frag;
    struct inbox_event event;
    uint8_t tag;
    size_t bytes;
    _Alignas(8) uint8_t data[];
};

static struct self_btl *self_of(struct btl *btl)
{
    return container_of(btl, struct self_btl, btl);
}

static enum hangar_status add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **endpoint)
{
    struct self_btl *self = self_of(btl);
    if (peer != (int32_t)btl->context->place.rank) {
        return HANGAR_ERR_UNREACHABLE;
    }
    if (self->endpoint.link == NULL) {
        btl_endpoint_init(&self->endpoint, btl, peer);
    }
    *endpoint = &self->endpoint;
    return HANGAR_OK;
}

static struct btl_frag *alloc_frag(struct btl_endpoint *endpoint, size_t data_bytes)
{
    struct self_message *message = memory_alloc(sizeof(*message) + data_bytes);
    message->frag =
        (struct btl_frag){.endpoint = endpoint, .data = message->data, .data_bytes = data_bytes};
    return &message->frag;
}

static enum hangar_status send_frag(struct btl_frag *frag, uint8_t tag)
{
    struct btl_frag sent = *frag;
    struct self_btl *self = self_of(sent.endpoint->btl);
    size_t bytes = sent.data_bytes + sent.tail_bytes;
    struct self_message *message = memory_resize(frag, 1, sizeof(*message) + bytes);
    if (sent.tail_bytes > 0) {
        memcpy(message->data + sent.data_bytes, sent.tail, sent.tail_bytes);
    }
    message->event = (struct inbox_event){.source = &self->source, .peer = sent.endpoint->peer};
    message->tag = tag;
    message->bytes = bytes;
    sent.endpoint->link->sent++;
    sent.endpoint->link->completed++;
    inbox_post(self->btl.context->inbox, &message->event);
    return HANGAR_OK;
}

static void discard_message(struct inbox_event *event)
{
    free(container_of(event, struct self_message, event));
}

static void handle_message(struct inbox_source *source, struct inbox_event *event)
{
    struct self_btl *self = container_of(source, struct self_btl, source);
    const struct self_message *message = container_of(event, struct self_message, event);
    struct btl_receiver *receiver = self->btl.context->receiver;
    receiver->on_receive(receiver, &self->endpoint, message->tag, message->data, message->bytes);
    self->endpoint.link->received++;
    discard_message(event);
}

static struct btl_registration *register_memory(struct btl *btl, void *base, size_t bytes)
{
    (void)btl;
    (void)bytes;
    struct btl_registration registration = {{.address = (uintptr_t)base}};
    return memory_copy(&registration, sizeof(registration));
}

static void deregister_memory(struct btl *btl, struct btl_registration *registration)
{
    (void)btl;
    free(registration);
}

static enum hangar_status put(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    (void)endpoint;
    memmove((void *)(uintptr_t)transfer->remote.address, transfer->local, transfer->bytes);
    return HANGAR_OK;
}

static enum hangar_status get(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    (void)endpoint;
    memmove(transfer->local, (const void *)(uintptr_t)transfer->remote.address, transfer->bytes);
    return HANGAR_OK;
}

static void close_btl(struct btl *btl)
{
    free(self_of(btl));
}

static enum hangar_status open_btl(const struct btl_context *context, struct btl **btl,
                                   struct hangar_error *error)
{
    static const struct btl_ops ops = {
        add_peer,          alloc_frag, send_frag, register_memory,
        deregister_memory, put,        get,       .close = close_btl};
    static const char *const event_names[] = {"a message to itself", NULL};
    (void)error;
    struct self_btl *self = memory_zeroed(1, sizeof(*self));
    self->btl = (struct btl){.name = "self",
                             .ops = &ops,
                             .context = context,
                             .limits = context->params->self,
                             .get_limit_bytes = SIZE_MAX};
    self->source =
        (struct inbox_source){SOURCE_SELF, "self", event_names, handle_message, discard_message};
    inbox_add_source(context->inbox, &self->source);
    *btl = &self->btl;
    return HANGAR_OK;
}

const struct btl_component btl_self_component = {"self", open_btl};
