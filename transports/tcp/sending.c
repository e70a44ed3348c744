/* Descriptors, and which link each leaves on. Sends take the links in turn. A put is cut into one
 * piece for every link, by weight, which lets the peer tell what was sent after it: see arrivals.c.
 */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/base/races.h"
#include "transports/tcp/protocol.h"

/* An empty put after this many sends keeps a fast link from getting so far ahead of a slow one that
 * the PML's 16-bit sequence numbers would lap. */
enum {
    MAX_SENDS_BETWEEN_PUTS = 8192
};

static struct tcp_endpoint *endpoint_of(struct btl_endpoint *endpoint)
{
    return container_of(endpoint, struct tcp_endpoint, endpoint);
}

static void init_frag(struct tcp_frag *frag, struct btl_endpoint *endpoint, size_t data_bytes)
{
    void *data = data_bytes <= TCP_INLINE_DATA_BYTES ? frag->inline_data : memory_alloc(data_bytes);
    frag->frag = (struct btl_frag){.endpoint = endpoint, .data = data, .data_bytes = data_bytes};
    frag->transfer = NULL;
    list_init(&frag->pieces);
}

static struct tcp_frag *take_frag(struct tcp_btl *tcp)
{
    assert(lock_held(&tcp->lock));
    struct tcp_frag *frag = pool_get(&tcp->frags);
    tcp->ran_short |= frag == NULL;
    return frag;
}

struct btl_frag *tcp_alloc(struct btl_endpoint *endpoint, size_t data_bytes)
{
    struct tcp_btl *tcp = tcp_of(endpoint);
    lock_acquire(&tcp->lock);
    struct tcp_frag *frag = take_frag(tcp);
    lock_release(&tcp->lock);
    if (frag == NULL) {
        return NULL;
    }
    init_frag(frag, endpoint, data_bytes);
    return &frag->frag;
}

void tcp_frag_free_data(struct tcp_frag *frag)
{
    if (frag->frag.data != frag->inline_data) {
        free(frag->frag.data);
    }
}

static void free_frag(struct tcp_btl *tcp, struct tcp_frag *frag)
{
    assert(lock_held(&tcp->lock));
    tcp_frag_free_data(frag);
    list_remove(&frag->pieces);
    pool_put(&tcp->frags, frag);
}

/* Gives the frame to the wire, and returns whether it has left. A replay may be told either answer,
 * so there the wire takes a copy, and the recorded choice decides whether a completion follows. */
static bool transmit(struct tcp_link *link, struct tcp_frag *frag)
{
    races_note(RACE_GIVE, &frag->output.completion);
    if (!gate_is_exact_replay()) {
        return gate_choose(CHOICE_SENT_AT_ONCE, tcp_wire_send(link->connection, &frag->output));
    }
    tcp_wire_send_copy(link->connection, &frag->output);
    bool at_once = gate_choose(CHOICE_SENT_AT_ONCE, true);
    if (!at_once) {
        frag->output.completion.withheld_until_received = frag->ordinal;
        inbox_post(frag->frag.endpoint->btl->context->inbox, &frag->output.completion);
    }
    return at_once;
}

/* The senders were promised a callback, so what leaves at once gets its completion too. */
void tcp_send_queued(struct tcp_link *link)
{
    struct list *node = NULL;
    while ((node = list_pop_front(&link->unsent)) != NULL) {
        struct tcp_frag *frag = container_of(node, struct tcp_frag, output.node);
        if (transmit(link, frag)) {
            inbox_post(frag->frag.endpoint->btl->context->inbox, &frag->output.completion);
        }
    }
}

static void lay_out(const struct tcp_link *link, struct tcp_frag *frag)
{
    struct tcp_output *output = &frag->output;
    bool is_put = output->header.frame.type == TCP_FRAME_PUT;
    output->owned = false;
    output->header.frame.bytes = (uint32_t)(frag->frag.data_bytes + frag->frag.tail_bytes);
    output->parts[0] = (struct iovec){&output->header, is_put ? sizeof(output->header)
                                                              : sizeof(output->header.frame)};
    output->parts[1] = (struct iovec){frag->frag.data, frag->frag.data_bytes};
    output->parts[2] = (struct iovec){(void *)frag->frag.tail, frag->frag.tail_bytes};
    output->completion = (struct inbox_event){.source = &tcp_of(frag->frag.endpoint)->source,
                                              .peer = frag->frag.endpoint->peer,
                                              .channel = tcp_completion_channel(link->number),
                                              .kind = TCP_EVENT_SENT};
}

