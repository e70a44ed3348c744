#include "sim/net/host.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/net/platform.h"

struct host {
    const char *name;
    const struct spec_machine *machine;
    size_t position;
};

struct named_host {
    const char *name;
    size_t host;
};

/* An address on a network, and who answers to it. */
struct attachment {
    struct in6_addr address;
    size_t network, host;
    const struct spec_interface *interface;
};

static struct host *hosts;
static struct named_host *by_name;
static size_t host_count;
static struct attachment *attachments; /* Sorted. */
static size_t attachment_count, attachment_capacity;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct named_host *)a)->name, ((const struct named_host *)b)->name);
}

static int compare_attachments(const void *a, const void *b)
{
    const struct attachment *first = a;
    const struct attachment *second = b;
    if (first->network != second->network) {
        return first->network < second->network ? -1 : 1;
    }
    return memcmp(&first->address, &second->address, sizeof first->address);
}

static void name_hosts(const struct sim_config *config)
{
    by_name = sim_alloc(host_count * sizeof *by_name);
    for (size_t i = 0; i < host_count; i++) {
        hosts[i].name = sim_strdup(config->hosts[i]);
        by_name[i] = (struct named_host){hosts[i].name, i};
    }
    qsort(by_name, host_count, sizeof *by_name, compare_names);
    for (size_t i = 1; i < host_count; i++) {
        if (compare_names(&by_name[i - 1], &by_name[i]) == 0) {
            sim_refuse("the host %s is listed twice", by_name[i].name);
        }
    }
}

static void place_hosts(const struct spec *spec)
{
    for (size_t position = 0; position < spec->host_count; position++) {
        size_t host = sim_host_named(spec->hosts[position].name);
        if (host != SIM_NO_HOST) {
            hosts[host].machine = spec->hosts[position].machine;
            hosts[host].position = position;
        }
    }
    for (size_t host = 0; host < host_count; host++) {
        if (spec->host_count == 0) {
            hosts[host].machine = spec->machine;
            hosts[host].position = host;
        } else if (hosts[host].machine == NULL) {
            sim_refuse("the platform %s has no host named %s", spec->label, hosts[host].name);
        }
    }
}

static void attach(size_t host, const struct spec_interface *interface)
{
    for (size_t i = 0; i < interface->address_count && interface->network != SPEC_NO_NETWORK; i++) {
        attachments =
            sim_grow(attachments, &attachment_capacity, attachment_count, sizeof *attachments);
        attachments[attachment_count++] =
            (struct attachment){spec_subnet_address(&interface->addresses[i], hosts[host].position),
                                interface->network, host, interface};
    }
}

static _Noreturn void refuse_clash(const struct attachment *a, const struct attachment *b)
{
    char text[INET6_ADDRSTRLEN];
    bool is_ipv4 = sim_address_is_ipv4(a->address);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &a->address.s6_addr32[is_ipv4 ? 3 : 0], text,
              sizeof text);
    sim_refuse("the platform gives %s to both %s of %s and %s of %s, on one network", text,
               a->interface->name, hosts[a->host].name, b->interface->name, hosts[b->host].name);
}

static void attach_hosts(void)
{
    for (size_t host = 0; host < host_count; host++) {
        for (size_t i = 0; i < hosts[host].machine->interface_count; i++) {
            attach(host, &hosts[host].machine->interfaces[i]);
        }
    }
    qsort(attachments, attachment_count, sizeof *attachments, compare_attachments);
    for (size_t i = 1; i < attachment_count; i++) {
        if (compare_attachments(&attachments[i - 1], &attachments[i]) == 0) {
            refuse_clash(&attachments[i - 1], &attachments[i]);
        }
    }
}

void sim_hosts_init(const struct sim_config *config)
{
    host_count = config->host_count;
    if (host_count == 0) {
        sim_refuse("a simulation needs at least one host");
    }
    hosts = sim_alloc(host_count * sizeof *hosts);
    name_hosts(config);
    place_hosts(sim_platform_read(config));
    attach_hosts();
}

const char *sim_host_name(size_t host)
{
    return hosts[host].name;
}

size_t sim_host_named(const char *name)
{
    const struct named_host key = {.name = name};
    const struct named_host *found = bsearch(&key, by_name, host_count, sizeof key, compare_names);
    return found == NULL ? SIM_NO_HOST : found->host;
}

const struct spec_machine *sim_host_machine(size_t host)
{
    return hosts[host].machine;
}

size_t sim_host_position(size_t host)
{
    return hosts[host].position;
}

size_t sim_hosts_main_network(void)
{
    const struct spec_interface *interface = hosts[0].machine->interfaces;
    while (interface->network == SPEC_NO_NETWORK) {
        interface++;
    }
    return interface->network;
}

size_t sim_hosts_fastest_network(void)
{
    const struct spec_machine *machine = hosts[0].machine;
    size_t fastest = sim_hosts_main_network();
    for (size_t i = 0; i < machine->interface_count; i++) {
        size_t network = machine->interfaces[i].network;
        if (network != SPEC_NO_NETWORK &&
            sim_platform_link_bytes_per_ns(network) > sim_platform_link_bytes_per_ns(fastest)) {
            fastest = network;
        }
    }
    return fastest;
}

bool sim_host_has_ipv6(size_t host)
{
    const struct spec_machine *machine = hosts[host].machine;
    bool found = false;
    for (size_t i = 0; i < machine->interface_count; i++) {
        for (size_t j = 0; j < machine->interfaces[i].address_count; j++) {
            found |= !sim_address_is_ipv4(machine->interfaces[i].addresses[j].address);
        }
    }
    return found;
}

