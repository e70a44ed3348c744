/* How far a long simulation has got, as one line on a terminal. */
#ifndef HANGAR_CLI_LAUNCH_PROGRESS_H
#define HANGAR_CLI_LAUNCH_PROGRESS_H

#include "cli/launch/output.h"

/* In real time. Start with all zeroes. */
struct progress {
    uint64_t began_ns, due_ns;
};

/* Call it often. It shows nothing at first, so that a short job stays quiet. */
void progress_tick(struct progress *progress, const struct board *board, struct output *output);

#endif
