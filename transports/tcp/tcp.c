/* The tcp BTL's module and endpoints. protocol.h leads to the rest of its protocol half. */
#include "transports/tcp/tcp.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/defect.h"
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/base/verbose.h"
#include "engine/runtime/client.h"
#include "transports/tcp/protocol.h"

#define MODEX_KEY "btl.tcp"

/* ---- Endpoints. ---- */

static uint32_t choose_within(enum choice_kind kind, uint32_t observed, int64_t least, int64_t most)
{
    int64_t value = gate_choose(kind, observed);
    if (value < least || value > most) {
        gate_fail(FAILURE_BAD_TRACE, 2, "%s is impossible", choice_name(kind));
    }
    return (uint32_t)value;
}

static size_t pair_with(const struct tcp_btl *tcp, int32_t peer, const struct tcp_card *card,
                        struct tcp_pair pairs[TCP_MAX_INTERFACES])
{
    const struct world_place *place = &tcp->btl.context->place;
    bool same_host = board_rank(place->board, place->rank)->host ==
                     board_rank(place->board, (uint32_t)peer)->host;
    if (card->is_fallback != tcp->card.is_fallback) {
        return 0;
    }
    return tcp_pair_up(&tcp->card, card, (int32_t)place->rank < peer,
                       same_host || tcp_hosts_share_loopback(), pairs);
}

/* The world's pairs steer the protocol only through the number of links and their weights. */
static struct tcp_endpoint *create_endpoint(struct tcp_btl *tcp, int32_t peer,
                                            const struct tcp_card *card)
{
    struct tcp_pair pairs[TCP_MAX_INTERFACES];
    size_t pair_count = pair_with(tcp, peer, card, pairs);
    uint32_t observed = (uint32_t)(pair_count * (size_t)tcp->btl.context->params->tcp.links);
    uint32_t link_count = choose_within(CHOICE_LINK_COUNT, observed, 0, TCP_MAX_LINKS);
    if (pair_count == 0) {
        tcp_fail_unpaired(tcp, peer, card);
    }
    if (link_count == 0) {
        gate_fail(FAILURE_UNREACHABLE, EXIT_FAILURE,
                  "tcp could not pair this rank's interfaces with rank %d's where it was recorded",
                  peer);
    }
    struct tcp_endpoint *endpoint =
        memory_zeroed(1, sizeof(*endpoint) + pair_count * sizeof(pairs[0]));
    btl_endpoint_init(&endpoint->endpoint, &tcp->btl, peer);
    memcpy(endpoint->pairs, pairs, pair_count * sizeof(pairs[0]));
    endpoint->pair_count = pair_count;
    endpoint->send_link_count = link_count;
    tcp_links_extend(endpoint, link_count);
    return endpoint;
}

static void weigh_links(struct tcp_endpoint *endpoint)
{
    for (uint32_t i = 0; i < endpoint->link_count && endpoint->link_count > 1; i++) {
        struct tcp_link *link = endpoint->links[i];
        link->weight =
            choose_within(CHOICE_LINK_WEIGHT, tcp_link_pair(link)->speed_mbps, 1, INT32_MAX);
    }
}

static void log_links(const struct tcp_endpoint *endpoint)
{
    for (uint32_t i = 0; i < endpoint->link_count && verbose_wants(VERBOSE_BTL, VERBOSE_CHOICES);
         i++) {
        const struct tcp_pair *pair = tcp_link_pair(endpoint->links[i]);
        verbose_log(VERBOSE_BTL, VERBOSE_CHOICES,
                    "tcp link %u to rank %d: %s to %s (%s), weight %u", i, endpoint->endpoint.peer,
                    pair->local->name, pair->remote_name, tcp_address_format(&pair->remote).text,
                    endpoint->links[i]->weight);
    }
}

static enum hangar_status look_up(struct tcp_btl *tcp, int32_t peer, bool to_send,
                                  struct tcp_card *card)
{
    bool unlocks = to_send && defect_is_on(&tcp->btl.context->place, DEFECT_HALF_BUILT_PEER);
    if (unlocks) {
        tcp->half_built = peer;
        lock_release(&tcp->lock);
    }
    enum hangar_status status =
        runtime_get(tcp->btl.context->runtime, peer, MODEX_KEY, card, sizeof(*card));
    if (unlocks) {
        lock_acquire(&tcp->lock);
        tcp->half_built = WAIT_NOBODY;
    }
    return status;
}

static void destroy_record(struct tcp_btl *tcp, int32_t peer)
{
    lock_acquire(&tcp->lock);
    map_remove(&tcp->endpoints, (uint64_t)peer);
    lock_release(&tcp->lock);
}

