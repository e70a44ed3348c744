#include "sim/net/platform.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/fault.h"
#include "sim/core/thread.h"
#include "sim/net/host.h"

struct route_query {
    size_t network, from, to;
    struct sim_route route;
};

static const struct sim_route loopback_route = {.latency_ns = 2 * SIM_US, .bytes_per_ns = 8};

static const struct sim_bridge *bridge;
static struct spec spec;
static size_t host_count;
static const struct route_query *open_query;

const struct spec *sim_platform_read(const struct sim_config *config)
{
    struct hangar_error error;
    host_count = config->host_count;
    if (!spec_load(&spec, config->platform_path, NULL, &error) ||
        (spec.host_count == 0 && !spec_holds(&spec, host_count, &error))) {
        sim_refuse("%s", error.text);
    }
    return &spec;
}

const struct spec *sim_platform_spec(void)
{
    return &spec;
}

bool sim_platform_wants_flows(void)
{
    return spec.every_packet_is_a_flow;
}

void sim_platform_start(void)
{
    Dl_info self;
    dladdr(&bridge, &self);
    char path[PATH_MAX];
    int folder_bytes = (int)(basename(self.dli_fname) - self.dli_fname);
    snprintf(path, sizeof path, "%.*s%s", folder_bytes, self.dli_fname, SIM_BRIDGE_FILE);
    void *library = dlmopen(LM_ID_NEWLM, path, RTLD_LAZY);
    bridge = library == NULL ? NULL : dlsym(library, SIM_BRIDGE_SYMBOL);
    if (bridge == NULL) {
        sim_refuse("cannot load SimGrid: %s", dlerror());
    }
    struct sigaction on_interrupt; /* SimGrid takes Ctrl-C for itself. */
    SIM_REAL(sigaction)(SIGINT, NULL, &on_interrupt);
    bridge->start();
    SIM_REAL(sigaction)(SIGINT, &on_interrupt, NULL);
}

/* SimGrid meets most mistakes in a platform by aborting, so this also runs as a fault handler. */
static _Noreturn void refuse_platform(void)
{
    if (open_query != NULL) {
        sim_refuse("the platform %s has no route from %s to %s", spec.label,
                   sim_host_name(open_query->from), sim_host_name(open_query->to));
    }
    const char *reason = bridge->last_error();
    reason += strspn(reason, "\n ");
    sim_refuse("cannot use the platform %s: %.*s", spec.label, (int)strcspn(reason, "\n"), reason);
}

static void load_file(const struct sim_config *config)
{
    if (!bridge->load_platform(spec.label)) {
        refuse_platform();
    }
    for (size_t i = 0; i < config->host_count; i++) {
        if (!bridge->choose_host(config->hosts[i])) {
            sim_refuse("the platform %s has no host named %s", spec.label, config->hosts[i]);
        }
    }
}

struct sim_fabric sim_platform_fabric(size_t network)
{
    struct sim_fabric fabric;
    spec_network_fit(&spec.networks[network], sim_max(spec.host_count, host_count), &fabric);
    return fabric;
}

static void build_networks(void)
{
    size_t *positions = sim_alloc(host_count * sizeof *positions);
    for (size_t host = 0; host < host_count; host++) {
        positions[host] = sim_host_position(host);
    }
    for (size_t i = 0; i < spec.network_count; i++) {
        struct sim_fabric fabric = sim_platform_fabric(i);
        bridge->add_network(spec.networks[i].name, &fabric, positions, host_count);
    }
    bridge->seal_networks();
    free(positions);
}

void sim_platform_load(const struct sim_config *config)
{
    sim_faults_explain_with(refuse_platform);
    if (spec.is_xml) {
        load_file(config);
    } else {
        build_networks();
    }
    sim_faults_explain_with(NULL);
}

static uint64_t latency_over(const struct spec_network *network, size_t link_count)
{
    size_t fewest_links = network->fabric.topology == SIM_TORUS ? 1 : 2;
    return network->latency_ns + (link_count - fewest_links) * network->hop_latency_ns;
}

static void ask_for_route(void *argument)
{
    struct route_query *query = argument;
    open_query = query;
    sim_faults_explain_with(refuse_platform);
    if (!bridge->find_route(sim_platform_terminal(query->network, query->from),
                            sim_platform_terminal(query->network, query->to), &query->route)) {
        refuse_platform();
    }
    sim_faults_explain_with(NULL);
    open_query = NULL;
    if (!spec.is_xml) {
        query->route.latency_ns =
            latency_over(&spec.networks[query->network], query->route.link_count);
    }
}

struct sim_route sim_platform_route(size_t network, size_t from, size_t to)
{
    struct route_query query = {network, from, to, loopback_route};
    if (from != to) {
        sim_call_outside(ask_for_route, &query);
    }
    return query.route;
}

double sim_platform_link_bytes_per_ns(size_t network)
{
    return spec.is_xml ? 0 : spec.networks[network].fabric.bytes_per_ns;
}

size_t sim_platform_terminal(size_t network, size_t host)
{
    return network * host_count + host;
}

const struct sim_bridge *sim_platform_bridge(void)
{
    return bridge;
}
