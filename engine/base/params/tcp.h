/* Parameters of the tcp BTL. */
#ifndef HANGAR_PARAMS_TCP_H
#define HANGAR_PARAMS_TCP_H

#include "engine/base/params/limits.h"

struct tcp_params {
    struct btl_limits limits;
    char if_include[PARAM_TEXT_BYTES], if_exclude[PARAM_TEXT_BYTES];
    int64_t sndbuf, rcvbuf, endpoint_cache, port_min_v4, port_range_v4;
    bool use_nagle;
};

#endif
