/* Matching. A header is admitted when its sequence number is the next from its sender; until then
 * it waits out of order. An admitted header takes the earliest posted receive that fits, or else
 * waits as unexpected. Both sides are keyed by source and tag, so that neither is searched. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/keyed_queue.h"
#include "engine/base/memory.h"
#include "engine/pml/internal.h"

static uint64_t match_key(int32_t source, int32_t tag)
{
    return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag;
}

static struct pml_arrival *arrival_at(const struct list *node)
{
    return container_of(node, struct pml_arrival, node);
}

static struct pml_arrival *keep_arrival(struct pml *pml, struct btl_endpoint *from,
                                        const union pml_header *header, const void *payload,
                                        size_t payload_bytes)
{
    struct pml_arrival *arrival = pool_get_past_ceiling(&pml->pools[POOL_RECV_FRAGS]);
    bool fits = payload_bytes <= (size_t)pml->params->unexpected_limit;
    arrival->from = from;
    arrival->header = *header;
    arrival->payload_bytes = payload_bytes;
    arrival->payload = fits ? (uint8_t *)(arrival + 1) : memory_alloc(payload_bytes);
    memcpy(arrival->payload, payload, payload_bytes);
    return arrival;
}

static void free_arrival(struct pml *pml, struct pml_arrival *arrival)
{
    if (arrival->payload != (uint8_t *)(arrival + 1)) {
        free(arrival->payload);
    }
    pool_put(&pml->pools[POOL_RECV_FRAGS], arrival);
}

void pml_arrivals_free(struct pml *pml, struct list *arrivals)
{
    struct list *node = NULL;
    while ((node = list_pop_front(arrivals)) != NULL) {
        free_arrival(pml, arrival_at(node));
    }
}

static void deliver_arrival(struct pml *pml, struct pml_request *request,
                            struct pml_arrival *arrival)
{
    pml_recv_matched(request, arrival->from, &arrival->header, arrival->payload,
                     arrival->payload_bytes);
    free_arrival(pml, arrival);
}

/* ---- Posted receives. ---- */

static bool is_wildcard(const struct pml_request *request)
{
    return request->message.peer == PML_ANY || request->message.tag == PML_ANY;
}

static struct pml_request *earlier_posted(const struct pml_comm *comm, int32_t source, int32_t tag,
                                          struct pml_request *best)
{
    struct list *node = keyed_queue_first(&comm->posted, match_key(source, tag));
    struct pml_request *first = node != NULL ? container_of(node, struct pml_request, node) : NULL;
    return first != NULL && (best == NULL || first->recv.stamp < best->recv.stamp) ? first : best;
}

static void queue_posted(struct pml_request *request)
{
    const struct pml_message *message = &request->message;
    keyed_queue_push(&message->comm->posted, match_key(message->peer, message->tag),
                     &request->node);
    message->comm->posted_wildcards += is_wildcard(request);
}

static void post(struct pml_request *request)
{
    struct pml_comm *comm = request->message.comm;
    if (comm->sole_posted != NULL) {
        queue_posted(comm->sole_posted);
        comm->sole_posted = NULL;
    }
    if (comm->posted.count == 0) {
        comm->sole_posted = request;
    } else {
        queue_posted(request);
    }
}

void pml_match_withdraw(struct pml_request *request)
{
    const struct pml_message *message = &request->message;
    if (message->comm->sole_posted == request) {
        message->comm->sole_posted = NULL;
        return;
    }
    keyed_queue_remove(&message->comm->posted, match_key(message->peer, message->tag),
                       &request->node);
    message->comm->posted_wildcards -= is_wildcard(request);
}

SLOW_PATH static struct pml_request *take_queued(struct pml_comm *comm,
                                                 const struct match_header *match)
{
    struct pml_request *best = earlier_posted(comm, match->source, match->tag, NULL);
    if (comm->posted_wildcards > 0) {
        best = earlier_posted(comm, PML_ANY, match->tag, best);
        if (match->tag >= 0) {
            best = earlier_posted(comm, match->source, PML_ANY, best);
            best = earlier_posted(comm, PML_ANY, PML_ANY, best);
        }
    }
    if (best != NULL) {
        pml_match_withdraw(best);
    }
    return best;
}

