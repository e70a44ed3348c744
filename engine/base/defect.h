/* Upstream mistakes that --defect puts back, each a few lines at the place where it was. None
 * prints a verdict or calls a detector, and neither diagnosis nor search may read this table. */
#ifndef HANGAR_BASE_DEFECT_H
#define HANGAR_BASE_DEFECT_H

#include "engine/base/world.h"

enum defect {
    DEFECT_RDMA_FRAG_LEAK,
    DEFECT_RDMACM_FINALIZE,
    DEFECT_MR_CACHE_RACE,
    DEFECT_PENDING_RECURSION,
    DEFECT_GPU_BCAST,
    DEFECT_CQ_LOCK_RACE,
    DEFECT_CQ_LOCK_HELD,
    DEFECT_PMIX_FINALIZE,
    DEFECT_SPLIT_WRITE,
    DEFECT_TCP_LOCK,
    DEFECT_STRANDED_ACK,
    DEFECT_FINALIZE_FENCE,
    DEFECT_HALF_BUILT_PEER,
    DEFECT_CROSSED_CONNECT,
    DEFECT_NETWORK_STARVED,
    DEFECT_COUNT
};

struct defect_type {
    const char *name, *meaning;
};

extern const struct defect_type defect_types[DEFECT_COUNT];

static inline bool defect_is_on(const struct world_place *place, enum defect defect)
{
    return (place->board->job.defects >> defect & 1) != 0;
}

#endif
