/* The command line, parsed. Text points into argv, which is left as it is. */
#ifndef HANGAR_CLI_OPTIONS_OPTIONS_H
#define HANGAR_CLI_OPTIONS_OPTIONS_H

#include <stdio.h>

#include "cli/job/mapping.h"
#include "cli/launch/world.h"
#include "cli/support/words.h"

#define FILE_LIST_SEPARATORS ",:"

/* Bits, so that an option can list the commands that take it. */
enum command_id {
    COMMAND_RUN = 1,
    COMMAND_REPLAY = 2,
    COMMAND_EXPLAIN = 4,
    COMMAND_INFO = 8,
    COMMAND_CHECK = 16,
    COMMAND_SCENARIO = 32,
    COMMAND_SCENARIO_JOB = 64, /* For what `run` takes even if a scenario's trace is played. */
    COMMAND_SEARCH = 256,      /* For the options that only `explore` has. */
    COMMAND_SHRINK = 512,
    COMMAND_FORECAST = 1024, /* Likewise for `predict`. */
    COMMAND_EXPORT = 2048,
    COMMAND_CAPTURE = 4096,
    COMMAND_BY_HAND = 8192, /* Keeps an option from `explore` and `predict`. */
    /* These take the options of `run` too, or those of `replay` if they are given a trace. */
    COMMAND_EXPLORE = COMMAND_RUN | COMMAND_SEARCH,
    COMMAND_PREDICT = COMMAND_RUN | COMMAND_FORECAST,
};

struct setting {
    const char *flag, *name, *value;
};

/* The part of a job's command line between two colons. */
struct job_part {
    uint32_t rank_count; /* 0 if not given. */
    struct words hosts;  /* Each is the value of one --host. */
    struct words hostfiles;
    struct words exports; /* Those of the job's that its own -x gave. */
    struct words command;
    struct words own_command; /* Holds `command` if a scenario gave it. */
};

/* Of `explore`. A number is 0 if it was not given. */
struct search_options {
    uint64_t runs, jobs, time_ns;
    uint64_t shard, shard_count;
    bool keep_going, fatal_faults;
    struct words line;      /* The whole command line. */
    struct words own_words; /* Those of its words that do not describe the job. */
};

/* Of `check`. */
struct check_options {
    const char *junit_path, *keep_path;
    uint64_t limit_ns; /* 0 if it was not given. */
    bool rerecord;
};

/* Of `predict`. */
struct predict_options {
    struct words sweeps, settings; /* Each is the value of one --sweep, or of one --set. */
    const char *csv_path, *plot_path;
    const char *compute, *compute_scale; /* As they were typed; NULL if not given. */
};

struct options {
    bool help, version, full, loose, unforced, tag_output;
    bool report_state, stack_traces, display_map;
    const char *json_path, *record_path, *platform_path, *trace_path, *app_path;
    const struct world *world;
    bool seeded, timed;
    uint64_t seed;
    uint64_t timeout_ns, patience_ns;
    uint64_t max_trace_bytes; /* 0 if there is no cap. */
    struct setting *settings;
    size_t setting_count;
    struct words tune_files, aggregate_files; /* Each is a list of files. */
    struct words exports;                     /* NAME or NAME=VALUE. */

    struct mapping mapping;
    bool mapped;               /* --map-by has given the policy. */
    const char *older_mapping; /* A flag such as -N, which gives it otherwise. */
    struct words default_hostfiles;
    struct words ignored; /* Flags that mean nothing here, with their values. Owned. */

    struct words faults, defects;
    bool fixed, checked, gdb;
    struct job_stop stop;

    const char *output_path, *source_path; /* Of `shrink`. */
    bool stop_on_hang;                     /* Of `capture`, whose command is in `arguments`. */

    struct words operands; /* Of `info`, `check` and `scenario`. */
    struct check_options check;

    struct scenario *scenario; /* Owned. NULL unless the job is one. */
    const char *case_name;
    bool without_faults;

    struct search_options search;
    struct predict_options predict;
    const char *export_format;

    struct job_part *parts; /* Of `run`. */
    size_t part_count;

    struct words programs;  /* Of `replay`: each --program. */
    struct words arguments; /* What follows `--`; items is NULL without one. */

    struct words copies, app_words; /* Owned: the text that is not in argv. */
};

/* `words` follow the command's name. Says what is wrong, if anything. Free the options either
 * way. */
bool options_parse(struct options *options, enum command_id command, const char *command_name,
                   struct words words);
void options_free(struct options *options);

/* For a scenario: parses a job's line that need not name a program. The words must last. */
bool options_parse_pasted(struct options *options, struct words words);

/* Parses further options. Their hosts, mapping and parameters replace the earlier ones. */
bool options_override(struct options *options, enum command_id command, const char *command_name,
                      struct words words);

void options_print_help(enum command_id command, FILE *out);

#endif
