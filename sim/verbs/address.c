#include "sim/verbs/address.h"

#include <endian.h>
#include <errno.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/net/host.h"
#include "sim/verbs/memory.h"

#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)
/* The EUI-64 of a MAC address whose last three bytes count the hosts from 1. */
#define GUID_BASE UINT64_C(0x000000fffe000001)
#define MAX_HOSTS 0xffffff
/* UDP, the base and datagram transport headers, and the ICRC. */
#define DATAGRAM_OVERHEAD_BYTES (8 + 12 + 8 + 4)
#define DEFAULT_HOP_LIMIT 0xff

/* Over IPv4, the header fills the second half of the space for a GRH. */
union network_header {
    struct ibv_grh grh;
    struct {
        char unused[sizeof(struct ibv_grh) - sizeof(struct iphdr)];
        struct iphdr ipv4;
    };
};

__be64 sim_host_guid(size_t host)
{
    return htobe64(GUID_BASE + host);
}

static union ibv_gid gid_of(struct in6_addr address)
{
    union ibv_gid gid;
    memcpy(&gid, &address, sizeof gid);
    return gid;
}

static struct in6_addr address_of(const union ibv_gid *gid)
{
    struct in6_addr address;
    memcpy(&address, gid, sizeof address);
    return address;
}

union ibv_gid sim_host_gid(size_t host, int index)
{
    if (index == SIM_GID_IPV4) {
        return gid_of(sim_host_address(host));
    }
    return (union ibv_gid){.global = {htobe64(LINK_LOCAL_PREFIX), sim_host_guid(host)}};
}

static size_t host_with_gid(size_t from, const union ibv_gid *gid)
{
    struct in6_addr address = address_of(gid);
    if (IN6_IS_ADDR_V4MAPPED(&address)) {
        return sim_host_at(from, address);
    }
    uint64_t host = be64toh(gid->global.interface_id) - GUID_BASE;
    bool is_ours = gid->global.subnet_prefix == htobe64(LINK_LOCAL_PREFIX) && host < MAX_HOSTS;
    return is_ours && sim_adapter_of(host) != NULL ? host : SIM_NO_HOST;
}

int sim_address_resolve(size_t from, const struct ibv_ah_attr *vector, size_t *host)
{
    if (vector->port_num != SIM_PORT || !vector->is_global) {
        return EINVAL;
    }
    if (vector->grh.sgid_index >= SIM_GID_COUNT) {
        return ENODATA;
    }
    struct in6_addr address = address_of(&vector->grh.dgid);
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    if (IN6_IS_ADDR_UNSPECIFIED(&address) || is_ipv4 != (vector->grh.sgid_index == SIM_GID_IPV4)) {
        return EINVAL;
    }
    *host = host_with_gid(from, &vector->grh.dgid);
    return *host == SIM_NO_HOST ? ETIMEDOUT : 0;
}

static void destroy_ah(struct sim_object *object)
{
    struct sim_ah *ah = container_of(object, struct sim_ah, object);
    sim_pd_of(ah->verbs.pd)->object.users--;
    sim_lane_release(ah->lane);
    free(ah);
}

SIM_EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *vector)
{
    sim_call_begin();
    size_t host = SIM_NO_HOST;
    int error = sim_address_resolve(sim_device_of(pd->context)->adapter->host, vector, &host);
    if (error != 0 || !sim_device_has_room(pd->context, SIM_OBJECT_AH)) {
        return sim_verbs_fail(error != 0 ? error : EINVAL);
    }
    struct sim_ah *ah = sim_alloc(sizeof *ah);
    *ah = (struct sim_ah){
        .verbs = {.context = pd->context, .pd = pd}, .route = vector->grh, .host = host};
    sim_object_add(&ah->object, pd->context, SIM_OBJECT_AH, destroy_ah);
    sim_pd_of(pd)->object.users++;
    return &ah->verbs;
}

SIM_EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
    sim_call_begin();
    return sim_object_destroy(&container_of(ah, struct sim_ah, verbs)->object, "ibv_destroy_ah");
}

struct sim_lane *sim_ah_lane(struct sim_ah *ah)
{
    if (ah->lane == NULL) {
        ah->lane = sim_lane_open(ah->object.device->adapter->host, ah->host);
    }
    return ah->lane;
}

static uint16_t checksum_of(const struct iphdr *header)
{
    uint16_t words[sizeof *header / sizeof(uint16_t)];
    memcpy(words, header, sizeof words);
    uint32_t sum = 0;
    for (size_t i = 0; i < SIM_COUNT(words); i++) {
        sum += words[i];
        sum = (sum & UINT16_MAX) + (sum >> 16);
    }
    return (uint16_t)~sum;
}

struct ibv_grh sim_address_header(size_t from, const struct ibv_global_route *route,
                                  uint32_t payload_bytes)
{
    uint32_t bytes = sim_round_up(payload_bytes, sizeof(uint32_t)) + DATAGRAM_OVERHEAD_BYTES;
    if (route->sgid_index != SIM_GID_IPV4) {
        return (struct ibv_grh){htobe32(6U << 28 | route->traffic_class << 20 | route->flow_label),
                                htobe16(bytes),
                                IPPROTO_UDP,
                                route->hop_limit,
                                sim_host_gid(from, SIM_GID_LINK_LOCAL),
                                route->dgid};
    }
    union network_header header = {.ipv4 = {.version = IPVERSION,
                                            .ihl = sizeof(struct iphdr) / sizeof(uint32_t),
                                            .tos = route->traffic_class,
                                            .tot_len = htobe16(sizeof(struct iphdr) + bytes),
                                            .frag_off = htobe16(IP_DF),
                                            .ttl = route->hop_limit,
                                            .protocol = IPPROTO_UDP,
                                            .saddr = sim_host_address(from).s6_addr32[3],
                                            .daddr = address_of(&route->dgid).s6_addr32[3]}};
    header.ipv4.check = checksum_of(&header.ipv4);
    return header.grh;
}

SIM_EXPORT int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
                                   struct ibv_grh *grh, struct ibv_ah_attr *vector)
{
    (void)context;
    *vector = (struct ibv_ah_attr){.port_num = port};
    if ((wc->wc_flags & IBV_WC_GRH) == 0) {
        return 0;
    }
    union network_header header;
    memcpy(&header, grh, sizeof header);
    vector->is_global = 1;
    if (be32toh(header.grh.version_tclass_flow) >> 28 == 6) {
        vector->grh =
            (struct ibv_global_route){.dgid = header.grh.sgid, .hop_limit = DEFAULT_HOP_LIMIT};
        return 0;
    }
    vector->grh =
        (struct ibv_global_route){.dgid = gid_of(sim_address_from_ipv4(be32toh(header.ipv4.saddr))),
                                  .sgid_index = SIM_GID_IPV4,
                                  .hop_limit = header.ipv4.ttl,
                                  .traffic_class = header.ipv4.tos};
    return header.ipv4.version == IPVERSION ? 0 : (int)sim_result(-EPROTONOSUPPORT);
}

SIM_EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc,
                                                struct ibv_grh *grh, uint8_t port)
{
    struct ibv_ah_attr vector;
    bool is_known = ibv_init_ah_from_wc(pd->context, port, wc, grh, &vector) == 0;
    return is_known ? ibv_create_ah(pd, &vector) : NULL;
}
