/* Addresses: binding, listening, and resolving an address and a route. The device has only the
 * host's main IPv4 address, and its ports are apart from TCP's. */
#include <errno.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/random.h"
#include "sim/net/host.h"
#include "sim/rdmacm/id.h"
#include "sim/verbs/address.h"

#define BUCKET_COUNT 16384
#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORT_COUNT 28232
#define MAX_BACKLOG 1024
#define RESOLUTION_NS (5 * SIM_US)
#define ARP_PATIENCE_NS (3 * SIM_SECOND)
#define PACKET_LIFETIME 18
#define HOP_LIMIT 64

static struct list buckets[BUCKET_COUNT];

static struct list *bucket_for(size_t host, in_port_t port)
{
    struct list *bucket = &buckets[(host * 40503 + port) % BUCKET_COUNT];
    if (bucket->next == NULL) {
        list_init(bucket);
    }
    return bucket;
}

static struct in6_addr address_in(const struct sockaddr_in *name)
{
    return sim_address_from_ipv4(name->sin_family == AF_INET ? ntohl(name->sin_addr.s_addr)
                                                             : INADDR_ANY);
}

/* Linux ties neither of these to a device. */
static bool is_wildcard(const struct sockaddr_in *name)
{
    return sim_address_is_any(address_in(name)) || sim_address_is_loopback(address_in(name));
}

static struct in_addr main_address(size_t host)
{
    return (struct in_addr){sim_host_address(host).s6_addr32[3]};
}

static struct sockaddr_in *source_of(struct sim_cm_id *id)
{
    return &id->user.route.addr.src_sin;
}

static int check_port(const struct sim_cm_id *id, const struct sockaddr_in *name, bool may_share)
{
    list_for_each (node, bucket_for(id->host, name->sin_port)) {
        struct sim_cm_id *other = container_of(node, struct sim_cm_id, port_node);
        if (other != id && other->host == id->host &&
            source_of(other)->sin_port == name->sin_port && !(may_share && other->reuses_address)) {
            return is_wildcard(name) || is_wildcard(source_of(other)) ? EADDRNOTAVAIL : EADDRINUSE;
        }
    }
    return 0;
}

struct sim_cm_id *sim_cm_find_listener(size_t host, const struct sockaddr_in *address)
{
    list_for_each (node, bucket_for(host, address->sin_port)) {
        struct sim_cm_id *id = container_of(node, struct sim_cm_id, port_node);
        const struct sockaddr_in *own = source_of(id);
        bool takes_address = own->sin_family == AF_INET
                                 ? own->sin_addr.s_addr == htonl(INADDR_ANY) ||
                                       own->sin_addr.s_addr == address->sin_addr.s_addr
                                 : !id->is_ipv6_only;
        if (id->state == SIM_CM_LISTENING && id->host == host &&
            own->sin_port == address->sin_port && takes_address) {
            return id;
        }
    }
    return NULL;
}

static int choose_port(const struct sim_cm_id *id, struct sockaddr_in *name)
{
    uint64_t start = sim_random_below(EPHEMERAL_PORT_COUNT);
    for (uint64_t i = 0; i < EPHEMERAL_PORT_COUNT; i++) {
        name->sin_port = htons(FIRST_EPHEMERAL_PORT + (start + i) % EPHEMERAL_PORT_COUNT);
        if (check_port(id, name, false) == 0) {
            return 0;
        }
    }
    return EADDRNOTAVAIL;
}

static int check_source(size_t host, const struct sockaddr *name)
{
    if (name->sa_family == AF_INET6) {
        return IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)name)->sin6_addr) ? 0
                                                                                        : ENODEV;
    }
    if (name->sa_family != AF_INET) {
        return EINVAL;
    }
    const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)name;
    if (is_wildcard(ipv4) || ipv4->sin_addr.s_addr == main_address(host).s_addr) {
        return 0;
    }
    return sim_host_at(host, address_in(ipv4)) == host ? ENODEV : EADDRNOTAVAIL;
}

static int bind_to(struct sim_cm_id *id, const struct sockaddr *wanted)
{
    int error =
        id->state != SIM_CM_IDLE || wanted == NULL ? EINVAL : check_source(id->host, wanted);
    if (error != 0) {
        return error;
    }
    struct sockaddr_in name = *(const struct sockaddr_in *)wanted;
    error = name.sin_port == 0 ? choose_port(id, &name) : check_port(id, &name, id->reuses_address);
    if (error != 0) {
        return error;
    }
    *source_of(id) = name;
    id->state = SIM_CM_BOUND;
    list_push_back(bucket_for(id->host, name.sin_port), &id->port_node);
    if (!is_wildcard(&name)) {
        id->user.route.addr.addr.ibaddr.sgid = sim_host_gid(id->host, SIM_GID_IPV4);
        sim_cm_id_attach_device(id);
    }
    return 0;
}

static int bind_if_idle(struct sim_cm_id *id, const struct sockaddr *wanted)
{
    static const struct sockaddr_in any = {.sin_family = AF_INET};
    bool is_given = wanted != NULL && wanted->sa_family != AF_UNSPEC;
    return id->state == SIM_CM_IDLE ? bind_to(id, is_given ? wanted : (const struct sockaddr *)&any)
                                    : 0;
}

