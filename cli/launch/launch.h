/* Runs one job, from its plan to its result. */
#ifndef HANGAR_CLI_LAUNCH_LAUNCH_H
#define HANGAR_CLI_LAUNCH_LAUNCH_H

#include "cli/launch/world.h"
#include "cli/support/layout.h"
#include "cli/support/words.h"
#include "replay/measure/ledger.h"

struct replay_plan {
    const struct trace *trace; /* NULL for an ordinary run. */
    enum job_forcing forcing;
    bool played, polls_on;
    struct orders_death death;
};

/* Only in sim. The result then has its totals in "measured". */
struct measuring_plan {
    bool on;
    struct meter_settings settings;
    const struct timeline_sink *sink; /* NULL for the totals alone. */
};

struct plan {
    const struct world *world;
    struct trace_header *header; /* The job, as its own trace would describe it. */
    struct path *executables;    /* Of each of the header's programs. */
    struct words *exports;       /* Of each too: NAME=VALUE, beyond the launcher's own. */
    const char *platform_path;
    struct params params;
    uint32_t fault_count;
    struct fault faults[FAULT_MAX_COUNT];
    uint64_t defects;
    struct params stated_params; /* Before params_resolve(), for a search to add to. */
    uint64_t timeout_ns, patience_ns;
    bool tag_output, gdb;
    struct job_stop stop;
    struct replay_plan replay;
    struct measuring_plan measuring;
    struct warm_simulator *warm; /* For many runs of one job in sim; otherwise NULL. */
};

struct launch_outcome {
    struct ending ending;
    bool reenacted;
    bool threaded;    /* The program started a thread. */
    int output_error; /* The errno with which the job's output was lost, or 0. */
    json_t *result;
    json_t *sites; /* Only when recording. */
};

/* Appends to `writer`, unless it is NULL, and leaves it to the caller to finish. A failure means
 * that the job could not run. Signals that would end the launcher stay caught afterwards. */
enum hangar_status launch_job(const struct plan *plan, struct trace_writer *writer,
                              struct launch_outcome *outcome, struct hangar_error *error);

#endif
