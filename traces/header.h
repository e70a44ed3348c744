/* A trace's header: which job ran, where, and with what settings. */
#ifndef HANGAR_TRACES_HEADER_H
#define HANGAR_TRACES_HEADER_H

#include <jansson.h>

#include "engine/base/job.h"

/* Consecutive ranks that run one command. */
struct trace_program {
    uint32_t rank_count;
    char **argv; /* NULL-terminated; begins with the program's name. */
};

/* Owns all that it points to. */
struct trace_header {
    uint32_t protocol_revision;
    char world[16];
    uint64_t seed;
    bool checked; /* For data races. */
    uint32_t rank_count, host_count, program_count;
    struct job_host *hosts;
    uint32_t *placement; /* Each rank's host. */
    struct trace_program *programs;
    char *platform;           /* Its name; NULL for the default. */
    json_t *parameters;       /* Names and values, as text. */
    json_t *faults, *defects; /* Arrays of what --fault and --defect take; NULL for none. */
};

json_t *trace_header_to_json(const struct trace_header *header);

/* Returns the name of the first field that is missing or wrong, or NULL. Either way, the caller
 * frees the header. */
const char *trace_header_from_json(struct trace_header *header, const json_t *json);

void trace_header_free(struct trace_header *header);

/* Copies `name` and the `count` words after it. */
void trace_program_set_command(struct trace_program *program, const char *name,
                               char *const *arguments, size_t count);

/* Letters, digits and `.-_:`, short enough for a struct job_host. */
bool trace_host_name_is_valid(const char *name);

#endif
