#include "sim/net/host.h"

#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"

/* Hosts fill 10.0.0.1 to 10.0.0.254, then 10.0.1.1 and so on. */
#define NETWORK 10U
#define HOSTS_PER_BLOCK 254U

struct named_host {
    const char *name;
    size_t host;
};

static const char **names;
static struct named_host *by_name;
static size_t host_count;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct named_host *)a)->name, ((const struct named_host *)b)->name);
}

void sim_hosts_init(const struct sim_config *config)
{
    host_count = config->host_count;
    if (host_count == 0) {
        sim_refuse("a simulation needs at least one host");
    }
    names = sim_alloc(host_count * sizeof *names);
    by_name = sim_alloc(host_count * sizeof *by_name);
    for (size_t i = 0; i < host_count; i++) {
        names[i] = sim_strdup(config->hosts[i]);
        by_name[i] = (struct named_host){names[i], i};
    }
    qsort(by_name, host_count, sizeof *by_name, compare_names);
    for (size_t i = 1; i < host_count; i++) {
        if (compare_names(&by_name[i - 1], &by_name[i]) == 0) {
            sim_refuse("the host %s is listed twice", by_name[i].name);
        }
    }
}

const char *sim_host_name(size_t host)
{
    return names[host];
}

size_t sim_host_named(const char *name)
{
    const struct named_host key = {.name = name};
    const struct named_host *found = bsearch(&key, by_name, host_count, sizeof key, compare_names);
    return found == NULL ? SIM_NO_HOST : found->host;
}

struct in6_addr sim_host_address(size_t host)
{
    size_t suffix = (host / HOSTS_PER_BLOCK) << 8 | (host % HOSTS_PER_BLOCK + 1);
    return sim_address_from_ipv4(NETWORK << 24 | (uint32_t)suffix);
}

size_t sim_host_interfaces(size_t host, struct sim_interface interfaces[SIM_MAX_INTERFACES])
{
    interfaces[0] = (struct sim_interface){"lo", sim_address_from_ipv4(INADDR_LOOPBACK), 8, true};
    interfaces[1] = (struct sim_interface){"eth0", sim_host_address(host), 8, false};
    return 2;
}

size_t sim_host_at(size_t from, struct in6_addr address)
{
    if (sim_address_is_loopback(address)) {
        return from;
    }
    uint32_t ipv4 = sim_address_to_ipv4(address);
    uint32_t last_byte = ipv4 & 0xff;
    if (ipv4 >> 24 != NETWORK || last_byte == 0 || last_byte > HOSTS_PER_BLOCK) {
        return SIM_NO_HOST;
    }
    size_t host = (size_t)(ipv4 >> 8 & 0xffff) * HOSTS_PER_BLOCK + last_byte - 1;
    return host < host_count ? host : SIM_NO_HOST;
}

struct in6_addr sim_host_source_address(size_t from, struct in6_addr destination)
{
    return sim_address_is_loopback(destination) ? sim_address_from_ipv4(INADDR_LOOPBACK)
                                                : sim_host_address(from);
}

struct in6_addr sim_address_from_ipv4(uint32_t ipv4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), htonl(ipv4)}};
}

uint32_t sim_address_to_ipv4(struct in6_addr address)
{
    return ntohl(address.s6_addr32[3]);
}

bool sim_address_is_any(struct in6_addr address)
{
    return sim_address_to_ipv4(address) == INADDR_ANY;
}

bool sim_address_is_loopback(struct in6_addr address)
{
    return sim_address_to_ipv4(address) >> 24 == IN_LOOPBACKNET;
}