static bool wants(const struct pml_message *message, const struct match_header *match)
{
    return (message->peer == match->source || message->peer == PML_ANY) &&
           (message->tag == match->tag || (message->tag == PML_ANY && match->tag >= 0));
}

static inline struct pml_request *take_posted(struct pml_comm *comm,
                                              const struct match_header *match)
{
    struct pml_request *sole = comm->sole_posted;
    if (sole == NULL) {
        return take_queued(comm, match);
    }
    if (!wants(&sole->message, match)) {
        return NULL;
    }
    comm->sole_posted = NULL;
    return sole;
}

/* ---- Unexpected arrivals. ---- */

static struct pml_arrival *find_from(const struct pml_comm *comm, int32_t source, int32_t tag)
{
    if (tag != PML_ANY) {
        struct list *node = keyed_queue_first(&comm->unexpected, match_key(source, tag));
        return node != NULL ? container_of(node, struct pml_arrival, tag_node) : NULL;
    }
    const struct pml_peer *peer = map_get(&comm->peers, (uint64_t)source);
    if (peer != NULL) {
        list_for_each (node, &peer->unexpected) {
            if (arrival_at(node)->header.match.tag >= 0) {
                return arrival_at(node);
            }
        }
    }
    return NULL;
}

static void list_by_tag(struct pml_comm *comm, struct pml_arrival *arrival)
{
    keyed_queue_push(&comm->unexpected, match_key(PML_ANY, arrival->header.match.tag),
                     &arrival->source_node);
}

static bool belongs_in_tag_list(const struct pml_comm *comm, const struct pml_arrival *arrival)
{
    const struct match_header *match = &arrival->header.match;
    return comm->lists_by_tag && find_from(comm, match->source, match->tag) == arrival;
}

SLOW_PATH static void begin_listing_by_tag(struct pml_comm *comm)
{
    comm->lists_by_tag = true;
    struct pml_peer *peer = NULL;
    for (size_t cursor = 0; (peer = map_next(&comm->peers, &cursor)) != NULL;) {
        list_for_each (node, &peer->unexpected) {
            if (belongs_in_tag_list(comm, arrival_at(node))) {
                list_by_tag(comm, arrival_at(node));
            }
        }
    }
}

static void add_unexpected(struct pml_peer *peer, struct pml_arrival *arrival)
{
    struct pml_comm *comm = peer->comm;
    int32_t tag = arrival->header.match.tag;
    if (tag >= 0 && peer->any_tag_fits++ == 0) {
        list_push_back(&comm->waiting_peers, &peer->waiting_node);
    }
    list_push_back(&peer->unexpected, &arrival->node);
    keyed_queue_push(&comm->unexpected, match_key(peer->rank, tag), &arrival->tag_node);
    if (belongs_in_tag_list(comm, arrival)) {
        list_by_tag(comm, arrival);
    }
    comm->pml->unexpected_count++;
    comm->admissions = ++comm->pml->last_admission;
    pml_wake_probers(comm);
}

static void remove_unexpected(struct pml_comm *comm, struct pml_arrival *arrival)
{
    const struct match_header *match = &arrival->header.match;
    struct pml_peer *peer = pml_peer(comm, match->source);
    if (belongs_in_tag_list(comm, arrival)) {
        if (arrival->tag_node.next != &arrival->tag_node) {
            list_by_tag(comm, container_of(arrival->tag_node.next, struct pml_arrival, tag_node));
        }
        keyed_queue_remove(&comm->unexpected, match_key(PML_ANY, match->tag),
                           &arrival->source_node);
    }
    keyed_queue_remove(&comm->unexpected, match_key(match->source, match->tag), &arrival->tag_node);
    list_remove(&arrival->node);
    if (match->tag >= 0 && --peer->any_tag_fits == 0) {
        list_remove(&peer->waiting_node);
    }
    comm->pml->unexpected_count--;
}

