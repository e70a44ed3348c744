/* Parameters of the MPI layer, the runtime and ob1. */
#ifndef HANGAR_PARAMS_CORE_H
#define HANGAR_PARAMS_CORE_H

#include "engine/base/params/limits.h"

struct pml_params {
    struct pool_limits free_list;
    int64_t send_pipeline_depth, recv_pipeline_depth, unexpected_limit;
};

#endif
