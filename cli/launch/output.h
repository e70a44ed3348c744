/* Forwards what ranks print, by whole lines, so that no two ranks share a line. */
#ifndef HANGAR_CLI_LAUNCH_OUTPUT_H
#define HANGAR_CLI_LAUNCH_OUTPUT_H

#include "cli/launch/orders.h"
#include "traces/reader.h"
#include "traces/writer.h"

struct output;

struct output_options {
    uint32_t rank_count;
    bool tagged;                 /* Begin each line with its rank, as mpirun does. */
    struct trace_writer *record; /* Takes the order of standard output's lines; may be NULL. */
    const struct trace *follow;  /* Gives that order; may be NULL. */
    const struct orders *orders; /* Once interrupted, a reader that has stalled is given up. */
};

struct output *output_create(const struct output_options *options);

/* `fd` is 1 or 2. If our own has been closed, the bytes are dropped and the job goes on. */
void output_write(struct output *output, uint32_t rank, int fd, const void *bytes, size_t length);

/* Call it often: it lets out lines that have long been unfinished, such as prompts. */
void output_tick(struct output *output, uint64_t now_ns);

/* For when standard error is a terminal: shows `text` below the output, until more of that comes
 * or the next call. NULL erases it. An unfinished line is left alone. */
void output_status(struct output *output, const char *text);

/* Writes all that is still held, and frees the output. Returns the errno with which output was
 * lost, or 0. A reader that went away has lost nothing that it wanted. */
int output_finish(struct output *output);

#endif
