#include "sim/net/bridge.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <deque>
#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/s4u.hpp>

namespace
{

namespace s4u = simgrid::s4u;

constexpr double ns_per_second = 1e9;

struct Flow {
    s4u::CommPtr comm;
    void *token;
};

s4u::Engine *engine;
std::vector<s4u::Host *> hosts;
std::unordered_map<const s4u::Activity *, Flow> flows;
std::deque<const s4u::Activity *> finished;
std::string error;

ssize_t keep_as_error(void * /*cookie*/, const char *bytes, size_t length)
{
    error.append(bytes, length);
    return static_cast<ssize_t>(length);
}

void start()
{
    // This namespace has its own C library, so only SimGrid's messages are diverted.
    stderr = fopencookie(nullptr, "w", {nullptr, keep_as_error, nullptr, nullptr});
    setvbuf(stderr, nullptr, _IONBF, 0);

    // Plain max-min sharing of the links as described: none of the factors fitted to wide-area TCP.
    static std::array<std::string, 12> words = {"hangar",
                                                "--log=root.thres:error",
                                                "--log=root.fmt:%m%n",
                                                "--log=no_loc",
                                                "--cfg=network/model:CM02",
                                                "--cfg=network/latency-factor:0",
                                                "--cfg=network/bandwidth-factor:1",
                                                "--cfg=network/weight-S:0",
                                                "--cfg=network/crosstraffic:0",
                                                "--cfg=network/TCP-gamma:1e18",
                                                "--cfg=surf/precision:1e-10",
                                                "--cfg=debug/clean-atexit:no"};
    static std::array<char *, words.size() + 1> argv;
    std::transform(words.begin(), words.end(), argv.begin(),
                   [](std::string &word) { return word.data(); });
    int argc = words.size();
    engine = new s4u::Engine(&argc, argv.data());
    s4u::Activity::on_completion_cb([](const s4u::Activity &done) { finished.push_back(&done); });
}

const char *last_error()
{
    return error.c_str();
}

s4u::NetZone *root_zone()
{
    static s4u::NetZone *const root = s4u::create_full_zone("hangar networks");
    return root;
}

s4u::Host *create_host(s4u::NetZone *zone, size_t position)
{
    return zone->create_host(zone->get_name() + ":" + std::to_string(position), 1e9);
}

// A host that the job does not use changes nothing in a star, so it is left out.
void add_star(const char *name, double bytes_per_s, const size_t *positions, size_t count)
{
    s4u::NetZone *root = root_zone();
    s4u::NetZone *zone = s4u::create_star_zone(name)->set_parent(root);
    for (size_t i = 0; i < count; i++) {
        s4u::Host *host = create_host(zone, positions[i]);
        const s4u::Link *link =
            zone->create_split_duplex_link(host->get_name(), bytes_per_s)->seal();
        zone->add_route(host->get_netpoint(), nullptr, nullptr, nullptr,
                        {{link, s4u::LinkInRoute::Direction::UP}}, true);
        hosts.push_back(host);
    }
    zone->seal();
}

s4u::NetZone *create_cluster(const char *name, const sim_fabric &fabric,
                             const s4u::ClusterCallbacks &leaves)
{
    const double bytes_per_s = fabric.bytes_per_ns * ns_per_second;
    const auto duplex = s4u::Link::SharingPolicy::SPLITDUPLEX;
    if (fabric.topology == SIM_FAT_TREE) {
        const s4u::FatTreeParams shape(2, {fabric.hosts_per_switch, fabric.switches},
                                       {1, fabric.uplinks}, {1, 1});
        return s4u::create_fatTree_zone(name, root_zone(), shape, leaves, bytes_per_s, 0, duplex);
    }
    if (fabric.topology == SIM_DRAGONFLY) {
        const s4u::DragonflyParams shape({fabric.groups, fabric.global_links}, {1, 1},
                                         {fabric.switches_per_group, 1}, fabric.hosts_per_switch);
        return s4u::create_dragonfly_zone(name, root_zone(), shape, leaves, bytes_per_s, 0, duplex);
    }
    const std::vector<unsigned long> shape(fabric.dimensions,
                                           fabric.dimensions + fabric.dimension_count);
    return s4u::create_torus_zone(name, root_zone(), shape, leaves, bytes_per_s, 0, duplex);
}

void add_network(const char *name, const sim_fabric *fabric, const size_t *positions, size_t count)
{
    if (fabric->topology == SIM_STAR) {
        add_star(name, fabric->bytes_per_ns * ns_per_second, positions, count);
        return;
    }
    std::vector<s4u::Host *> members;
    const s4u::ClusterCallbacks leaves([&members](s4u::NetZone *zone, const auto &, size_t id) {
        members.push_back(create_host(zone, id));
        return std::pair(members.back()->get_netpoint(), nullptr);
    });
    create_cluster(name, *fabric, leaves)->seal();
    for (size_t i = 0; i < count; i++) {
        hosts.push_back(members[positions[i]]);
    }
}

void seal_networks()
{
    root_zone()->seal();
    engine->seal_platform();
}

bool load_platform(const char *path)
{
    try {
        engine->load_platform(path);
        engine->seal_platform();
        return true;
    } catch (const std::exception &failure) {
        error = failure.what();
        return false;
    }
}

bool choose_host(const char *name)
{
    hosts.push_back(engine->host_by_name_or_null(name));
    return hosts.back() != nullptr;
}

bool find_route(size_t from, size_t to, sim_route *route)
{
    std::vector<s4u::Link *> links;
    double latency_s = 0;
    try {
        hosts[from]->route_to(hosts[to], links, &latency_s);
    } catch (const std::exception &failure) {
        error = failure.what();
        return false;
    }
    double bytes_per_s = std::numeric_limits<double>::infinity();
    for (const s4u::Link *link : links) {
        bytes_per_s = std::min(bytes_per_s, link->get_bandwidth());
    }
    *route = {static_cast<uint64_t>(std::llround(latency_s * ns_per_second)),
              bytes_per_s / ns_per_second, links.size()};
    return bytes_per_s > 0 && (!links.empty() || latency_s > 0);
}

void start_flow(size_t from, size_t to, uint64_t bytes, void *token)
{
    s4u::CommPtr comm = s4u::Comm::sendto_async(hosts[from], hosts[to], bytes);
    flows.emplace(comm.get(), Flow{comm, token});
}

void advance(uint64_t now_ns)
{
    // run_until() always takes one step, but gives up on the rest once it is within 10 us.
    const double now_s = static_cast<double>(now_ns) / ns_per_second;
    for (double clock_s = -1; s4u::Engine::get_clock() < now_s;) {
        if (s4u::Engine::get_clock() == clock_s && now_s - clock_s < 1 / ns_per_second) {
            break; // What is left is lost in rounding.
        }
        clock_s = s4u::Engine::get_clock();
        engine->run_until(now_s);
    }
}

void *take_finished()
{
    if (finished.empty()) {
        return nullptr;
    }
    auto flow = flows.extract(finished.front());
    finished.pop_front();
    return flow.mapped().token;
}

uint64_t next_finish_ns()
{
    uint64_t earliest_ns = UINT64_MAX;
    for (simgrid::kernel::resource::Model *model : engine->get_all_models()) {
        if (flows.empty() || model->get_maxmin_system() == nullptr || !model->is_update_lazy()) {
            continue;
        }
        const double delay_s = model->next_occurring_event(s4u::Engine::get_clock());
        if (delay_s >= 0) {
            const auto delay_ns = static_cast<uint64_t>(std::ceil(delay_s * ns_per_second));
            earliest_ns = std::min(earliest_ns, std::max<uint64_t>(delay_ns, 1));
        }
    }
    return earliest_ns;
}

void list_links(size_t from, size_t to, sim_link_visitor *visit, void *argument)
{
    std::vector<s4u::Link *> links;
    double latency_s = 0;
    hosts[from]->route_to(hosts[to], links, &latency_s);
    for (size_t hop = 0; hop < links.size(); hop++) {
        const sim_route_link link = {hop, links.size(), links[hop]->get_cname(),
                                     links[hop]->get_bandwidth() / ns_per_second,
                                     links[hop]->is_shared()};
        visit(argument, &link);
    }
}

} // namespace

extern "C" __attribute__((visibility("default"))) const sim_bridge hangar_simgrid_bridge = {
    start,      last_error, add_network, seal_networks, load_platform,  choose_host,
    find_route, start_flow, advance,     take_finished, next_finish_ns, list_links};
