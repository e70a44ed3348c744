/* The ranks that are processes of this machine, with their keeper and their output. */
#ifndef HANGAR_CLI_LAUNCH_RESIDENTS_H
#define HANGAR_CLI_LAUNCH_RESIDENTS_H

#include "cli/launch/world.h"

#define RESIDENTS_OF_ALL_HOSTS UINT32_MAX
#define RESIDENTS_INSPECTION_NS (500 * NS_PER_MS) /* Enough where nothing is emulated. */

/* Set `launch` and any of the hooks, and zero the rest. */
struct residents {
    const struct launch *launch;
    /* Runs in a rank's process, before it becomes the program. */
    void (*prepare)(uint32_t rank);
    /* Takes what they print, in place of the launch's output. */
    void (*print)(void *context, uint32_t rank, int fd, const void *bytes, size_t length);
    void *context;

    uint32_t count;
    uint32_t *ranks;
    struct keeper keeper; /* Its descriptor is readable while residents_reap() has something. */
    struct tap *taps;     /* Two to a rank. */
    size_t tap_count;
};

/* Starts the ranks of one of the job's hosts, or of all. Call residents_fini() either way. */
enum hangar_status residents_start(struct residents *residents, uint32_t host,
                                   struct hangar_error *error);
bool residents_reap(struct residents *residents, uint32_t *rank, int *wait_status);
void residents_kill(const struct residents *residents, uint32_t rank);

/* Has each thread put its stack on the board, and waits until none has answered for `patience_ns`.
 * A thread that blocks the signal never does. */
void residents_inspect(const struct residents *residents, uint64_t (*now_ns)(void),
                       uint64_t patience_ns);

/* Returns when no process is left, and all that they printed has been passed on. */
void residents_stop(struct residents *residents);
void residents_fini(struct residents *residents);

#endif
