#include "sim/net/traffic.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/map.h"
#include "sim/core/base.h"
#include "sim/core/thread.h"
#include "sim/net/host.h"
#include "sim/net/platform.h"

struct path {
    size_t network, from, to;
    size_t link_count;
    uint32_t *links;
};

static struct world_traffic_watcher watcher;
static struct map paths;   /* By network and hosts. */
static struct map numbers; /* From the bridge's name for a link to its number, plus one. */

SIM_EXPORT void sim_traffic_watch(const struct world_traffic_watcher *given)
{
    watcher = *given;
}

/* SimGrid calls it NAME_link_from_A_to_B_UP, and the way back _DOWN. */
static bool find_torus_ends(const char *own_name, size_t ends[2])
{
    const char *from = strstr(own_name, "_link_from_");
    const char *to = from != NULL ? strstr(from, "_to_") : NULL;
    if (to == NULL) {
        return false;
    }
    bool back = strstr(to, "_DOWN") != NULL;
    ends[back] = strtoul(from + strlen("_link_from_"), NULL, 10);
    ends[!back] = strtoul(to + strlen("_to_"), NULL, 10);
    return true;
}

/* The nth switch of each group leads to the nth group. */
static bool find_dragonfly_ends(const struct path *path, size_t hop, size_t ends[2])
{
    struct sim_fabric fabric = sim_platform_fabric(path->network);
    size_t width = fabric.switches_per_group;
    size_t first = sim_host_position(path->from) / fabric.hosts_per_switch;
    size_t last = sim_host_position(path->to) / fabric.hosts_per_switch;
    size_t route[4] = {first};
    size_t count = 1;
    size_t stops[] = {first / width * width + last / width, last / width * width + first / width,
                      last};
    for (size_t i = first / width == last / width ? 2 : 0; i < 3; i++) {
        if (stops[i] != route[count - 1]) {
            route[count++] = stops[i];
        }
    }
    if (count + 1 != path->link_count) {
        return false;
    }
    memcpy(ends, &route[hop - 1], 2 * sizeof(*ends));
    return true;
}

/* SimGrid's names for the links that we make would mean nothing to a user. */
static void name_link(const struct path *path, size_t hop, const char *own_name, char *name,
                      size_t capacity)
{
    const struct spec *spec = sim_platform_spec();
    const struct spec_network *network = &spec->networks[path->network];
    const struct sim_fabric *fabric = &network->fabric;
    const char *prefix = path->network > 0 ? network->name : "";
    const char *colon = path->network > 0 ? ": " : "";
    bool rising = hop < path->link_count / 2;
    size_t host = rising ? path->from : path->to;
    bool at_host = hop == 0 || hop == path->link_count - 1;
    if (spec->is_xml || fabric->topology == SIM_TORUS ||
        (fabric->topology == SIM_DRAGONFLY && !at_host)) {
        size_t ends[2];
        if (!spec->is_xml &&
            (fabric->topology == SIM_TORUS ? find_torus_ends(own_name, ends)
                                           : find_dragonfly_ends(path, hop, ends))) {
            snprintf(name, capacity, "%s%sswitch%zu to switch%zu", prefix, colon, ends[0], ends[1]);
        } else {
            snprintf(name, capacity, "%s", own_name);
        }
    } else if (at_host) {
        snprintf(name, capacity, "%s%s%s %s", prefix, colon, sim_host_name(host),
                 rising ? "up" : "down");
    } else {
        snprintf(name, capacity, "%s%sleaf%zu %s spine%zu", prefix, colon,
                 sim_host_position(host) / fabric->hosts_per_switch, rising ? "up to" : "down from",
                 sim_host_position(path->to) % fabric->uplinks);
    }
}

static void add_link(void *argument, const struct sim_route_link *link)
{
    struct path *path = argument;
    if (link->hop == 0) {
        path->link_count = link->count;
        path->links = sim_alloc(link->count * sizeof(*path->links));
    }
    uintptr_t number = (uintptr_t)map_get(&numbers, (uintptr_t)link->name);
    if (number == 0) {
        char name[256];
        number = numbers.count + 1;
        map_put(&numbers, (uintptr_t)link->name, (void *)number);
        name_link(path, link->hop, link->name, name, sizeof(name));
        watcher.on_link(watcher.context, name, link->bytes_per_ns);
    }
    path->links[link->hop] = (uint32_t)number - 1;
}

static void find_links(void *argument)
{
    struct path *path = argument;
    sim_platform_bridge()->list_links(sim_platform_terminal(path->network, path->from),
                                      sim_platform_terminal(path->network, path->to), add_link,
                                      path);
}

static const struct path *path_between(size_t network, size_t from, size_t to)
{
    uint64_t key = ((uint64_t)network * SPEC_MAX_HOSTS + from) * SPEC_MAX_HOSTS + to;
    struct path *path = map_get(&paths, key);
    if (path == NULL) {
        path = sim_alloc(sizeof(*path));
        *path = (struct path){.network = network, .from = from, .to = to};
        sim_call_outside(find_links, path);
        map_put(&paths, key, path);
    }
    return path;
}

void sim_traffic_note(size_t network, size_t from, size_t to, uint64_t bytes, uint64_t began_ns,
                      uint64_t left_ns)
{
    if (watcher.on_traffic == NULL || from == to) {
        return;
    }
    const struct path *path = path_between(network, from, to);
    for (size_t hop = 0; hop < path->link_count; hop++) {
        watcher.on_traffic(watcher.context, path->links[hop], bytes, began_ns, left_ns);
    }
}