/* The rank that a node of comm->waiting_peers, or of a tag's list, stands for. */
static int32_t source_at(const struct list *node, int32_t tag)
{
    return tag == PML_ANY
               ? container_of(node, struct pml_peer, waiting_node)->rank
               : container_of(node, struct pml_arrival, source_node)->header.match.source;
}

/* Round-robin: the first peer with a fit, counting on from the last that was matched. Counting is
 * quick if many have a fit, and going through those that have is quick if few do. So the two
 * proceed in step. */
static struct pml_arrival *find_from_any(const struct pml_comm *comm, int32_t tag)
{
    const struct list *end = tag == PML_ANY
                                 ? &comm->waiting_peers
                                 : keyed_queue_first(&comm->unexpected, match_key(PML_ANY, tag));
    if (end == NULL || (tag == PML_ANY && list_empty(end))) {
        return NULL;
    }
    const struct list *node = tag == PML_ANY ? end->next : end;
    int32_t first = comm->last_any_source + 1;
    int32_t counted = 0;
    int32_t nearest = comm->size;
    do {
        struct pml_arrival *fit = find_from(comm, (first + counted++) % comm->size, tag);
        if (fit != NULL) {
            return fit;
        }
        int32_t distance = (source_at(node, tag) - first + comm->size) % comm->size;
        nearest = distance < nearest ? distance : nearest;
        node = node->next;
    } while (node != end);
    return find_from(comm, (first + nearest) % comm->size, tag);
}

struct pml_arrival *pml_match_find(struct pml_comm *comm, int32_t source, int32_t tag)
{
    if (source != PML_ANY) {
        return find_from(comm, source, tag);
    }
    if (tag != PML_ANY && !comm->lists_by_tag) {
        begin_listing_by_tag(comm);
    }
    return find_from_any(comm, tag);
}

void pml_match_receive(struct pml_request *request)
{
    const struct pml_message *message = &request->message;
    struct pml_comm *comm = message->comm;
    struct pml *pml = comm->pml;
    struct pml_arrival *arrival = pml_match_find(comm, message->peer, message->tag);
    request->recv.stamp = ++pml->last_stamp;
    pml->retry_pending |= !list_empty(&pml->stalled_peers);
    if (arrival == NULL) {
        post(request);
        return;
    }
    if (message->peer == PML_ANY) {
        comm->last_any_source = arrival->header.match.source;
    }
    remove_unexpected(comm, arrival);
    deliver_arrival(pml, request, arrival);
}

bool pml_match_drop(struct pml_peer *peer, uint64_t send)
{
    struct pml *pml = peer->comm->pml;
    list_for_each (node, &peer->unexpected) {
        struct pml_arrival *arrival = arrival_at(node);
        if (arrival->header.type != HEADER_MATCH && arrival->header.rndv.send == send) {
            remove_unexpected(peer->comm, arrival);
            free_arrival(pml, arrival);
            pml->retry_pending |= !list_empty(&pml->stalled_peers);
            return true;
        }
    }
    return false;
}

void pml_match_take(struct pml_comm *comm, struct pml_arrival *arrival, bool any_source)
{
    if (any_source) {
        comm->last_any_source = arrival->header.match.source;
    }
    remove_unexpected(comm, arrival);
    comm->references++;
    comm->pml->retry_pending |= !list_empty(&comm->pml->stalled_peers);
}

struct pml_request *pml_irecv_taken(const struct pml_message *message, struct pml_arrival *taken)
{
    struct pml *pml = message->comm->pml;
    gate_moved(message->tag);
    lock_acquire(&pml->lock);
    struct pml_request *request = pml_request_create(OBJECT_RECV, message, NULL);
    request->recv.stamp = ++pml->last_stamp;
    deliver_arrival(pml, request, taken);
    pml_comm_release(message->comm);
    pml_unlock(pml);
    return request;
}

/* ---- Sequence numbers. ---- */

static uint16_t places_ahead(const struct pml_peer *peer, const struct match_header *match)
{
    return (uint16_t)(match->sequence - peer->last_admitted - 1);
}

