/* A simulated node. */
#include "engine/base/node.h"

#include "sim/ipc/ipc.h"

bool world_doorbell_open(struct doorbell *own)
{
    own->fd = sim_doorbell_open(&own->name);
    return own->fd >= 0;
}

bool world_doorbell_ring(struct doorbell *other)
{
    sim_doorbell_ring(other->name);
    return true;
}

void world_charge_copy(size_t bytes)
{
    sim_spend_on_copy(bytes);
}

void *world_load_library(const char *name, const char **error)
{
    return sim_load_common_library(name, error);
}
