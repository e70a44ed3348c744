/* The worlds that a job can run in, as the launcher sees them. */
#ifndef HANGAR_CLI_LAUNCH_WORLD_H
#define HANGAR_CLI_LAUNCH_WORLD_H

#include <event2/event.h>

#include "cli/launch/keeper.h"
#include "cli/launch/output.h"

/* A simulator that loads the program, its libraries and the platform once, and forks for each run.
 * Its runs may differ in their seeds, parameters and faults, and their output is dropped. All
 * zeroes is one that has yet to start. */
struct warm_simulator {
    bool running;
    struct keeper keeper;
    int fd;
};

void warm_simulator_stop(struct warm_simulator *warm);

/* What the launcher has ready before a world starts the job. */
struct launch {
    struct board *board;
    int board_fd;
    struct event_base *events; /* Keep it running: it drains the recording. */
    struct output *output;
    struct warm_simulator *warm; /* NULL to start afresh. Only sim looks at it. */
};

struct world {
    const char *name, *meaning;
    bool simulated;
    const char *unavailable; /* Why, or NULL. */
    /* Returns when no process is left, with an ending or a refusal in the board's orders. */
    void (*run)(const struct launch *launch);
};

/* NULL past the last. The first is the default. */
const struct world *world_at(size_t index);
const struct world *world_find(const char *name);
bool world_is_roce(const struct world *world);

void world_run_on_host(const struct launch *launch);
void world_run_on_roce(const struct launch *launch);
void world_run_in_sim(const struct launch *launch);

/* ---- For the worlds. ---- */

/* The launcher holds three descriptors for each rank, and a rank one for each peer. */
void world_allow_many_descriptors(void);

/* A duplicate for the job to inherit, at a number that programs and scripts leave alone. */
int world_share_fd(int fd);

/* In a child: becomes `command`, with the MPI library of lib/hangar/`folder` preloaded, and the
 * library `beneath` it unless that is NULL. */
_Noreturn void world_exec(const struct launch *launch, const struct rank_command *command,
                          const char *folder, const char *beneath);

#endif
