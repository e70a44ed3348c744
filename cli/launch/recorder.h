/* Moves the threads' streams from their rings on the board into a trace. */
#ifndef HANGAR_CLI_LAUNCH_RECORDER_H
#define HANGAR_CLI_LAUNCH_RECORDER_H

#include "traces/writer.h"

/* What job.ring_bytes should be. */
uint32_t recorder_ring_bytes(uint32_t rank_count);

/* Makes a block of each ring that is filling up, or with `all`, of each that holds anything. */
void recorder_drain(struct board *board, struct trace_writer *writer, bool all);

#endif
