/* Addresses and subnets. All are held in IPv6 form; IPv4 ones are mapped into it. */
#ifndef HANGAR_SIM_NET_SPEC_ADDRESS_H
#define HANGAR_SIM_NET_SPEC_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

/* With no host bits set, each host takes its own address from it. */
struct spec_subnet {
    struct in6_addr address;
    unsigned prefix_bits; /* As written: of 32 for IPv4. */
};

/* Reads "10.1.0.0/16" or "2001:db8::/64". */
bool spec_subnet_parse(const char *text, struct spec_subnet *subnet);

struct in6_addr spec_subnet_mask(const struct spec_subnet *subnet);
bool spec_subnet_contains(const struct spec_subnet *subnet, struct in6_addr address);

/* Whether it names one address, the same on every host. */
bool spec_subnet_is_fixed(const struct spec_subnet *subnet);

/* The address of the host at a position in the platform. It lies outside a subnet that is too
 * small. */
struct in6_addr spec_subnet_address(const struct spec_subnet *subnet, size_t position);

#endif
