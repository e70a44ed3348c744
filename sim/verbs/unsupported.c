/* Calls that are not simulated. The real libraries must never see a simulated object, so each
 * fails here, in the manner of its kind. No header declares them, so that one shape serves. */
#include <errno.h>

#include "sim/core/base.h"

#define FAILS(name, result) \
    SIM_EXPORT long sim_unsupported_##name(void) __asm__(#name); \
    long sim_unsupported_##name(void) \
    { \
        errno = EOPNOTSUPP; \
        return result; \
    }

#define NO_OBJECT 0

FAILS(ibv_attach_mcast, EOPNOTSUPP)
FAILS(ibv_detach_mcast, EOPNOTSUPP)
FAILS(ibv_query_ece, EOPNOTSUPP)
FAILS(ibv_set_ece, EOPNOTSUPP)
FAILS(ibv_resolve_eth_l2_from_gid, -EOPNOTSUPP)
FAILS(ibv_rereg_mr, -1)
FAILS(ibv_reg_dmabuf_mr, NO_OBJECT)
FAILS(ibv_import_device, NO_OBJECT)
FAILS(ibv_import_dm, NO_OBJECT)
FAILS(ibv_import_mr, NO_OBJECT)
FAILS(ibv_import_pd, NO_OBJECT)
FAILS(ibv_qp_to_qp_ex, NO_OBJECT)
FAILS(ibv_query_qp_data_in_order, 0)

FAILS(rdma_join_multicast, -1)
FAILS(rdma_join_multicast_ex, -1)
FAILS(rdma_leave_multicast, -1)
FAILS(rdma_get_remote_ece, -1)
FAILS(rdma_set_local_ece, -1)
FAILS(rdma_reject_ece, -1)
FAILS(rdma_create_srq_ex, -1)
FAILS(rsocket, -1)