size_t sim_host_interfaces(size_t host, struct sim_interface interfaces[SIM_MAX_INTERFACES])
{
    size_t count = 0;
    interfaces[count++] = (struct sim_interface){
        "lo", sim_address_from_ipv4(INADDR_LOOPBACK), 8, true, 1, SPEC_NO_NETWORK};
    if (sim_host_has_ipv6(host)) {
        interfaces[count++] =
            (struct sim_interface){"lo", in6addr_loopback, 128, true, 1, SPEC_NO_NETWORK};
    }
    const struct spec_machine *machine = hosts[host].machine;
    for (unsigned i = 0; i < machine->interface_count; i++) {
        const struct spec_interface *interface = &machine->interfaces[i];
        for (size_t j = 0; j < interface->address_count; j++) {
            const struct spec_subnet *subnet = &interface->addresses[j];
            interfaces[count++] =
                (struct sim_interface){.name = interface->name,
                                       .address = spec_subnet_address(subnet, hosts[host].position),
                                       .prefix_bits = subnet->prefix_bits,
                                       .index = i + 2,
                                       .network = interface->network};
        }
    }
    return count;
}

struct in6_addr sim_host_address_in(size_t host, int family)
{
    struct sim_interface interfaces[SIM_MAX_INTERFACES];
    size_t count = sim_host_interfaces(host, interfaces);
    for (size_t i = 0; i < count; i++) {
        if (interfaces[i].network != SPEC_NO_NETWORK &&
            sim_address_is_ipv4(interfaces[i].address) == (family == AF_INET)) {
            return interfaces[i].address;
        }
    }
    return in6addr_any;
}

struct in6_addr sim_host_address(size_t host)
{
    struct in6_addr ipv4 = sim_host_address_in(host, AF_INET);
    return sim_address_is_any(ipv4) ? sim_host_address_in(host, AF_INET6) : ipv4;
}

static struct sim_path path_through(const struct sim_interface *exit, struct in6_addr destination)
{
    const struct attachment key = {.address = destination, .network = exit->network};
    const struct attachment *found =
        bsearch(&key, attachments, attachment_count, sizeof key, compare_attachments);
    return (struct sim_path){found != NULL ? found->host : SIM_NO_HOST, exit->network,
                             exit->address, found != NULL ? found->interface : NULL};
}

/* Higher is better, and 0 is no way at all. The narrowest subnet that holds the address wins, even
 * if it leads nowhere. Failing that, each network routes between its own subnets. */
static unsigned rate_exit(const struct sim_interface *exit, struct in6_addr destination)
{
    if (sim_address_is_ipv4(exit->address) != sim_address_is_ipv4(destination)) {
        return 0;
    }
    bool is_on_link =
        spec_subnet_contains(&(struct spec_subnet){exit->address, exit->prefix_bits}, destination);
    if (!is_on_link && exit->network == SPEC_NO_NETWORK) {
        return 0;
    }
    bool is_answered = path_through(exit, destination).host != SIM_NO_HOST;
    return 1 + is_answered + (is_on_link ? 2 * exit->prefix_bits : 0);
}

struct sim_path sim_host_path(size_t from, struct in6_addr destination)
{
    if (sim_address_is_drivers(destination)) {
        return (struct sim_path){0, sim_hosts_main_network(), destination, NULL};
    }
    struct sim_interface interfaces[SIM_MAX_INTERFACES];
    size_t count = sim_host_interfaces(from, interfaces);
    struct sim_path path = {.host = SIM_NO_HOST};
    unsigned best = 0;
    for (const struct sim_interface *exit = interfaces; exit < interfaces + count; exit++) {
        unsigned rating = rate_exit(exit, destination);
        if (IN6_ARE_ADDR_EQUAL(&exit->address, &destination) || (exit->is_loopback && rating > 0)) {
            return (struct sim_path){from, sim_hosts_main_network(), exit->address, NULL};
        }
        if (rating > best) {
            best = rating;
            path = path_through(exit, destination);
        }
    }
    return path;
}

size_t sim_host_at(size_t from, struct in6_addr address)
{
    return sim_host_path(from, address).host;
}

struct in6_addr sim_host_source_address(size_t from, struct in6_addr destination)
{
    return sim_host_path(from, destination).source;
}

struct in6_addr sim_address_from_ipv4(uint32_t ipv4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), htonl(ipv4)}};
}

uint32_t sim_address_to_ipv4(struct in6_addr address)
{
    return ntohl(address.s6_addr32[3]);
}

bool sim_address_is_ipv4(struct in6_addr address)
{
    return IN6_IS_ADDR_V4MAPPED(&address);
}

bool sim_address_is_any(struct in6_addr address)
{
    return sim_address_is_ipv4(address) ? sim_address_to_ipv4(address) == INADDR_ANY
                                        : IN6_IS_ADDR_UNSPECIFIED(&address);
}

bool sim_address_is_loopback(struct in6_addr address)
{
    return sim_address_is_ipv4(address) ? sim_address_to_ipv4(address) >> 24 == IN_LOOPBACKNET
                                        : IN6_IS_ADDR_LOOPBACK(&address);
}

bool sim_address_is_drivers(struct in6_addr address)
{
    return sim_address_is_ipv4(address) && sim_address_to_ipv4(address) == SIM_DRIVER_IPV4;
}
