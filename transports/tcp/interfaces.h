/* The interfaces that the tcp BTL uses, and the card on which a rank publishes them. */
#ifndef HANGAR_TCP_INTERFACES_H
#define HANGAR_TCP_INTERFACES_H

#include <net/if.h>
#include <netinet/in.h>

#include "engine/base/params.h"

enum {
    TCP_MAX_INTERFACES = 12
};

enum tcp_family {
    TCP_IPV4,
    TCP_IPV6,
    TCP_FAMILY_COUNT
};

struct tcp_address {
    struct tcp_subnet subnet; /* With its host bits. All zero if there is no such address. */
    uint32_t port;
};

struct tcp_interface {
    char name[IFNAMSIZ];
    struct tcp_address addresses[TCP_FAMILY_COUNT];
    uint32_t speed_mbps;
    bool is_loopback;
};

/* Its size is fixed, so that one lookup fetches it in every world. */
struct tcp_card {
    uint32_t count;
    bool is_fallback; /* btl_tcp_if_include matched nothing, so these are the default ones. */
    struct tcp_interface interfaces[TCP_MAX_INTERFACES];
};

struct tcp_address_text {
    char text[INET6_ADDRSTRLEN];
};

/* Fills in all but the ports. Rank 0 gives a notice of each name that matches nothing. */
enum hangar_status tcp_card_choose(struct tcp_card *card, const struct tcp_params *params,
                                   uint32_t rank, struct hangar_error *error);

/* Whether the job's hosts are all this machine, so that loopback joins them. */
bool tcp_hosts_share_loopback(void);

static inline bool tcp_address_exists(const struct tcp_address *address)
{
    return !IN6_IS_ADDR_UNSPECIFIED(&address->subnet.address);
}

static inline enum tcp_family tcp_address_family(const struct tcp_address *address)
{
    return IN6_IS_ADDR_V4MAPPED(&address->subnet.address) ? TCP_IPV4 : TCP_IPV6;
}

struct tcp_address_text tcp_address_format(const struct tcp_address *address);

/* Writes "eth0 10.0.0.1 2001:db8::1, ib0 10.1.0.1". */
void tcp_card_format(const struct tcp_card *card, char *text, size_t capacity);

#endif
