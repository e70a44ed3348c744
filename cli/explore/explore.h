/* The parts of `hangar explore`. */
#ifndef HANGAR_CLI_EXPLORE_EXPLORE_H
#define HANGAR_CLI_EXPLORE_EXPLORE_H

#include "cli/job/planning.h"
#include "replay/search/explore/tally.h"

struct search {
    const struct options *options;
    struct plan plan;        /* The job as it was given. */
    json_t *recorded_faults; /* Of the trace, if there is one. */
    struct params pinned;
    struct explored_job job;
    struct seed_range seeds;
    uint32_t worker_count;
    struct tally *tally;

    /* Files in memory, which every worker shares. */
    int log_fd;        /* A line of JSON for each run that failed or was refused. */
    int output_fds[2]; /* Outside sim: what the first failing run printed. */

    uint64_t began_ns;
    int interrupt_signal; /* Which cut the search short, or 0. */
};

/* ---- run.c: one run. ---- */

/* One for each variant of the library. Each starts when a simulated run first needs it. */
struct simulators {
    struct warm_simulator plain, checked;
};

void explore_stop_simulators(struct simulators *warm);

/* Runs the job as drawn, with no report. If it cannot run, there is no result and `error` says why.
 * Unless `writer` is NULL it records, and gives the writer for the caller to finish or discard. */
struct launch_outcome explore_try(const struct search *search, const struct draw *draw,
                                  struct simulators *warm, struct trace_writer **writer,
                                  struct hangar_error *error);

/* Runs it as `hangar run` would, with its output, report and trace. Returns the exit status. */
int explore_show(const struct search *search, const struct draw *draw, json_t **result);

/* Drops the settings without which the run fails in the same way. */
void explore_simplify(const struct search *search, struct draw *draw, const json_t *failure);

/* Lets the next run read standard input from its start, if that is a file, or else find it empty.
 */
void explore_renew_input(void);

/* ---- command.c ---- */

/* `replay` cannot free a trace's program, or take a scenario's options. Such a run is repeated by a
 * search of one seed. */
bool explore_command_has_settings(const struct search *search);

/* The shell command that makes the same run. The caller frees it. */
char *explore_command_line(const struct search *search, const struct draw *draw);

/* ---- worker.c ---- */

/* Takes runs from the tally until none is left. */
_Noreturn void explore_work(struct search *search, uint32_t worker);

/* ---- report.c ---- */

/* On a terminal, rewrites one line, and clears it when the search is `over`. */
void explore_print_progress(const struct search *search, bool over);

/* Writes the whole of the file `from`, wherever its offset is. */
void explore_copy_file(int from, int to);

/* Says what the search found or covered. Returns the status to exit with. */
int explore_report(const struct search *search, json_t **result);

#endif