/* Returns whether the frame has left, and its descriptor is free again. */
static bool submit(struct tcp_link *link, struct tcp_frag *frag)
{
    struct btl_endpoint *endpoint = frag->frag.endpoint;
    assert(lock_held(&tcp_of(endpoint)->lock));
    lay_out(link, frag);
    frag->ordinal = ++endpoint->link->sent;
    if (link->state != CONNECTION_CONNECTED) {
        list_push_back(&link->unsent, &frag->output.node);
        if (link->state == CONNECTION_CLOSED) {
            tcp_link_dial(link);
        }
        return false;
    }
    bool left = transmit(link, frag);
    if (left) {
        endpoint->link->completed++;
        free_frag(tcp_of(endpoint), frag);
    }
    return left;
}

/* Where a link's piece of a put begins. */
static size_t piece_offset(const struct tcp_endpoint *endpoint, uint32_t number, size_t bytes)
{
    uint64_t before = 0;
    uint64_t total = 0;
    for (uint32_t i = 0; i < endpoint->send_link_count; i++) {
        before += i < number ? endpoint->links[i]->weight : 0;
        total += endpoint->links[i]->weight;
    }
    return (size_t)((unsigned __int128)bytes * before / max_size(total, 1));
}

static void fill_piece(struct tcp_frag *piece, struct tcp_endpoint *endpoint, uint32_t number,
                       struct btl_transfer *transfer)
{
    init_frag(piece, &endpoint->endpoint, 0);
    piece->output.header.frame = (struct tcp_frame_header){.type = TCP_FRAME_PUT};
    piece->output.header.window = (struct btl_window){0};
    piece->transfer = transfer;
    if (transfer != NULL) {
        size_t offset = piece_offset(endpoint, number, transfer->bytes);
        piece->frag.tail = (const char *)transfer->local + offset;
        piece->frag.tail_bytes = piece_offset(endpoint, number + 1, transfer->bytes) - offset;
        piece->output.header.window =
            (struct btl_window){transfer->remote.address + offset, transfer->remote.key};
    }
}

/* Only the first piece counts against the pool's ceiling, which may be below the number of links.
 * `transfer` is NULL for an empty put. Returns whether every piece has left. */
static bool scatter(struct tcp_endpoint *endpoint, struct tcp_frag *first,
                    struct btl_transfer *transfer)
{
    struct pool *frags = &tcp_of(&endpoint->endpoint)->frags;
    struct tcp_frag *pending = NULL;
    endpoint->sends_since_put = 0;
    for (uint32_t number = 0; number < endpoint->send_link_count; number++) {
        struct tcp_frag *piece = number == 0 ? first : pool_get_past_ceiling(frags);
        fill_piece(piece, endpoint, number, transfer);
        if (pending != NULL) {
            list_push_back(&pending->pieces, &piece->pieces);
        }
        pending = submit(endpoint->links[number], piece) ? pending : piece;
    }
    return pending == NULL;
}

enum hangar_status tcp_send(struct btl_frag *descriptor, uint8_t tag)
{
    struct tcp_frag *frag = container_of(descriptor, struct tcp_frag, frag);
    struct tcp_endpoint *endpoint = endpoint_of(descriptor->endpoint);
    struct tcp_btl *tcp = tcp_of(descriptor->endpoint);
    frag->output.header.frame = (struct tcp_frame_header){.tag = tag, .type = TCP_FRAME_SEND};
    lock_acquire(&tcp->lock);
    bool left = submit(endpoint->links[endpoint->next_link], frag);
    endpoint->next_link = (endpoint->next_link + 1) % endpoint->send_link_count;
    if (endpoint->send_link_count > 1 && ++endpoint->sends_since_put == MAX_SENDS_BETWEEN_PUTS) {
        scatter(endpoint, pool_get_past_ceiling(&tcp->frags), NULL);
    }
    lock_release(&tcp->lock);
    return left ? HANGAR_OK : HANGAR_PENDING;
}

enum hangar_status tcp_put(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    struct tcp_btl *tcp = tcp_of(endpoint);
    lock_acquire(&tcp->lock);
    struct tcp_frag *first = take_frag(tcp);
    bool left = first != NULL && scatter(endpoint_of(endpoint), first, transfer);
    lock_release(&tcp->lock);
    if (first == NULL) {
        return HANGAR_AGAIN;
    }
    return left ? HANGAR_OK : HANGAR_PENDING;
}

void tcp_on_sent(struct tcp_btl *tcp, struct tcp_frag *frag)
{
    struct btl_frag sent = frag->frag;
    lock_acquire(&tcp->lock);
    struct btl_transfer *finished = list_empty(&frag->pieces) ? frag->transfer : NULL;
    free_frag(tcp, frag);
    bool ran_short = tcp->ran_short;
    tcp->ran_short = false;
    lock_release(&tcp->lock);
    if (finished != NULL) {
        finished->on_complete(finished, HANGAR_OK);
    } else if (sent.on_complete != NULL) {
        sent.on_complete(sent.context, sent.context_bytes);
    }
    if (ran_short) {
        tcp->btl.context->receiver->on_room(tcp->btl.context->receiver);
    }
    sent.endpoint->link->completed++;
}
