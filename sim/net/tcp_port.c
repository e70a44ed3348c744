/* Which socket is bound to which port. */
#include "sim/net/tcp_internal.h"

#include <errno.h>

#include "sim/core/base.h"

#define BUCKET_COUNT 16384
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORT_COUNT 28232

struct host_ports {
    uint32_t ephemeral_count; /* Given out so far. */
    uint32_t held_count;
};

static struct list buckets[BUCKET_COUNT];
static struct host_ports *ports_by_host;
static size_t host_capacity;

static struct host_ports *ports_of(size_t host)
{
    ports_by_host = sim_grow(ports_by_host, &host_capacity, host, sizeof *ports_by_host);
    return &ports_by_host[host];
}

static struct list *bucket_for(size_t host, uint16_t port)
{
    struct list *bucket = &buckets[(host * 40503 + port) % BUCKET_COUNT];
    if (bucket->next == NULL) {
        list_init(bucket);
    }
    return bucket;
}

/* Whether a socket that is bound to `bound` would take what is meant for `address`. */
static bool covers(const struct sim_tcp *tcp, struct in6_addr bound, struct in6_addr address)
{
    if (!sim_address_is_any(bound)) {
        return IN6_ARE_ADDR_EQUAL(&bound, &address);
    }
    return sim_address_is_ipv4(bound)
               ? sim_address_is_ipv4(address)
               : !sim_address_is_ipv4(address) || !tcp->settings.is_ipv6_only;
}

static bool overlaps(const struct sim_tcp *other, const struct sim_tcp *tcp,
                     struct sim_endpoint local)
{
    return other->host == tcp->host && other->local.port == local.port &&
           (covers(other, other->local.address, local.address) ||
            covers(tcp, local.address, other->local.address));
}

bool sim_tcp_port_conflicts(const struct sim_tcp *tcp, struct sim_endpoint local)
{
    struct list *bucket = bucket_for(tcp->host, local.port);
    list_for_each (node, bucket) {
        const struct sim_tcp *other = container_of(node, struct sim_tcp, port_node);
        bool may_share = tcp->settings.reuses_address && other->settings.reuses_address &&
                         other->state != SIM_TCP_LISTENING;
        if (other != tcp && overlaps(other, tcp, local) && !may_share) {
            return true;
        }
    }
    return false;
}

struct sim_tcp *sim_tcp_find_listener(size_t host, struct sim_endpoint local)
{
    struct list *bucket = bucket_for(host, local.port);
    list_for_each (node, bucket) {
        struct sim_tcp *tcp = container_of(node, struct sim_tcp, port_node);
        if (tcp->state == SIM_TCP_LISTENING && tcp->host == host && tcp->local.port == local.port &&
            covers(tcp, tcp->local.address, local.address)) {
            return tcp;
        }
    }
    return NULL;
}

uint16_t sim_tcp_ephemeral_port(size_t host)
{
    const struct sim_tcp newcomer = {.host = host};
    for (int tries = 0; tries < EPHEMERAL_PORT_COUNT; tries++) {
        uint16_t port =
            FIRST_EPHEMERAL_PORT + ports_of(host)->ephemeral_count++ % EPHEMERAL_PORT_COUNT;
        if (!sim_tcp_port_conflicts(&newcomer, (struct sim_endpoint){.port = port})) {
            return port;
        }
    }
    return 0;
}

bool sim_tcp_count_port(struct sim_tcp *tcp, struct in6_addr address)
{
    uint32_t cap = sim_host_machine(tcp->host)->max_ports;
    if (cap == 0 || tcp->port_is_counted || sim_address_is_drivers(address)) {
        return true;
    }
    tcp->port_is_counted = ports_of(tcp->host)->held_count < cap;
    ports_of(tcp->host)->held_count += tcp->port_is_counted;
    return tcp->port_is_counted;
}

void sim_tcp_release_port(struct sim_tcp *tcp)
{
    list_remove(&tcp->port_node);
    ports_of(tcp->host)->held_count -= tcp->port_is_counted;
    tcp->port_is_counted = false;
}

int sim_tcp_bind(struct sim_tcp *tcp, struct sim_endpoint local)
{
    if (tcp->local.port != 0) {
        return -EINVAL;
    }
    if (!sim_address_is_any(local.address) && sim_host_at(tcp->host, local.address) != tcp->host) {
        return -EADDRNOTAVAIL;
    }
    if (local.port == 0) {
        local.port = sim_tcp_ephemeral_port(tcp->host);
    }
    if (local.port == 0 || sim_tcp_port_conflicts(tcp, local) ||
        !sim_tcp_count_port(tcp, local.address)) {
        return -EADDRINUSE;
    }
    tcp->local = local;
    list_push_back(bucket_for(tcp->host, local.port), &tcp->port_node);
    return 0;
}
