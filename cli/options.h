/* The command line, parsed. Text points into argv. */
#ifndef HANGAR_CLI_OPTIONS_H
#define HANGAR_CLI_OPTIONS_H

#include <stdio.h>

#include "cli/launch/world.h"

/* Bits, so that an option can list the commands that take it. */
enum command_id {
    COMMAND_RUN = 1,
    COMMAND_REPLAY = 2,
    COMMAND_EXPLAIN = 4,
    COMMAND_INFO = 8,
};

struct words {
    char **items;
    size_t count;
};

struct setting {
    const char *name, *value;
};

/* The part of a job's command line between two colons. */
struct job_part {
    uint32_t rank_count; /* 0 if not given. */
    struct words hosts;  /* Each is the value of one --host. */
    struct words command;
};

struct options {
    bool help, version, full, loose, unforced, tag_output;
    const char *json_path, *record_path, *platform_path, *trace_path;
    const struct world *world;
    bool seeded;
    uint64_t seed;
    uint64_t timeout_ns, patience_ns;
    struct setting *settings;
    size_t setting_count;

    struct job_part *parts; /* Of `run`. */
    size_t part_count;

    struct words programs;  /* Of `replay`: each --program. */
    struct words arguments; /* What follows `--`; items is NULL without one. */
};

/* `words` follow the command's name. Says what is wrong, if anything. Free the options either
 * way. */
bool options_parse(struct options *options, enum command_id command, const char *command_name,
                   struct words words);
void options_free(struct options *options);

void options_print_help(enum command_id command, FILE *out);

/* The value that --mca gives a name, or NULL. */
const char *options_setting(const struct options *options, const char *name);

/* A whole decimal number within bounds. */
bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *value);

#endif
