/* Hosts, by their index in sim_config.hosts: their names, interfaces and addresses. */
#ifndef HANGAR_SIM_NET_HOST_H
#define HANGAR_SIM_NET_HOST_H

#include <netinet/in.h>

#include "sim/sim.h"

#define SIM_NO_HOST SIZE_MAX
#define SIM_MAX_INTERFACES 2

/* Addresses are held in IPv6 form; IPv4 ones are mapped into it. */
struct sim_interface {
    const char *name;
    struct in6_addr address;
    unsigned prefix_bits; /* Of the IPv4 address. */
    bool is_loopback;
};

void sim_hosts_init(const struct sim_config *config);
const char *sim_host_name(size_t host);
size_t sim_host_named(const char *name);

/* Returns how many there are. The loopback interface is first. */
size_t sim_host_interfaces(size_t host, struct sim_interface interfaces[SIM_MAX_INTERFACES]);

/* The address that the host's name resolves to. */
struct in6_addr sim_host_address(size_t host);

/* The host that `from` reaches at an address, or SIM_NO_HOST. */
size_t sim_host_at(size_t from, struct in6_addr address);

/* The address that `from` sends from to reach `destination`. */
struct in6_addr sim_host_source_address(size_t from, struct in6_addr destination);

/* IPv4 addresses here are in host byte order. */
struct in6_addr sim_address_from_ipv4(uint32_t ipv4);
uint32_t sim_address_to_ipv4(struct in6_addr address);
bool sim_address_is_any(struct in6_addr address);
bool sim_address_is_loopback(struct in6_addr address);

#endif
