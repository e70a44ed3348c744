/* Says what became of a captured job. Why it waits is found by playing its calls in sim. */
#ifndef HANGAR_CLI_CAPTURE_VERDICT_H
#define HANGAR_CLI_CAPTURE_VERDICT_H

#include "cli/capture/survey.h"

enum capture_ending {
    CAPTURE_UNWATCHED, /* The logs were found so, and the job may be running. */
    CAPTURE_EXITED,    /* The launcher ended by itself, or by somebody's signal. */
    CAPTURE_TIMED_OUT,
    CAPTURE_HUNG,
};

struct capture_story {
    enum capture_ending ending;
    int launcher_status;
    bool moving;      /* It was logging calls when it was last seen. */
    bool all_wait;    /* Every rank was seen waiting in MPI, and alive. */
    bool outlasted;   /* They all waited for the whole patience, and have not moved since. */
    bool needs_proof; /* A guess must not turn calls that complete into a deadlock. */
    double seconds;
};

/* The result for the trace. */
json_t *capture_verdict(const struct capture_survey *survey, const struct capture_story *story);

#endif
