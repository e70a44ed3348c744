/* Parameters that push a run towards what MPI allows and seldom does. `hangar explore` draws them.
 */
#ifndef HANGAR_PARAMS_EXPLORE_H
#define HANGAR_PARAMS_EXPLORE_H

#include "engine/base/params/limits.h"

enum thread_order {
    THREAD_ORDER_RANDOM,
    THREAD_ORDER_PRIORITY
};

struct explore_params {
    bool synchronous_sends, synchronous_collectives;
    bool free_wildcards;
    int64_t thread_order; /* enum thread_order */
    int64_t priority_changes, priority_steps;
    int64_t pause_period, pause_max_us;
};

#endif