enum hangar_status tcp_find_endpoint(struct tcp_btl *tcp, int32_t peer, bool to_send,
                                     struct tcp_endpoint **found)
{
    assert(lock_held(&tcp->lock));
    *found = map_get(&tcp->endpoints, (uint64_t)peer);
    if (*found != NULL || tcp->half_built == peer) {
        return *found != NULL ? HANGAR_OK : HANGAR_AGAIN;
    }
    struct tcp_card card;
    enum hangar_status status = look_up(tcp, peer, to_send, &card);
    if (status != HANGAR_OK) {
        if (defect_is_on(&tcp->btl.context->place, DEFECT_TCP_LOCK)) {
            destroy_record(tcp, peer);
        }
        return btl_lookup_status(status);
    }
    *found = create_endpoint(tcp, peer, &card);
    weigh_links(*found);
    log_links(*found);
    map_put(&tcp->endpoints, (uint64_t)peer, *found);
    return HANGAR_OK;
}

static enum hangar_status add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **result)
{
    struct tcp_btl *tcp = container_of(btl, struct tcp_btl, btl);
    if (peer == (int32_t)btl->context->place.rank) {
        return HANGAR_ERR_UNREACHABLE;
    }
    struct tcp_endpoint *endpoint = NULL;
    lock_acquire(&tcp->lock);
    enum hangar_status status = tcp_find_endpoint(tcp, peer, true, &endpoint);
    lock_release(&tcp->lock);
    *result = status == HANGAR_OK ? &endpoint->endpoint : NULL;
    return status;
}

/* ---- Events. ---- */

static void discard_event(struct inbox_event *event)
{
    if (event->kind == TCP_EVENT_SENT) {
        tcp_frag_free_data(container_of(event, struct tcp_frag, output.completion));
    } else {
        free(container_of(event, struct tcp_event, event));
    }
}

static void handle_event(struct inbox_source *source, struct inbox_event *event)
{
    struct tcp_btl *tcp = container_of(source, struct tcp_btl, source);
    if (event->kind == TCP_EVENT_SENT) {
        tcp_on_sent(tcp, container_of(event, struct tcp_frag, output.completion));
    } else {
        tcp_on_arrival(tcp, container_of(event, struct tcp_event, event));
    }
}

/* ---- The module. ---- */

static struct btl_registration *register_memory(struct btl *btl, void *base, size_t bytes)
{
    return tcp_wire_expose(container_of(btl, struct tcp_btl, btl)->wire, base, bytes);
}

static void deregister_memory(struct btl *btl, struct btl_registration *registration)
{
    tcp_wire_conceal(container_of(btl, struct tcp_btl, btl)->wire, registration);
}

static void inspect(void *argument)
{
    const struct tcp_btl *tcp = argument;
    note_pool(&tcp->btl.context->place, &tcp->frags);
}

static void close_btl(struct btl *btl)
{
    struct tcp_btl *tcp = container_of(btl, struct tcp_btl, btl);
    gate_on_inspect(NULL, tcp);
    tcp_wire_close(tcp->wire);
    struct tcp_endpoint *endpoint = NULL;
    for (size_t cursor = 0; (endpoint = map_next(&tcp->endpoints, &cursor)) != NULL;) {
        tcp_links_free(endpoint);
        free(endpoint);
    }
    map_clear(&tcp->endpoints);
    pool_fini(&tcp->frags);
    free(tcp);
}

static enum hangar_status open_btl(const struct btl_context *context, struct btl **btl,
                                   struct hangar_error *error)
{
    static const struct btl_ops ops = {add_peer,          tcp_alloc,         tcp_send,
                                       register_memory,   deregister_memory, tcp_put,
                                       .close = close_btl};
    static const char *const event_names[] = {"an incoming connection",
                                              "the answer to its connection",
                                              "the refusal of its connection",
                                              "the end of a connection",
                                              "a message",
                                              "the data of a put",
                                              "the completion of a send",
                                              NULL};
    const struct btl_limits *limits = &context->params->tcp.limits;
    struct tcp_btl *tcp = memory_zeroed(1, sizeof(*tcp));
    tcp->btl = (struct btl){.name = "tcp", .ops = &ops, .context = context, .limits = *limits};
    tcp->btl.limits.flags &= BTL_SEND | BTL_PUT | BTL_INPLACE;
    tcp->source =
        (struct inbox_source){SOURCE_TCP, "tcp", event_names, handle_event, discard_event};
    if (tcp_card_choose(&tcp->card, &context->params->tcp, context->place.rank, error) ==
        HANGAR_OK) {
        tcp->wire = tcp_wire_open(context, &tcp->source, &tcp->card, error);
    }
    if (tcp->wire == NULL) {
        free(tcp);
        return HANGAR_ERR_SYSTEM;
    }
    tcp->half_built = WAIT_NOBODY;
    lock_init(&tcp->lock, "tcp_lock", context->concurrent);
    pool_init(&tcp->frags, "tcp descriptors", "btl_tcp_free_list_max", sizeof(struct tcp_frag),
              &limits->free_list);
    inbox_add_source(context->inbox, &tcp->source);
    gate_on_inspect(inspect, tcp);
    *btl = &tcp->btl;
    return runtime_put(context->runtime, MODEX_KEY, &tcp->card, sizeof(tcp->card));
}

const struct btl_component btl_tcp_component = {"tcp", open_btl};
