/* Moves the threads' streams from their rings on the board into a trace. */
#ifndef HANGAR_CLI_LAUNCH_RECORDER_H
#define HANGAR_CLI_LAUNCH_RECORDER_H

#include "cli/options/options.h"
#include "traces/writer.h"

/* Begins the trace that --record names. NULL if it cannot be written. */
struct trace_writer *recorder_open(const struct options *options, const struct trace_header *header,
                                   struct hangar_error *error);

/* As trace_writer_finish(), and tells the user what a cap has cost. */
enum hangar_status recorder_finish(struct trace_writer *writer, const json_t *sites,
                                   const json_t *result, struct hangar_error *error);

/* What job.ring_bytes should be. */
uint32_t recorder_ring_bytes(uint32_t rank_count);

/* Whether some ring is half full, so that its thread may soon have to wait. */
bool recorder_is_behind(struct board *board);

/* Makes a block of each ring that is filling up, or with `all`, of each that holds anything.
 * What `all` has drained can be read even if this process is then killed. */
void recorder_drain(struct board *board, struct trace_writer *writer, bool all);

#endif
