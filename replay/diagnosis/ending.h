/* Why the launcher stopped a job. Plain data. */
#ifndef HANGAR_DIAGNOSIS_ENDING_H
#define HANGAR_DIAGNOSIS_ENDING_H

#include <stdint.h>

enum ending_kind {
    ENDING_FINISHED, /* Every rank exited with 0, finalized if it had initialised. */
    ENDING_FAILED,   /* `rank` published a board_failure. */
    ENDING_EXITED,   /* `rank` was killed, exited with another status, or did not finalize. */
    ENDING_DEADLOCK, /* These four are the watcher's verdicts. */
    ENDING_LIVELOCK,
    ENDING_STALLED, /* A divergence: what the trace awaits can no longer come. */
    ENDING_RAN_OUT,
    ENDING_TIMEOUT,     /* --timeout */
    ENDING_INTERRUPTED, /* The launcher got `signal`. */
};

struct ending {
    enum ending_kind kind;
    uint32_t rank;
    int signal;
    uint64_t elapsed_ns;
};

#endif
