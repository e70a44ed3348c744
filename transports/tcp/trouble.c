/* What the user is told when a peer cannot be reached. None of it steers the protocol. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "transports/tcp/protocol.h"

struct phrase {
    char text[PARAM_TEXT_BYTES + 64];
};

static const char *host_of(const struct world_place *place, uint32_t rank)
{
    return board_host(place->board, board_rank(place->board, rank)->host)->name;
}

/* Empty when that would leave no interface. */
static struct phrase advise_against(const struct tcp_btl *tcp, const char *name)
{
    const struct tcp_params *params = &tcp->btl.context->params->tcp;
    struct phrase advice = {""};
    if (params->if_include[0] != '\0' && !tcp->card.is_fallback) {
        snprintf(advice.text, sizeof(advice.text), "; leave %s out of btl_tcp_if_include", name);
    } else if (tcp->card.count > 1) {
        snprintf(advice.text, sizeof(advice.text), "; try --mca btl_tcp_if_exclude %s,%s",
                 params->if_exclude[0] != '\0' ? params->if_exclude : "lo", name);
    }
    return advice;
}

/* Whether a peer on another host has given an address that this host has too. */
static bool leads_home(const struct tcp_link *link, const struct tcp_address *own)
{
    const struct btl_endpoint *endpoint = &link->endpoint->endpoint;
    const struct world_place *place = &endpoint->btl->context->place;
    return !tcp_hosts_share_loopback() &&
           IN6_ARE_ADDR_EQUAL(&own->subnet.address, &tcp_link_pair(link)->remote.subnet.address) &&
           host_of(place, place->rank) != host_of(place, (uint32_t)endpoint->peer);
}

static struct phrase advise(const struct tcp_link *link, const struct tcp_address *own, int error)
{
    const struct tcp_btl *tcp = tcp_of(&link->endpoint->endpoint);
    const char *name = tcp_link_pair(link)->local->name;
    int version = tcp_address_family(own) == TCP_IPV4 ? 4 : 6;
    struct phrase advice = {""};
    if (error == EADDRNOTAVAIL) {
        snprintf(
            advice.text, sizeof(advice.text),
            "; this host has no port left: use fewer ranks a host, interfaces or btl_tcp_links");
    } else if (leads_home(link, own)) {
        snprintf(advice.text, sizeof(advice.text), "; both hosts have that address%.200s",
                 advise_against(tcp, name).text);
    } else if (error == ETIMEDOUT) {
        snprintf(advice.text, sizeof(advice.text),
                 "; if a firewall drops that port, choose open ones with btl_tcp_port_min_v%d and "
                 "btl_tcp_port_range_v%d",
                 version, version);
    } else if (error == EHOSTUNREACH || error == ENETUNREACH) {
        advice = advise_against(tcp, name);
    }
    return advice;
}

void tcp_explain_link(const struct tcp_link *link, const struct tcp_event *closed,
                      bool was_connected)
{
    const struct tcp_pair *pair = tcp_link_pair(link);
    const struct tcp_address *own = &pair->local->addresses[tcp_address_family(&pair->remote)];
    char cause[64];
    if (closed->wrong_rank >= 0) {
        snprintf(cause, sizeof(cause), "rank %d answered there", closed->wrong_rank);
    } else {
        snprintf(cause, sizeof(cause), "%s",
                 closed->error != 0 ? strerror(closed->error) : "closed by the peer");
    }
    btl_endpoint_describe(&link->endpoint->endpoint, "%s from %s (%s) to %s (%s port %u): %s%s",
                          was_connected ? "lost the connection" : "cannot connect",
                          pair->local->name, tcp_address_format(own).text, pair->remote_name,
                          tcp_address_format(&pair->remote).text, pair->remote.port, cause,
                          was_connected ? "" : advise(link, own, closed->error).text);
}

static const char *why_unpaired(const struct tcp_card *own, const struct tcp_card *card)
{
    if (own->is_fallback != card->is_fallback) {
        return "btl_tcp_if_include matches an interface of only one; add the other's, or a subnet";
    }
    if (own->interfaces[0].is_loopback || card->interfaces[0].is_loopback) {
        return "loopback does not leave a host; add an interface to btl_tcp_if_include";
    }
    return "they need addresses of one family; check btl_tcp_disable_family and the interface "
           "lists";
}

void tcp_fail_unpaired(const struct tcp_btl *tcp, int32_t peer, const struct tcp_card *card)
{
    const struct world_place *place = &tcp->btl.context->place;
    char own[BOARD_TEXT_BYTES / 4];
    char theirs[BOARD_TEXT_BYTES / 4];
    tcp_card_format(&tcp->card, own, sizeof(own));
    tcp_card_format(card, theirs, sizeof(theirs));
    gate_fail(FAILURE_UNREACHABLE, EXIT_FAILURE,
              "tcp cannot pair rank %u on %s (%s) with rank %d on %s (%s): %s", place->rank,
              host_of(place, place->rank), own, peer, host_of(place, (uint32_t)peer), theirs,
              why_unpaired(&tcp->card, card));
}
