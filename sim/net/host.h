/* Hosts, by their index in sim_config.hosts: their names, interfaces and addresses. */
#ifndef HANGAR_SIM_NET_HOST_H
#define HANGAR_SIM_NET_HOST_H

#include <netinet/in.h>

#include "sim/net/spec/spec.h"
#include "sim/sim.h"

#define SIM_NO_HOST SIZE_MAX
#define SIM_MAX_INTERFACES (2 + SPEC_MAX_INTERFACES * SPEC_MAX_ADDRESSES)

/* 240.0.0.1, for the driver to listen on. It is on the first host and on no interface. Every host
 * reaches it over the main network, whatever its addresses, firewall and cap on ports. */
#define SIM_DRIVER_IPV4 0xf0000001U

/* One address of an interface. Addresses are held in IPv6 form; IPv4 ones are mapped into it. */
struct sim_interface {
    const char *name;
    struct in6_addr address;
    unsigned prefix_bits; /* Of 32, for an IPv4 address. */
    bool is_loopback;
    unsigned index; /* As if_nametoindex() gives it. */
    size_t network; /* SPEC_NO_NETWORK for loopback, and for one that leads nowhere. */
};

/* The way from a host to an address. */
struct sim_path {
    size_t host; /* SIM_NO_HOST if nothing answers there. */
    size_t network;
    struct in6_addr source;             /* Unspecified if no interface leads that way. */
    const struct spec_interface *entry; /* Where it arrives; NULL if it passes no firewall. */
};

void sim_hosts_init(const struct sim_config *config);
const char *sim_host_name(size_t host);
size_t sim_host_named(const char *name);
const struct spec_machine *sim_host_machine(size_t host);

/* The time for `bytes` at one of a machine's rates, of which 0 is unlimited. */
static inline uint64_t sim_host_time_ns(size_t bytes, double bytes_per_ns)
{
    return bytes_per_ns > 0 ? (uint64_t)((double)bytes / bytes_per_ns) : 0;
}

/* Its place among the platform's hosts, of which a job may use only some. */
size_t sim_host_position(size_t host);

/* The network of the first host's first interface that is on one. */
size_t sim_hosts_main_network(void);

/* Of the first host's networks, the first with the highest rate. */
size_t sim_hosts_fastest_network(void);

/* Returns how many there are. The loopback interface is first. */
size_t sim_host_interfaces(size_t host, struct sim_interface interfaces[SIM_MAX_INTERFACES]);

/* A host with no IPv6 address is like one whose kernel lacks the protocol. */
bool sim_host_has_ipv6(size_t host);

/* The host's first address of a family on a network, which its name resolves to. Unspecified if
 * there is none. */
struct in6_addr sim_host_address_in(size_t host, int family);

/* The same for IPv4, or else for IPv6. */
struct in6_addr sim_host_address(size_t host);

struct sim_path sim_host_path(size_t from, struct in6_addr destination);

/* The host that `from` reaches at an address, or SIM_NO_HOST. */
size_t sim_host_at(size_t from, struct in6_addr address);

/* The address that `from` sends from to reach `destination`. */
struct in6_addr sim_host_source_address(size_t from, struct in6_addr destination);

/* IPv4 addresses here are in host byte order. */
struct in6_addr sim_address_from_ipv4(uint32_t ipv4);
uint32_t sim_address_to_ipv4(struct in6_addr address);
bool sim_address_is_ipv4(struct in6_addr address);
bool sim_address_is_any(struct in6_addr address);
bool sim_address_is_loopback(struct in6_addr address);
bool sim_address_is_drivers(struct in6_addr address);

#endif
