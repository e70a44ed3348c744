/* Parameters of the MPI layer, the launcher, the runtime and ob1. */
#ifndef HANGAR_PARAMS_CORE_H
#define HANGAR_PARAMS_CORE_H

#include "engine/base/params/limits.h"

struct pml_params {
    struct pool_limits free_list;
    int64_t send_pipeline_depth, recv_pipeline_depth, unexpected_limit;
};

struct memory_params {
    bool accounting;
    int64_t hostname_cutoff;
};

struct launcher_params {
    char param_files[PARAM_TEXT_BYTES], show_mca_params[PARAM_TEXT_BYTES];
};

enum verbose_topic {
    VERBOSE_BTL,
    VERBOSE_BML,
    VERBOSE_PML,
    VERBOSE_COLL,
    VERBOSE_RUNTIME,
    VERBOSE_TOPIC_COUNT
};

#endif
