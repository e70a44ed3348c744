/* The components that have parameters, and the choice among the transports. */
#include "engine/base/params/group.h"

extern const struct param_group params_core, params_coll, params_rcache, params_tcp;

static const struct param table[] = {
    {"btl", PARAM_COMPONENTS, FIELD(btl), "self,tcp", "Transports to use, or with ^ to leave out",
     .names = "self,tcp"},
};

static const struct param_group selection = {table, ARRAY_LENGTH(table), NULL};

const struct param_group *const param_groups[] = {&selection,     &params_core, &params_coll,
                                                  &params_rcache, &params_tcp,  NULL};
