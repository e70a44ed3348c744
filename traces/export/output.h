/* Text for a staged file, gathered into large writes. */
#ifndef HANGAR_EXPORT_OUTPUT_H
#define HANGAR_EXPORT_OUTPUT_H

#include <jansson.h>
#include <stdio.h>

#include "traces/staged_file.h"

struct output {
    FILE *text;
    struct staged_file *file;
};

enum hangar_status output_open(struct output *output, const char *path, struct hangar_error *error);

/* Each closes the output. The commit reports any write that failed. */
enum hangar_status output_commit(struct output *output, struct hangar_error *error);
void output_discard(struct output *output);

/* Writes JSON on one line, and takes `value`. */
void output_json(FILE *text, json_t *value);

/* Writes a string of JSON, with '?' for each byte of one that is not UTF-8. */
void output_string(FILE *text, const char *value);

#endif
