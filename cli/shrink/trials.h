/* Runs the jobs of `hangar shrink`, each in a process of its own. So Ctrl-C reaches the search and
 * not a job, and what the jobs print goes nowhere. */
#ifndef HANGAR_CLI_SHRINK_TRIALS_H
#define HANGAR_CLI_SHRINK_TRIALS_H

#include "cli/options/options.h"
#include "cli/support/layout.h"

enum trial_kind {
    TRIAL_RECORD, /* Plays the calls with nothing forced, and records that as `trials.latest`. */
    TRIAL_FIXED,  /* `hangar replay --fixed --loose`. */
    TRIAL_EXACT,  /* `hangar replay`. */
};

struct trials {
    const struct options *options;
    uint64_t count;
    struct path folder, draft, latest, best, log;
};

/* Catches interrupts from now on. Says what is wrong, if anything. */
bool trials_begin(struct trials *trials, const struct options *options);
void trials_end(const struct trials *trials);

/* The signal that asked the search to stop, or 0. */
int trials_interrupt(void);

/* Gives the status that `hangar replay` would exit with, or -1 if the trial did not get that far.
 */
int trials_run(struct trials *trials, enum trial_kind kind, const char *trace_path);

/* Copies what the last trial said to standard error. */
void trials_show_log(const struct trials *trials);

#endif
