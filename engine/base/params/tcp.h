/* Parameters of the tcp BTL. */
#ifndef HANGAR_PARAMS_TCP_H
#define HANGAR_PARAMS_TCP_H

#include <netinet/in.h>

#include "engine/base/params/limits.h"

enum {
    TCP_MAX_LINKS_PER_PAIR = 16
};

struct tcp_port_range {
    int64_t lowest, count;
};

struct tcp_params {
    struct btl_limits limits;
    char if_include[PARAM_TEXT_BYTES], if_exclude[PARAM_TEXT_BYTES];
    struct tcp_port_range ports_v4, ports_v6;
    int64_t disable_family, links;
    int64_t sndbuf, rcvbuf, endpoint_cache;
    bool use_nagle;
};

/* IPv4 is mapped into IPv6, and its prefix with it. Host bits may be set. */
struct tcp_subnet {
    struct in6_addr address;
    uint32_t prefix_bits;
};

/* Copies the next item of a list of interfaces, and moves past it. False at the end. */
bool tcp_list_next(const char **list, char item[PARAM_TEXT_BYTES]);

/* Reads CIDR notation. False for anything else, such as an interface's name. */
bool tcp_subnet_parse(const char *text, struct tcp_subnet *subnet);
struct tcp_subnet tcp_subnet_of_ipv4(struct in_addr address, uint32_t prefix_bits);
bool tcp_subnet_contains(const struct tcp_subnet *subnet, const struct in6_addr *address);

#endif
