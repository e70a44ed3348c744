/* The components that have parameters, and the choice among the transports. */
#include "engine/base/params/group.h"

extern const struct param_group params_core, params_coll, params_explore, params_rcache,
    params_openib, params_tcp, params_vader, params_ofi;

/* The other transports need a device or a costly library. The launcher spells out a list with ^,
 * since what steps in depends on the world. */
static const struct param table[] = {
    {"btl", PARAM_COMPONENTS, FIELD(btl), "self,vader,tcp",
     "Transports to use, or with ^ those to leave out of the default; tcp and openib then stand "
     "in for each other",
     .names = "self,vader,tcp,openib,ofi"},
};

static const struct param_group selection = {table, ARRAY_LENGTH(table), NULL};

const struct param_group *const param_groups[] = {
    &selection,     &params_core, &params_coll,  &params_explore, &params_rcache,
    &params_openib, &params_tcp,  &params_vader, &params_ofi,     NULL,
};
