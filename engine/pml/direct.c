/* Eager messages with no request, descriptor or event, on a transport that can pass them directly.
 * Each function does just what the ordinary way might have done, and adds the same facts to the
 * digest; or it does nothing. They run only where one thread at a time is in the engine, and call
 * nothing back, so they need no lock. */
#include "engine/device/device.h"
#include "engine/pml/internal.h"

/* NULL unless one such transport is all that leads to the peer, and it can reach the buffer. */
static inline struct btl_endpoint *direct_endpoint(const struct pml_peer *peer,
                                                   const struct pml_message *message)
{
    if (peer->routes == NULL || peer->routes->route_count > 1 || message->layout != NULL) {
        return NULL;
    }
    struct btl_endpoint *endpoint = peer->routes->routes[0].endpoint;
    return endpoint->btl->direct != NULL && !device_owns(message->base) ? endpoint : NULL;
}

static inline struct match_header eager_header(const struct pml_message *message, int32_t source,
                                               uint16_t sequence)
{
    return (struct match_header){HEADER_MATCH, 0,       message->comm->context, source,
                                 message->tag, sequence};
}

static bool may_send(const struct pml *pml, const struct pml_peer *peer, const struct btl *btl,
                     size_t bytes)
{
    const struct pool *requests = &pml->pools[POOL_SEND_REQUESTS];
    return peer->unstarted_sends == 0 && !pool_is_ceiling(requests, requests->out) &&
           bytes + PARAM_HEADER_ALLOWANCE <= (size_t)btl->limits.eager_limit;
}

static bool send_directly(struct pml_peer *peer, struct btl_endpoint *endpoint,
                          const struct pml_message *message)
{
    union pml_header header;
    header.match = eager_header(message, message->comm->rank, peer->last_sent + 1);
    const struct iovec parts[] = {{&header, sizeof(header.match)}, {message->base, message->bytes}};
    if (!endpoint->btl->direct->send(endpoint, HEADER_MATCH, parts)) {
        return false;
    }
    peer->last_sent++;
    pml_header_note(FACT_SENT, &header, endpoint->peer, message->bytes);
    gate_moved(message->tag);
    return true;
}

bool pml_send_directly(const struct pml_message *message)
{
    struct pml *pml = message->comm->pml;
    if (pml->context->concurrent) {
        return false;
    }
    struct pml_peer *peer = pml_peer(message->comm, message->peer);
    struct btl_endpoint *endpoint = direct_endpoint(peer, message);
    return endpoint != NULL && may_send(pml, peer, endpoint->btl, message->bytes) &&
           send_directly(peer, endpoint, message);
}

/* No other receive could take the message, no earlier message fits, and nothing needs progress. */
static bool may_receive(const struct pml *pml, const struct pml_peer *peer)
{
    return pml->pools[POOL_RECV_REQUESTS].out == 0 && pml->pools[POOL_SEND_REQUESTS].out == 0 &&
           pml->pending_count == 0 && list_empty(&peer->unexpected) &&
           list_empty(&peer->out_of_order) && inbox_may_be_passed_by(pml->context->inbox);
}

static bool receive_directly(struct pml_peer *peer, struct btl_endpoint *endpoint,
                             const struct pml_message *message, struct pml_status *status)
{
    union pml_header header;
    header.match = eager_header(message, message->peer, peer->last_admitted + 1);
    struct iovec parts[] = {{&header, sizeof(header.match)}, {message->base, message->bytes}};
    gate_moved(message->tag);
    if (!endpoint->btl->direct->receive(endpoint, HEADER_MATCH, parts)) {
        return false;
    }
    size_t bytes = parts[1].iov_len;
    peer->last_admitted++;
    pml_header_note(FACT_ARRIVED, &header, endpoint->peer, bytes);
    pml_match_note(++message->comm->pml->last_stamp, &header.match, bytes);
    *status = (struct pml_status){message->peer, message->tag, bytes, bytes, HANGAR_OK};
    return true;
}

bool pml_recv_directly(const struct pml_message *message, struct pml_status *status)
{
    struct pml *pml = message->comm->pml;
    if (pml->context->concurrent) {
        return false;
    }
    struct pml_peer *peer = pml_peer(message->comm, message->peer);
    struct btl_endpoint *endpoint = direct_endpoint(peer, message);
    return endpoint != NULL && may_receive(pml, peer) &&
           receive_directly(peer, endpoint, message, status);
}
