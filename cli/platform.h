/* What the launcher needs to know of a platform file before the simulation starts. */
#ifndef HANGAR_CLI_PLATFORM_H
#define HANGAR_CLI_PLATFORM_H

#include "cli/options.h"

struct platform_host {
    struct job_host host;
    uint32_t cores;
};

struct platform {
    struct platform_host *hosts; /* In natural order: node2 before node10. The caller frees them. */
    size_t host_count;
};

/* Reads --platform; without one there are no hosts. Says what is wrong, if anything. */
bool platform_read(struct platform *platform, const struct options *options);

bool platform_has_host(const struct platform *platform, const char *name);

/* The name that a trace keeps, for the caller to free; NULL for NULL. */
char *platform_name(const char *path);

#endif
