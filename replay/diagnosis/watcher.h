/* Decides from the board alone whether a job can still move. Plain C with no library, because in
 * sim it runs inside the simulation. */
#ifndef HANGAR_DIAGNOSIS_WATCHER_H
#define HANGAR_DIAGNOSIS_WATCHER_H

#include "engine/base/board.h"

struct watcher;

struct watcher_options {
    bool simulated;       /* Chooses the default budgets, since virtual time is cheap. */
    uint64_t patience_ns; /* Replaces the budgets for heartbeats and polling; 0 keeps them. */
};

enum watcher_verdict {
    WATCHER_MOVING,
    WATCHER_DEADLOCK, /* board_thread.stuck marks the threads. */
    WATCHER_LIVELOCK, /* Likewise; some of them poll. */
    WATCHER_STALLED,  /* The gate is closed and nothing can move, though logs are unfinished. */
    WATCHER_RAN_OUT,  /* All that is left waits on calls beyond the end of the trace. */
};

struct watcher *watcher_create(struct board *board, const struct watcher_options *options);
void watcher_destroy(struct watcher *watcher);

/* Call it again and again: every 50 ms or so on a real kernel. `quiescent` is sim's word that
 * nothing will ever run again, and then the verdict is never WATCHER_MOVING. */
enum watcher_verdict watcher_sweep(struct watcher *watcher, uint64_t now_ns, bool quiescent);

#endif
