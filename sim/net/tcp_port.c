/* Which socket is bound to which port. */
#include "sim/net/tcp_internal.h"

#include <errno.h>

#include "sim/core/base.h"

#define BUCKET_COUNT 16384
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORT_COUNT 28232

static struct list buckets[BUCKET_COUNT];
static uint32_t *ephemeral_counts; /* By host. */
static size_t ephemeral_capacity;

static struct list *bucket_for(size_t host, uint16_t port)
{
    struct list *bucket = &buckets[(host * 40503 + port) % BUCKET_COUNT];
    if (bucket->next == NULL) {
        list_init(bucket);
    }
    return bucket;
}

static bool overlaps(const struct sim_tcp *bound, size_t host, struct sim_endpoint local)
{
    return bound->host == host && bound->local.port == local.port &&
           (sim_address_is_any(bound->local.address) || sim_address_is_any(local.address) ||
            IN6_ARE_ADDR_EQUAL(&bound->local.address, &local.address));
}

bool sim_tcp_port_conflicts(const struct sim_tcp *tcp, struct sim_endpoint local)
{
    struct list *bucket = bucket_for(tcp->host, local.port);
    list_for_each (node, bucket) {
        const struct sim_tcp *other = container_of(node, struct sim_tcp, port_node);
        bool may_share = tcp->settings.reuses_address && other->settings.reuses_address &&
                         other->state != SIM_TCP_LISTENING;
        if (other != tcp && overlaps(other, tcp->host, local) && !may_share) {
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
        if (tcp->state == SIM_TCP_LISTENING && overlaps(tcp, host, local)) {
            return tcp;
        }
    }
    return NULL;
}

uint16_t sim_tcp_ephemeral_port(size_t host)
{
    ephemeral_counts = sim_grow(ephemeral_counts, &ephemeral_capacity, host, sizeof(uint32_t));
    const struct sim_tcp newcomer = {.host = host};
    for (int tries = 0; tries < EPHEMERAL_PORT_COUNT; tries++) {
        uint16_t port = FIRST_EPHEMERAL_PORT + ephemeral_counts[host]++ % EPHEMERAL_PORT_COUNT;
        if (!sim_tcp_port_conflicts(&newcomer, (struct sim_endpoint){.port = port})) {
            return port;
        }
    }
    return 0;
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
    if (local.port == 0 || sim_tcp_port_conflicts(tcp, local)) {
        return -EADDRINUSE;
    }
    tcp->local = local;
    list_push_back(bucket_for(tcp->host, local.port), &tcp->port_node);
    return 0;
}
