/* Runs a job to its end, in any world: serves its runtime, watches it, and decides when and why it
 * is over. In sim it is a simulated process, so it must act on the world's clock alone. */
#ifndef HANGAR_CLI_LAUNCH_SUPERVISOR_H
#define HANGAR_CLI_LAUNCH_SUPERVISOR_H

#include <event2/event.h>

#include "cli/launch/orders.h"

#define WORLD_NEVER UINT64_MAX

struct world_ops {
    bool simulated;
    /* How long the other ranks get, after the first fails, to have their say or fail too. */
    uint64_t settle_ns;

    /* Starts every rank. Gives a descriptor that is readable while `reap` has something. */
    enum hangar_status (*start)(void *world, int *reap_fd, struct hangar_error *error);
    bool (*reap)(void *world, uint32_t *rank, int *wait_status);
    void (*kill)(void *world, uint32_t rank);
    /* Has each thread that is still there put its stack and state on the board. */
    void (*inspect)(void *world);
    /* Ends what is left of the job. */
    void (*stop)(void *world);
    uint64_t (*now_ns)(void);
    /* When a rank might next run, or WORLD_NEVER. NULL where that cannot be known. */
    uint64_t (*next_activity_ns)(void *world);
    /* The watcher's clock where parts of the board are copies: it stands still until all have been
     * renewed, so that old news is not taken for stillness. NULL where there are none. */
    uint64_t (*watched_ns)(void *world);
};

/* Leaves an ending or a refusal in the board's orders. */
void supervisor_run(struct board *board, struct event_base *events, const struct world_ops *ops,
                    void *world);

/* The ending that best explains the failures and exits so far. False if there is none to explain.
 */
bool supervisor_find_cause(const struct board *board, struct ending *ending);

static inline struct timeval timeval_of_ns(uint64_t ns)
{
    uint64_t us = (ns + 999) / 1000;
    return (struct timeval){(time_t)(us / 1000000), (suseconds_t)(us % 1000000)};
}

#endif
