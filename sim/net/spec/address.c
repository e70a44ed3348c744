#include "sim/net/spec/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAPPED_PREFIX_BITS = 96,
    HOSTS_PER_BLOCK = 254, /* IPv4 hosts fill x.x.0.1 to x.x.0.254, then x.x.1.1 and so on. */
};

bool spec_subnet_parse(const char *text, struct spec_subnet *subnet)
{
    char digits[INET6_ADDRSTRLEN];
    size_t length = strcspn(text, "/");
    if (text[length] != '/' || length >= sizeof digits) {
        return false;
    }
    snprintf(digits, sizeof digits, "%.*s", (int)length, text);
    *subnet = (struct spec_subnet){.address.s6_addr32[2] = htonl(0xffff)};
    bool is_ipv4 = inet_pton(AF_INET, digits, &subnet->address.s6_addr32[3]) == 1;
    if (!is_ipv4 && (inet_pton(AF_INET6, digits, &subnet->address) != 1 ||
                     IN6_IS_ADDR_V4MAPPED(&subnet->address))) {
        return false;
    }
    char *rest = NULL;
    unsigned long bits = strtoul(text + length + 1, &rest, 10);
    subnet->prefix_bits = (unsigned)bits;
    return *rest == '\0' && bits >= 1 && bits <= (is_ipv4 ? 32 : 128);
}

struct in6_addr spec_subnet_mask(const struct spec_subnet *subnet)
{
    unsigned bits =
        subnet->prefix_bits + (IN6_IS_ADDR_V4MAPPED(&subnet->address) ? MAPPED_PREFIX_BITS : 0);
    struct in6_addr mask = {0};
    memset(mask.s6_addr, 0xff, bits / 8);
    if (bits % 8 != 0) {
        mask.s6_addr[bits / 8] = (uint8_t)(0xff00 >> bits % 8);
    }
    return mask;
}

bool spec_subnet_contains(const struct spec_subnet *subnet, struct in6_addr address)
{
    struct in6_addr mask = spec_subnet_mask(subnet);
    uint32_t differing = 0;
    for (size_t i = 0; i < 4; i++) {
        differing |= (subnet->address.s6_addr32[i] ^ address.s6_addr32[i]) & mask.s6_addr32[i];
    }
    return differing == 0;
}

bool spec_subnet_is_fixed(const struct spec_subnet *subnet)
{
    struct in6_addr mask = spec_subnet_mask(subnet);
    uint32_t host_bits = 0;
    for (size_t i = 0; i < 4; i++) {
        host_bits |= subnet->address.s6_addr32[i] & ~mask.s6_addr32[i];
    }
    return host_bits != 0 || mask.s6_addr[15] == 0xff;
}

struct in6_addr spec_subnet_address(const struct spec_subnet *subnet, size_t position)
{
    struct in6_addr address = subnet->address;
    if (!spec_subnet_is_fixed(subnet)) {
        size_t offset = IN6_IS_ADDR_V4MAPPED(&address)
                            ? (position / HOSTS_PER_BLOCK) << 8 | position % HOSTS_PER_BLOCK
                            : position;
        address.s6_addr32[3] = htonl(ntohl(address.s6_addr32[3]) + (uint32_t)offset + 1);
    }
    return address;
}