SIM_EXPORT int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
    sim_call_begin();
    return sim_cm_result(bind_to(sim_cm_id_of(id), address));
}

SIM_EXPORT int rdma_listen(struct rdma_cm_id *user, int backlog)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    int error = bind_if_idle(id, NULL);
    if (error == 0) {
        error = id->state == SIM_CM_BOUND ? check_port(id, source_of(id), false) : EINVAL;
    }
    if (error == 0) {
        id->state = SIM_CM_LISTENING;
        id->reuses_address = false;
        id->backlog = backlog > 0 && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
    }
    return sim_cm_result(error);
}

SIM_EXPORT __be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return id->route.addr.src_sin.sin_port;
}

SIM_EXPORT __be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
    return id->route.addr.dst_sin.sin_port;
}

static void set_gids(struct sim_cm_id *id)
{
    id->user.route.addr.addr.ibaddr =
        (struct rdma_ib_addr){sim_host_gid(id->host, SIM_GID_IPV4),
                              sim_host_gid(id->peer_host, SIM_GID_IPV4), UINT16_MAX};
}

void sim_cm_set_route(struct sim_cm_id *id)
{
    set_gids(id);
    const struct rdma_ib_addr *gids = &id->user.route.addr.addr.ibaddr;
    id->path = (struct ibv_sa_path_rec){.dgid = gids->dgid,
                                        .sgid = gids->sgid,
                                        .hop_limit = HOP_LIMIT,
                                        .traffic_class = id->path.traffic_class,
                                        .reversible = 1,
                                        .numb_path = 1,
                                        .pkey = gids->pkey,
                                        .mtu = SIM_ACTIVE_MTU,
                                        .packet_life_time = PACKET_LIFETIME};
    id->user.route.path_rec = &id->path;
    id->user.route.num_paths = 1;
}

static void on_resolved(struct sim_timer *timer)
{
    struct sim_cm_id *id = container_of(timer, struct sim_cm_id, timer);
    struct rdma_cm_event event = {.id = &id->user};
    if (id->state == SIM_CM_RESOLVING_ROUTE) {
        id->state = SIM_CM_ROUTE_RESOLVED;
        event.event = RDMA_CM_EVENT_ROUTE_RESOLVED;
        sim_cm_set_route(id);
    } else if (id->peer_host != SIM_NO_HOST) {
        id->state = SIM_CM_ADDRESS_RESOLVED;
        event.event = RDMA_CM_EVENT_ADDR_RESOLVED;
        *source_of(id) =
            (struct sockaddr_in){AF_INET, source_of(id)->sin_port, main_address(id->host), {0}};
        set_gids(id);
    } else {
        id->state = SIM_CM_BOUND;
        event.event = RDMA_CM_EVENT_ADDR_ERROR;
        event.status = -ETIMEDOUT;
    }
    sim_cm_post(event);
}

static int resolve(struct sim_cm_id *id, enum sim_cm_state state, uint64_t delay_ns,
                   const char *call)
{
    id->state = state;
    id->timer.fire = on_resolved;
    sim_timer_set(&id->timer, sim_after_ns(delay_ns + sim_random_below(RESOLUTION_NS)));
    return sim_cm_finish(id, call);
}

static size_t host_with_device_at(size_t from, const struct sockaddr_in *name)
{
    if (is_wildcard(name)) {
        return from;
    }
    size_t host = sim_host_at(from, address_in(name));
    return host != SIM_NO_HOST && main_address(host).s_addr == name->sin_addr.s_addr ? host
                                                                                     : SIM_NO_HOST;
}

SIM_EXPORT int rdma_resolve_addr(struct rdma_cm_id *user, struct sockaddr *source,
                                 struct sockaddr *destination, int timeout_ms)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    if (destination == NULL || destination->sa_family != AF_INET) {
        bool is_ipv6 = destination != NULL && destination->sa_family == AF_INET6;
        return sim_cm_result(is_ipv6 ? EOPNOTSUPP : EINVAL);
    }
    int error = bind_if_idle(id, source);
    if (error != 0 || id->state != SIM_CM_BOUND) {
        return sim_cm_result(error != 0 ? error : EINVAL);
    }
    user->route.addr.dst_sin = *(struct sockaddr_in *)destination;
    id->peer_host = host_with_device_at(id->host, &user->route.addr.dst_sin);
    uint64_t patience_ns = sim_min((unsigned)timeout_ms * SIM_MS, ARP_PATIENCE_NS);
    return resolve(id, SIM_CM_RESOLVING_ADDRESS,
                   id->peer_host == SIM_NO_HOST ? patience_ns : RESOLUTION_NS, "rdma_resolve_addr");
}

SIM_EXPORT int rdma_resolve_route(struct rdma_cm_id *user, int timeout_ms)
{
    sim_call_begin();
    struct sim_cm_id *id = sim_cm_id_of(user);
    return id->state != SIM_CM_ADDRESS_RESOLVED || timeout_ms == 0
               ? sim_cm_result(EINVAL)
               : resolve(id, SIM_CM_RESOLVING_ROUTE, RESOLUTION_NS, "rdma_resolve_route");
}