static void insert_out_of_order(struct pml_peer *peer, struct pml_arrival *arrival)
{
    uint16_t ahead = places_ahead(peer, &arrival->header.match);
    struct list *after = &peer->out_of_order;
    while (after->prev != &peer->out_of_order &&
           places_ahead(peer, &arrival_at(after->prev)->header.match) > ahead) {
        after = after->prev;
    }
    list_insert_before(after, &arrival->node);
}

/* With the receive fragments at their ceiling, a header that no receive wants stays where it is,
 * and holds up all that its sender sent after it. */
static void admit_in_order(struct pml_peer *peer)
{
    struct pml *pml = peer->comm->pml;
    while (!list_empty(&peer->out_of_order)) {
        struct pml_arrival *arrival = arrival_at(peer->out_of_order.next);
        if (places_ahead(peer, &arrival->header.match) != 0) {
            return;
        }
        struct pml_request *request = take_posted(peer->comm, &arrival->header.match);
        if (request == NULL &&
            pool_is_ceiling(&pml->pools[POOL_RECV_FRAGS], pml->unexpected_count)) {
            if (list_empty(&peer->stalled_node)) {
                list_push_back(&pml->stalled_peers, &peer->stalled_node);
            }
            return;
        }
        list_remove(&arrival->node);
        peer->last_admitted++;
        if (request != NULL) {
            deliver_arrival(pml, request, arrival);
        } else {
            add_unexpected(peer, arrival);
        }
    }
}

/* Completing a receive can release the last reference to its communicator. */
static void admit(struct pml_peer *peer)
{
    struct pml_comm *comm = peer->comm;
    comm->references++;
    admit_in_order(peer);
    pml_comm_release(comm);
}

static inline struct pml_peer *sender_of(struct pml_comm *comm, const struct btl_endpoint *from,
                                         const struct match_header *match)
{
    if (match->source < 0 || match->source >= comm->size || match->tag == PML_ANY) {
        pml_fail_protocol(from, "a header with an impossible source or tag");
    }
    return pml_peer(comm, match->source);
}

static struct pml_comm *comm_named(struct pml *pml, uint16_t context)
{
    if (pml->latest_comm == NULL || pml->latest_comm->context != context) {
        pml->latest_comm = map_get(&pml->comms, context);
    }
    return pml->latest_comm;
}

void pml_match_arrival(struct pml *pml, struct btl_endpoint *from, const union pml_header *header,
                       const void *payload, size_t payload_bytes)
{
    struct pml_comm *comm = comm_named(pml, header->match.context);
    if (comm == NULL) {
        list_push_back(&pml->early, &keep_arrival(pml, from, header, payload, payload_bytes)->node);
        return;
    }
    struct pml_peer *peer = sender_of(comm, from, &header->match);
    bool next = places_ahead(peer, &header->match) == 0 && list_empty(&peer->out_of_order);
    struct pml_request *request = next ? take_posted(comm, &header->match) : NULL;
    if (request != NULL) {
        peer->last_admitted++;
        pml_recv_matched(request, from, header, payload, payload_bytes);
        return;
    }
    insert_out_of_order(peer, keep_arrival(pml, from, header, payload, payload_bytes));
    admit(peer);
}

void pml_match_early_arrivals(struct pml_comm *comm)
{
    list_for_each (node, &comm->pml->early) {
        struct pml_arrival *arrival = arrival_at(node);
        const struct match_header *match = &arrival->header.match;
        /* One from a stranger was sent on an earlier communicator, and never received. */
        if (match->context == comm->context && match->source >= 0 && match->source < comm->size &&
            pml_world_rank(comm, match->source) == arrival->from->peer) {
            struct pml_peer *peer = sender_of(comm, arrival->from, match);
            list_remove(node);
            insert_out_of_order(peer, arrival);
            admit(peer);
        }
    }
}

void pml_match_stalled_peers(struct pml *pml)
{
    struct list stalled;
    list_init(&stalled);
    list_splice(&stalled, &pml->stalled_peers);
    struct list *node = NULL;
    while ((node = list_pop_front(&stalled)) != NULL) {
        admit(container_of(node, struct pml_peer, stalled_node));
    }
}
