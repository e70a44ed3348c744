/* Parameters of the vader BTL. */
#ifndef HANGAR_PARAMS_VADER_H
#define HANGAR_PARAMS_VADER_H

#include "engine/base/params/limits.h"

/* Open MPI's numbers. The first three all mean cross-memory attach here, and the rest none. */
enum vader_mechanism {
    VADER_XPMEM,
    VADER_CMA,
    VADER_KNEM,
    VADER_NO_SINGLE_COPY,
    VADER_EMULATED
};

struct vader_params {
    struct btl_limits limits;
    int64_t fifo_size, segment_size;
    int64_t mechanism; /* enum vader_mechanism */
};

#endif
