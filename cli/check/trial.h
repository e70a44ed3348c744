/* A trial is one row of the table of `hangar check`: a case of a scenario, or its stored trace. */
#ifndef HANGAR_CLI_CHECK_TRIAL_H
#define HANGAR_CLI_CHECK_TRIAL_H

#include <sys/types.h>

#include "cli/options/options.h"
#include "cli/scenario/scenario.h"

enum verdict {
    VERDICT_OPEN,
    VERDICT_PASSED,
    VERDICT_FAILED,
    VERDICT_EXCUSED,
    VERDICT_COUNT
};

struct trial {
    const struct scenario *scenario;
    const struct scenario_case *variant; /* NULL for the stored trace. */
    enum verdict verdict;
    char *reason;             /* Of a failure or an excuse. */
    char *kept, *kept_output; /* The files that were kept of a failure, or NULL. */
    uint32_t runs;
    uint64_t spent_ns;
    bool had_all_settings; /* In some run no name was misspelt, and the faults struck. */

    /* The latest run. */
    pid_t pid;
    uint64_t began_ns;
    bool overdue;
    struct words command;
    json_t *result; /* NULL if it gave none. */
    char *output;   /* Both streams. */
};

struct check {
    const struct options *options;
    struct path scratch;
    struct scenario *scenarios;
    size_t scenario_count;
    struct trial *trials;
    size_t trial_count;
};

static inline const char *trial_case_name(const struct trial *trial)
{
    return trial->variant != NULL ? trial->variant->name : CASE_TRACE;
}

/* ---- judge.c ---- */

__attribute__((format(printf, 3, 4))) void trial_conclude(struct trial *trial, enum verdict verdict,
                                                          const char *format, ...);

/* After each run. The verdict stays open if the next seed must be tried. */
void trial_judge(struct trial *trial);

/* When all have run: holds the trial's numbers to those of the other cases. */
void trial_compare(struct trial *trial, const struct check *check);

/* ---- report.c ---- */

size_t check_count(const struct check *check, enum verdict verdict);
void check_print(const struct check *check);
json_t *check_to_json(const struct check *check);

/* The caller frees it. */
char *check_to_junit(const struct check *check);

#endif
