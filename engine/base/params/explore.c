#include "engine/base/params/explore.h"

#include "engine/base/params/group.h"

static const struct param table[] = {
    BOOLEAN("mpi_synchronous_sends", explore.synchronous_sends, false,
            "Every send of the program waits for its receive, as MPI_Ssend does"),
    BOOLEAN("mpi_synchronous_collectives", explore.synchronous_collectives, false,
            "Every collective begins with a barrier"),
    BOOLEAN("replay_free_wildcards", explore.free_wildcards, false,
            "In a loose replay, a wildcard receive need not match what it did when recorded"),
    ENUMERATION("sim_thread_order", explore.thread_order, "random", "random,priority",
                "Which of a rank's threads runs: any, or the one of the highest seeded priority"),
    INTEGER("sim_priority_changes", explore.priority_changes, 2, 0, 16,
            "In priority order, how often a rank's running thread drops to the lowest priority"),
    INTEGER("sim_priority_steps", explore.priority_steps, 256, 1, INT32_MAX,
            "Those drops come within this many calls at which another thread could run"),
    INTEGER("sim_pause_period", explore.pause_period, 0, 0, INT32_MAX,
            "A thread loses its processor at one in this many simulated calls; 0 is never"),
    /* Far below the time for which the watcher lets a job stand still. */
    INTEGER("sim_pause_max_us", explore.pause_max_us, 100, 1, 10000,
            "Microseconds that such a pause lasts at most"),
};

const struct param_group params_explore = {table, ARRAY_LENGTH(table), NULL};
