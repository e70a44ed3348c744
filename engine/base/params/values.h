/* Every parameter's value. */
#ifndef HANGAR_PARAMS_VALUES_H
#define HANGAR_PARAMS_VALUES_H

#include "engine/base/params/coll.h"
#include "engine/base/params/core.h"
#include "engine/base/params/explore.h"
#include "engine/base/params/ofi.h"
#include "engine/base/params/openib.h"
#include "engine/base/params/rcache.h"
#include "engine/base/params/tcp.h"
#include "engine/base/params/vader.h"

struct params {
    char pml[PARAM_TEXT_BYTES], btl[PARAM_TEXT_BYTES];
    int64_t add_procs_cutoff;
    bool async_modex, collect_data, preconnect_all, yield_when_idle;
    int64_t verbosity[VERBOSE_TOPIC_COUNT];
    struct launcher_params launcher;
    struct memory_params memory;
    struct pml_params ob1;
    struct coll_params coll;
    struct explore_params explore;
    struct rcache_params rcache;
    struct openib_params openib;
    struct btl_limits self;
    struct tcp_params tcp;
    struct vader_params vader;
    struct ofi_params ofi;
    bool given[PARAM_MAX_COUNT]; /* By index; see params_given(). */
};

#endif
