/* Parameters of the collectives. */
#ifndef HANGAR_PARAMS_COLL_H
#define HANGAR_PARAMS_COLL_H

#include "engine/base/params/limits.h"

struct coll_params {
    bool use_dynamic_rules;
};

#endif
