/* What the device says about itself and its port. */
#include <endian.h>
#include <errno.h>
#include <net/if.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/verbs/address.h"

#define DEFAULT_PKEY 0xffff
#define WIDTH_1X 1
#define SPEED_SDR 1
#define PHYSICAL_LINK_UP 5
#define SYSFS_GID_TYPE_ROCE_V2 1

/* Private to rdma-core, but its tools call it. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type);

const struct ibv_device_attr sim_device_limits = {
    .fw_ver = "0.0.0",
    .max_mr_size = UINT64_MAX,
    .page_size_cap = 0xfffff000,
    .vendor_id = 0xffffff,
    .max_qp = 1048560,
    .max_qp_wr = 1048576,
    .device_cap_flags = IBV_DEVICE_CHANGE_PHY_PORT | IBV_DEVICE_UD_AV_PORT_ENFORCE |
                        IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
                        IBV_DEVICE_SRQ_RESIZE,
    .max_sge = 32,
    .max_sge_rd = 32,
    .max_cq = 1048576,
    .max_cqe = 32767,
    .max_mr = 524287,
    .max_pd = 1048576,
    .max_qp_rd_atom = 128,
    .max_res_rd_atom = 258048,
    .max_qp_init_rd_atom = 128,
    .atomic_cap = IBV_ATOMIC_HCA,
    .max_ah = 32767,
    .max_srq = 917503,
    .max_srq_wr = 1048576,
    .max_srq_sge = 27,
    .max_pkeys = 64,
    .local_ca_ack_delay = 15,
    .phys_port_cnt = 1,
};

static size_t host_of(const struct ibv_context *context)
{
    return sim_device_of(context)->adapter->host;
}

SIM_EXPORT const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

SIM_EXPORT __be64 ibv_get_device_guid(struct ibv_device *device)
{
    (void)device;
    return sim_host_guid(sim_self->process->host);
}

SIM_EXPORT int ibv_get_device_index(struct ibv_device *device)
{
    (void)device;
    return 0;
}

SIM_EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attributes)
{
    *attributes = sim_device_limits;
    attributes->node_guid = attributes->sys_image_guid = sim_host_guid(host_of(context));
    return 0;
}

/* The caller's structure may be the older one, which ends before `flags`. */
SIM_EXPORT int(ibv_query_port)(struct ibv_context *context, uint8_t port,
                               struct _compat_ibv_port_attr *attributes)
{
    (void)context;
    static const struct ibv_port_attr the_port = {
        .state = IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = SIM_ACTIVE_MTU,
        .gid_tbl_len = SIM_GID_TABLE_LENGTH,
        .port_cap_flags = IBV_PORT_CM_SUP,
        .max_msg_sz = SIM_MAX_MESSAGE_BYTES,
        .pkey_tbl_len = 1,
        .max_vl_num = 1,
        .active_width = WIDTH_1X,
        .active_speed = SPEED_SDR,
        .phys_state = PHYSICAL_LINK_UP,
        .link_layer = IBV_LINK_LAYER_ETHERNET,
    };
    if (port != SIM_PORT) {
        return sim_verbs_result(EINVAL);
    }
    memcpy(attributes, &the_port, offsetof(struct ibv_port_attr, flags));
    return 0;
}

static int check_gid_index(uint32_t port, uint32_t index)
{
    if (port != SIM_PORT || index >= SIM_GID_TABLE_LENGTH) {
        return EINVAL;
    }
    return index < SIM_GID_COUNT ? 0 : ENODATA;
}

SIM_EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index,
                             union ibv_gid *gid)
{
    int error = check_gid_index(port, (uint32_t)index);
    if (error == EINVAL) {
        return (int)sim_result(-error);
    }
    *gid = error == 0 ? sim_host_gid(host_of(context), index) : (union ibv_gid){0};
    return 0;
}

SIM_EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index,
                                  int *type)
{
    (void)context;
    int error = check_gid_index(port, index);
    *type = error == 0 ? SYSFS_GID_TYPE_ROCE_V2 : 0;
    return error == EINVAL ? (int)sim_result(-error) : 0;
}

SIM_EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
                                 struct ibv_gid_entry *entry, uint32_t flags, size_t entry_bytes)
{
    int error = flags != 0 || entry_bytes < sizeof *entry ? EINVAL : check_gid_index(port, index);
    if (error == 0) {
        *entry = (struct ibv_gid_entry){.gid = sim_host_gid(host_of(context), (int)index),
                                        .gid_index = index,
                                        .port_num = port,
                                        .gid_type = IBV_GID_TYPE_ROCE_V2,
                                        .ndev_ifindex = if_nametoindex("eth0")};
    }
    return sim_verbs_result(error);
}

SIM_EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                                        size_t capacity, uint32_t flags, size_t entry_bytes)
{
    int error = capacity < SIM_GID_COUNT ? EINVAL : 0;
    for (uint32_t i = 0; error == 0 && i < SIM_GID_COUNT; i++) {
        void *entry = (char *)entries + i * entry_bytes;
        error = _ibv_query_gid_ex(context, SIM_PORT, i, entry, flags, entry_bytes);
    }
    return error != 0 ? -error : SIM_GID_COUNT;
}

SIM_EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
    (void)context;
    if (port != SIM_PORT || index != 0) {
        return (int)sim_result(-ENOENT);
    }
    *pkey = htobe16(DEFAULT_PKEY);
    return 0;
}

SIM_EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
    (void)context;
    return port == SIM_PORT && pkey == htobe16(DEFAULT_PKEY) ? 0 : (int)sim_result(-ENOENT);
}

/* The real machine's devices are not the simulated host's. */
int ibv_read_sysfs_file(const char *folder, const char *file, char *text, size_t capacity);
SIM_EXPORT int ibv_read_sysfs_file(const char *folder, const char *file, char *text,
                                   size_t capacity)
{
    (void)folder, (void)file, (void)text, (void)capacity;
    return (int)sim_result(-ENOENT);
}

/* Nothing is pinned, so there is nothing to protect from a fork. */
SIM_EXPORT int ibv_fork_init(void)
{
    return 0;
}

SIM_EXPORT enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}
