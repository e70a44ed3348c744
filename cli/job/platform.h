/* What the launcher needs to know of --platform before the simulation starts. */
#ifndef HANGAR_CLI_JOB_PLATFORM_H
#define HANGAR_CLI_JOB_PLATFORM_H

#include "cli/job/assignments.h"
#include "cli/options/options.h"

struct plan;
struct spec;
struct trace;

struct platform_host {
    struct job_host host;
    uint32_t cores;
};

struct platform {
    struct platform_host *hosts; /* In natural order: node2 before node10. The caller frees them. */
    size_t host_count;
    uint32_t cores; /* Of each host, if it has none listed and is sized to the job; else 0. */
    const struct spec *spec;
};

/* Reads --platform; without one there are no hosts. Says what is wrong, if anything. */
bool platform_read(struct platform *platform, const struct options *options);

bool platform_has_host(const struct platform *platform, const char *name);

void platform_add_parameters(const struct platform *platform, struct assignments *all);

/* Once the plan has its hosts and parameters: checks that the platform has room, and gives it to
 * the simulator and to the trace's header. */
bool platform_settle(struct plan *plan, struct trace_header *header, const struct options *options);

/* What a replay simulates: --platform, or else the description that the trace holds, or NULL. */
const char *platform_of_replay(const struct trace *trace, const struct options *options);

/* After a replay has diverged: says so if its hang needs a network that this run did not have. */
void platform_explain_divergence(const struct plan *plan);

/* Prints the presets, and returns them. */
json_t *platform_list_presets(void);

#endif
