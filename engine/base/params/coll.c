#include "engine/base/params/coll.h"

#include "engine/base/params/group.h"

static const struct param table[] = {
    BOOLEAN("coll_tuned_use_dynamic_rules", coll.use_dynamic_rules, false,
            "Obey the coll_tuned_*_algorithm parameters"),
};

const struct param_group params_coll = {table, ARRAY_LENGTH(table), NULL};
