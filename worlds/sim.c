/* The simulated world. */
#include "engine/base/world.h"

#include "sim/net/traffic.h"
#include "sim/sim.h"

bool world_attach(struct world_place *place)
{
    const struct world_place *context = sim_context();
    if (context != NULL) {
        *place = *context;
    }
    return context != NULL;
}

void world_on_inspect(const struct world_place *place, void (*inspect)(const char *system_wait))
{
    board_rank(place->board, place->rank)->inspect = inspect;
}

/* The simulator has one for all its threads. */
void *world_add_signal_stack(void)
{
    return NULL;
}

int64_t world_compute_clock_ns(void)
{
    return (int64_t)sim_now_ns();
}

void world_spend_ns(uint64_t ns)
{
    sim_spend_ns(ns);
}

int64_t world_processor_ns(void)
{
    return sim_real_processor_ns();
}

void world_watch_traffic(const struct world_traffic_watcher *watcher)
{
    sim_traffic_watch(watcher);
}

uint64_t world_spin_ns(const struct job *job)
{
    (void)job;
    return 0;
}

const char *world_default_interface(void)
{
    return "eth0";
}

void world_switch_point(void)
{
    sim_switch_point();
}

void world_pause_real_ns(uint64_t ns)
{
    sim_pause_real_ns(ns);
}
