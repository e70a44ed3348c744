/* Parameters of the registration cache. */
#ifndef HANGAR_PARAMS_RCACHE_H
#define HANGAR_PARAMS_RCACHE_H

#include "engine/base/params/limits.h"

struct rcache_params {
    bool leave_pinned, print_stats;
    int64_t size_limit;
};

#endif
