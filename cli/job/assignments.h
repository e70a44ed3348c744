/* The values that a job's sources give to MCA parameters, before any is understood. */
#ifndef HANGAR_CLI_JOB_ASSIGNMENTS_H
#define HANGAR_CLI_JOB_ASSIGNMENTS_H

#include "cli/options/options.h"

/* Lowest precedence first. */
enum layer {
    LAYER_WORLD,
    LAYER_PLATFORM,
    LAYER_TRACE,
    LAYER_USUAL_FILE, /* The system's, then the user's. */
    LAYER_NAMED_FILE, /* -am, then --tune. */
    LAYER_ENVIRONMENT,
    LAYER_COMMAND_LINE,
    LAYER_OVERRIDE_FILE,
};

struct assignment {
    char *name; /* With any alias resolved. */
    char *value;
    char *source; /* For the user: "--mca", "OMPI_MCA_btl", "FILE:LINE". */
    enum layer layer;
};

/* Holds the winner for each name, and owns all its text. Starts as zero. */
struct assignments {
    struct assignment *items;
    size_t count;
    struct words exports; /* Of tune files, then of the command line. */
};

/* It wins over the name's earlier values, unless they are of a higher layer. */
void assignments_add(struct assignments *all, enum layer layer, const char *source,
                     const char *name, const char *value);

/* Adds what the command line, the environment and the files give. Says what is wrong, if
 * anything. */
bool assignments_gather(struct assignments *all, const struct options *options);

/* NULL if nothing gives the name a value. */
const struct assignment *assignments_find(const struct assignments *all, const char *name);

void assignments_free(struct assignments *all);

#endif
