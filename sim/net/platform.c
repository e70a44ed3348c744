#include "sim/net/platform.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/fault.h"
#include "sim/core/thread.h"
#include "sim/net/host.h"

struct route_query {
    size_t from, to;
    struct sim_route route;
};

static const struct sim_route star_route = {.latency_ns = 10 * SIM_US, .bytes_per_ns = 1.25};
static const struct sim_route loopback_route = {.latency_ns = 2 * SIM_US, .bytes_per_ns = 8};

static const struct sim_bridge *bridge;
static const char *platform_path;
static const struct route_query *open_query;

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
        sim_refuse("the platform %s has no route from %s to %s", platform_path,
                   sim_host_name(open_query->from), sim_host_name(open_query->to));
    }
    const char *reason = bridge->last_error();
    reason += strspn(reason, "\n ");
    sim_refuse("cannot use the platform %s: %.*s", platform_path, (int)strcspn(reason, "\n"),
               reason);
}

static void load_file(const struct sim_config *config)
{
    if (access(platform_path, R_OK) != 0) {
        sim_refuse("cannot read the platform %s: %s", platform_path, strerror(errno));
    }
    if (!bridge->load_platform(platform_path)) {
        refuse_platform();
    }
    for (size_t i = 0; i < config->host_count; i++) {
        if (!bridge->choose_host(config->hosts[i])) {
            sim_refuse("the platform %s has no host named %s", platform_path, config->hosts[i]);
        }
    }
}

void sim_platform_load(const struct sim_config *config)
{
    platform_path = sim_strdup(config->platform_path != NULL ? config->platform_path : "(star)");
    sim_faults_explain_with(refuse_platform);
    if (config->platform_path != NULL) {
        load_file(config);
    } else {
        bridge->build_star(config->hosts, config->host_count, star_route);
    }
    sim_faults_explain_with(NULL);
}

static void ask_for_route(void *argument)
{
    struct route_query *query = argument;
    open_query = query;
    sim_faults_explain_with(refuse_platform);
    if (!bridge->find_route(query->from, query->to, &query->route)) {
        refuse_platform();
    }
    sim_faults_explain_with(NULL);
    open_query = NULL;
}

struct sim_route sim_platform_route(size_t from, size_t to)
{
    struct route_query query = {from, to, loopback_route};
    if (from != to) {
        sim_call_outside(ask_for_route, &query);
    }
    return query.route;
}

const struct sim_bridge *sim_platform_bridge(void)
{
    return bridge;
}
