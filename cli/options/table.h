/* Every option of every command. To add one, give it a field in struct options and a row in
 * table.c. */
#ifndef HANGAR_CLI_OPTIONS_TABLE_H
#define HANGAR_CLI_OPTIONS_TABLE_H

#include "cli/options/options.h"

enum {
    OPTION_MOST_NAMES = 5,
    OPTION_MOST_VALUES = 2,
};

/* One option as it was given. */
struct use {
    struct options *options;
    const char *spelling;
    void *field;
    char *values[OPTION_MOST_VALUES];
};

struct option {
    const char *names[OPTION_MOST_NAMES]; /* As with mpirun, one dash or two will do for any. */
    const char *values;                   /* A word for each that follows; NULL for none. */
    unsigned commands;
    bool (*take)(const struct use *use); /* Says what is wrong, if anything. */
    size_t field;                        /* In struct options, for the functions that use one. */
    const char *meaning;                 /* NULL keeps it out of --help. */
};

bool option_applies(const struct option *option, unsigned command);

/* NULL past the last. */
const struct option *option_at(size_t index);

#endif
