/* The hosts that --host and hostfiles name. The functions that can fail say why. */
#ifndef HANGAR_CLI_JOB_HOSTS_H
#define HANGAR_CLI_JOB_HOSTS_H

#include <jansson.h>

#include "cli/support/words.h"
#include "engine/base/job.h"

#define HOST_UNLIMITED UINT32_MAX

struct host_entry {
    struct job_host host;
    uint32_t slots, max_slots;
    bool by_cores; /* Nothing gave its slots, so it has one for each core. */
};

/* In the order of first mention; a host that is named twice has one entry. Starts as zero. */
struct hosts {
    struct host_entry *entries;
    size_t count;
    json_t *numbers; /* Indices, by name. */
};

/* NULL if it is not there. */
struct host_entry *hosts_find(const struct hosts *hosts, const char *name);

/* Finds the entry, or makes one with no slots. It moves when another is made. */
struct host_entry *hosts_add(struct hosts *hosts, const char *name);

/* Reads the hostfiles and the values of --host. With both, the second select from the first. */
bool hosts_gather(struct hosts *hosts, struct words files, struct words lists);

void hosts_free(struct hosts *hosts);

#endif
