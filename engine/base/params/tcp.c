#include "engine/base/params/tcp.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/params/group.h"

#define SEPARATORS ", \t"

enum {
    MAPPED_PREFIX_BITS = 96
};

static const struct param table[] = {
    SEND_LIMITS("btl_tcp", tcp.limits, 65536, 65536, 131072),
    RDMA_LIMITS("btl_tcp", tcp.limits, 131072, 2147482624, 0),
    RANKING("btl_tcp", tcp.limits, 100, 100, 100, 11),
    FREE_LIST("btl_tcp", tcp.limits.free_list, 8, -1, 32),
    {"btl_tcp_if_include", PARAM_TEXT, FIELD(tcp.if_include), "",
     "Interfaces to use, by name or CIDR; by default loopback, or in sim all the others",
     .local = true},
    {"btl_tcp_if_exclude", PARAM_TEXT, FIELD(tcp.if_exclude), "",
     "Interfaces not to use, by name or CIDR", .local = true},
    {"btl_tcp_disable_family", PARAM_INTEGER, FIELD(tcp.disable_family), "0",
     "4 or 6 leaves that version of IP unused; 0 uses both", 0, 6, .local = true},
    {"btl_tcp_port_min_v4", PARAM_INTEGER, FIELD(tcp.ports_v4.lowest), "1024",
     "Lowest port to listen on for IPv4", 1, 65535, .local = true},
    {"btl_tcp_port_range_v4", PARAM_INTEGER, FIELD(tcp.ports_v4.count), "64511",
     "Number of ports to choose from for IPv4", 1, 65535, .local = true},
    {"btl_tcp_port_min_v6", PARAM_INTEGER, FIELD(tcp.ports_v6.lowest), "1024",
     "Lowest port to listen on for IPv6", 1, 65535, .local = true},
    {"btl_tcp_port_range_v6", PARAM_INTEGER, FIELD(tcp.ports_v6.count), "64511",
     "Number of ports to choose from for IPv6", 1, 65535, .local = true},
    INTEGER("btl_tcp_links", tcp.links, 1, 1, TCP_MAX_LINKS_PER_PAIR,
            "Connections to a peer over each pair of interfaces"),
    INTEGER("btl_tcp_sndbuf", tcp.sndbuf, 0, 0, INT32_MAX, "SO_SNDBUF; 0 leaves it to the kernel"),
    INTEGER("btl_tcp_rcvbuf", tcp.rcvbuf, 0, 0, INT32_MAX, "SO_RCVBUF; 0 leaves it to the kernel"),
    INTEGER("btl_tcp_endpoint_cache", tcp.endpoint_cache, 30720, 0, 1 << 24,
            "Bytes to read ahead on a connection"),
    BOOLEAN("btl_tcp_use_nagle", tcp.use_nagle, false, "Leave TCP_NODELAY off"),
};

bool tcp_list_next(const char **list, char item[PARAM_TEXT_BYTES])
{
    *list += strspn(*list, SEPARATORS);
    size_t length = strcspn(*list, SEPARATORS);
    snprintf(item, PARAM_TEXT_BYTES, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

struct tcp_subnet tcp_subnet_of_ipv4(struct in_addr address, uint32_t prefix_bits)
{
    return (struct tcp_subnet){.address.s6_addr32 = {0, 0, htonl(0xffff), address.s_addr},
                               .prefix_bits = MAPPED_PREFIX_BITS + prefix_bits};
}

bool tcp_subnet_parse(const char *text, struct tcp_subnet *subnet)
{
    const char *slash = strchr(text, '/');
    if (slash == NULL || !isdigit((unsigned char)slash[1])) {
        return false;
    }
    char address[PARAM_TEXT_BYTES];
    snprintf(address, sizeof(address), "%.*s", (int)(slash - text), text);
    char *rest = NULL;
    uint32_t bits = (uint32_t)min_size(strtoul(slash + 1, &rest, 10), UINT16_MAX);
    struct in_addr ipv4;
    bool is_ipv4 = inet_pton(AF_INET, address, &ipv4) == 1;
    *subnet = is_ipv4 ? tcp_subnet_of_ipv4(ipv4, bits) : (struct tcp_subnet){.prefix_bits = bits};
    return (is_ipv4 || inet_pton(AF_INET6, address, &subnet->address) == 1) && *rest == '\0' &&
           subnet->prefix_bits <= 128;
}

bool tcp_subnet_contains(const struct tcp_subnet *subnet, const struct in6_addr *address)
{
    size_t whole = subnet->prefix_bits / 8;
    unsigned rest = subnet->prefix_bits % 8;
    return IN6_IS_ADDR_V4MAPPED(&subnet->address) == IN6_IS_ADDR_V4MAPPED(address) &&
           memcmp(&subnet->address, address, whole) == 0 &&
           (rest == 0 ||
            (subnet->address.s6_addr[whole] ^ address->s6_addr[whole]) >> (8 - rest) == 0);
}

/* A bare address would pass for a name, match nothing, and leave the mistake unexplained. */
static enum hangar_status check_list(const char *name, const char *list, struct hangar_error *error)
{
    for (char item[PARAM_TEXT_BYTES]; tcp_list_next(&list, item);) {
        struct tcp_subnet subnet;
        bool is_name = strchr(item, '/') == NULL &&
                       inet_pton(AF_INET, item, &subnet.address) != 1 &&
                       inet_pton(AF_INET6, item, &subnet.address) != 1;
        if (!is_name && !tcp_subnet_parse(item, &subnet)) {
            return hangar_error_set(error, HANGAR_ERR_INVALID,
                                    "%s needs names, or subnets such as 192.168.0.0/16, not '%s'",
                                    name, item);
        }
    }
    return HANGAR_OK;
}

static enum hangar_status resolve(struct params *params, struct hangar_error *error)
{
    if (params->tcp.if_include[0] != '\0' && params->tcp.if_exclude[0] != '\0') {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "set btl_tcp_if_include or btl_tcp_if_exclude, not both");
    }
    int64_t family = params->tcp.disable_family;
    if (family != 0 && family != 4 && family != 6) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "btl_tcp_disable_family must be 0, 4 or 6, not '%d'", (int)family);
    }
    params_resolve_limits(&params->tcp.limits);
    return params->tcp.if_include[0] != '\0'
               ? check_list("btl_tcp_if_include", params->tcp.if_include, error)
               : check_list("btl_tcp_if_exclude", params->tcp.if_exclude, error);
}

const struct param_group params_tcp = {table, ARRAY_LENGTH(table), resolve};
