/* The C face of SimGrid. The bridge is loaded into a linker namespace of its own, so that a
 * program's operator new and MPI names never meet SimGrid's. Call it only outside the simulation.
 */
#ifndef HANGAR_SIM_NET_BRIDGE_H
#define HANGAR_SIM_NET_BRIDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_BRIDGE_SYMBOL "hangar_simgrid_bridge"

struct sim_route {
    uint64_t latency_ns;
    double bytes_per_ns; /* Of the narrowest link. */
};

/* Hosts are numbered in the order in which they are added or chosen. */
struct sim_bridge {
    void (*start)(void);
    /* Why a function returned false, or what SimGrid said before it aborted. */
    const char *(*last_error)(void);

    void (*build_star)(const char *const *hosts, size_t count, struct sim_route host_to_host);
    bool (*load_platform)(const char *path);
    bool (*choose_host)(const char *name);
    bool (*find_route)(size_t from, size_t to, struct sim_route *route);

    /* A flow takes the time to push its bytes through its share of the route, without latency. */
    void (*start_flow)(size_t from, size_t to, uint64_t bytes, void *token);
    /* Moves SimGrid's clock up to `now_ns`. */
    void (*advance)(uint64_t now_ns);
    /* The token of a flow that has finished, or NULL. */
    void *(*take_finished)(void);
    /* How long until the next flow finishes, if no other starts; UINT64_MAX if none will. */
    uint64_t (*next_finish_ns)(void);
};

#endif
