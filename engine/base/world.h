/* The little that a rank needs of its world and that POSIX does not offer. Each build links one
 * implementation. */
#ifndef HANGAR_BASE_WORLD_H
#define HANGAR_BASE_WORLD_H

#include <signal.h>

#include "engine/base/board.h"

/* What the launcher sends to a thread on a real kernel to inspect it. */
#define WORLD_INSPECT_SIGNAL (SIGRTMAX - 3)

/* In sim, what the driver passes as each rank's spawn context. */
struct world_place {
    struct board *board;
    uint32_t rank;
};

/* Finds the calling process's job and rank. False when no launcher started it. */
bool world_attach(struct world_place *place);

/* Has `inspect` run on a thread's own stack when the launcher asks: on WORLD_INSPECT_SIGNAL, or in
 * sim when the driver visits the thread with board_rank.inspect. `system_wait` describes the
 * simulated call that the thread waits in, or is NULL. */
void world_on_inspect(const struct world_place *place, void (*inspect)(const char *system_wait));

/* Gives the calling thread a stack on which to report an overflow of its own. Pass the result to
 * free() when the thread ends. */
void *world_add_signal_stack(void);

/* A clock for the gaps between calls. Reading it has no effect on a simulation. */
int64_t world_compute_clock_ns(void);

/* Lets time pass for the calling thread, as computation would. */
void world_spend_ns(uint64_t ns);

/* The real processor time that the real thread has used. Reading it has no effect either. */
int64_t world_processor_ns(void);

/* The callbacks may run outside every rank. Links are numbered from 0 as on_link names them. */
struct world_traffic_watcher {
    void *context;
    void (*on_link)(void *context, const char *name, double bytes_per_ns);
    void (*on_traffic)(void *context, size_t link, uint64_t bytes, uint64_t began_ns,
                       uint64_t left_ns);
};

/* Reports what crosses each link between hosts, in a world that can see them. */
void world_watch_traffic(const struct world_traffic_watcher *watcher);

/* How long a wait should poll before it blocks. */
uint64_t world_spin_ns(const struct job *job);

/* The interface that TCP uses unless told otherwise. */
const char *world_default_interface(void);

/* Lets a scheduler that switches only on request run another thread here. */
void world_switch_point(void);

/* Waits for the launcher in real time, without disturbing a simulation. */
void world_pause_real_ns(uint64_t ns);

#endif
