/* Beside flows a packet gets an equal share, as a flow would, but slows nothing. Packets queue
 * behind each other, so that many of them together are seen to fill a link. */
#include "sim/net/passage.h"

#include <string.h>

#include "engine/base/map.h"
#include "sim/core/base.h"
#include "sim/core/thread.h"
#include "sim/net/host.h"
#include "sim/net/platform.h"

struct sim_turns {
    double bytes_per_ns;
    uint64_t queue_ends_ns;
    size_t flow_count;
};

struct query {
    size_t from_terminal, to_terminal;
    struct sim_turns **links;
    size_t count, capacity;
};

static struct map links;       /* By the address of SimGrid's name for each. */
static struct map long_routes; /* By their terminals. */

static void add_link(void *argument, const struct sim_route_link *found)
{
    struct query *query = argument;
    if (!found->is_shared) {
        return;
    }
    struct sim_turns *link = map_get(&links, (uintptr_t)found->name);
    if (link == NULL) {
        link = sim_alloc(sizeof *link);
        link->bytes_per_ns = found->bytes_per_ns;
        map_put(&links, (uintptr_t)found->name, link);
    }
    query->links = sim_grow(query->links, &query->capacity, query->count, sizeof(void *));
    query->links[query->count++] = link;
}

static void find_links(void *argument)
{
    struct query *query = argument;
    sim_platform_bridge()->list_links(query->from_terminal, query->to_terminal, add_link, query);
}

static struct sim_turns **lasting_list(const struct query *query)
{
    uint64_t key = (uint64_t)query->from_terminal << 32 | query->to_terminal;
    struct sim_turns **list = map_get(&long_routes, key);
    if (list == NULL) {
        list = sim_alloc(query->count * sizeof(void *));
        memcpy((void *)list, (void *)query->links, query->count * sizeof(void *));
        map_put(&long_routes, key, (void *)list);
    }
    return list;
}

struct sim_passage sim_passage_between(size_t network, size_t from, size_t to)
{
    static struct query query; /* Keeps its room from call to call. */
    query.from_terminal = sim_platform_terminal(network, from);
    query.to_terminal = sim_platform_terminal(network, to);
    query.count = 0;
    if (from != to) {
        sim_call_outside(find_links, &query);
    }
    struct sim_passage passage = {.count = query.count};
    if (query.count > SIM_PASSAGE_OWN_LINKS) {
        passage.listed = lasting_list(&query);
        return passage;
    }
    for (size_t hop = 0; hop < query.count; hop++) {
        passage.own[hop] = query.links[hop];
    }
    return passage;
}

static struct sim_turns *link_at(const struct sim_passage *passage, size_t hop)
{
    return passage->count > SIM_PASSAGE_OWN_LINKS ? passage->listed[hop] : passage->own[hop];
}

static uint64_t end_of_turn(const struct sim_turns *link, uint64_t bytes)
{
    return sim_max(link->queue_ends_ns, sim_now_ns()) +
           sim_host_time_ns((link->flow_count + 1) * bytes, link->bytes_per_ns);
}

uint64_t sim_passage_take(const struct sim_passage *passage, uint64_t bytes, uint64_t deadline_ns)
{
    uint64_t passed_ns = 0;
    for (size_t hop = 0; hop < passage->count; hop++) {
        passed_ns = sim_max(passed_ns, end_of_turn(link_at(passage, hop), bytes));
    }
    if (passed_ns > deadline_ns) {
        return SIM_NEVER;
    }
    for (size_t hop = 0; hop < passage->count; hop++) {
        struct sim_turns *link = link_at(passage, hop);
        link->queue_ends_ns = end_of_turn(link, bytes);
    }
    return passed_ns;
}

uint64_t sim_passage_begin_flow(const struct sim_passage *passage)
{
    uint64_t clear_ns = 0;
    for (size_t hop = 0; hop < passage->count; hop++) {
        struct sim_turns *link = link_at(passage, hop);
        link->flow_count++;
        clear_ns = sim_max(clear_ns, link->queue_ends_ns);
    }
    return clear_ns;
}

void sim_passage_end_flow(const struct sim_passage *passage)
{
    for (size_t hop = 0; hop < passage->count; hop++) {
        link_at(passage, hop)->flow_count--;
    }
}
