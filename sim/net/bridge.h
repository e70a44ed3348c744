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
    size_t link_count;
};

enum sim_topology {
    SIM_STAR,
    SIM_FAT_TREE,
    SIM_DRAGONFLY,
    SIM_TORUS
};

#define SIM_MAX_DIMENSIONS 6

/* The shape of a network. Every link has the same rate, each way. */
struct sim_fabric {
    enum sim_topology topology;
    double bytes_per_ns;
    uint32_t hosts_per_switch, switches;               /* Of a fat tree's leaves, or a dragonfly. */
    uint32_t uplinks;                                  /* From each leaf of a fat tree. */
    uint32_t groups, switches_per_group, global_links; /* Of a dragonfly. */
    uint32_t dimensions[SIM_MAX_DIMENSIONS];           /* Of a torus. */
    size_t dimension_count;
};

struct sim_route_link {
    size_t hop, count; /* Its place, and the length of the route. */
    const char *name;  /* Keeps its address. */
    double bytes_per_ns;
    bool is_shared; /* Or else each flow has the whole rate. */
};

typedef void sim_link_visitor(void *argument, const struct sim_route_link *link);

/* A terminal is one host on one network. They are numbered as they are added or chosen. */
struct sim_bridge {
    void (*start)(void);
    /* Why a function returned false, or what SimGrid said before it aborted. */
    const char *(*last_error)(void);

    /* Builds a network with no latency, and adds a terminal at each of these positions in it. */
    void (*add_network)(const char *name, const struct sim_fabric *fabric, const size_t *positions,
                        size_t count);
    void (*seal_networks)(void);

    /* In place of those two: SimGrid's XML, and terminals at its hosts. */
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

    /* Visits each link of a route that find_route() has found. */
    void (*list_links)(size_t from, size_t to, sim_link_visitor *visit, void *argument);
};

#endif
