/* Traces that hold only part of a run: those that reached a cap, and unfinished recordings. */
#ifndef HANGAR_CLI_PARTIAL_TRACE_H
#define HANGAR_CLI_PARTIAL_TRACE_H

#include "traces/reader.h"

/* Opens `path`, or its unfinished recording if there is only that. Reports a failure. */
bool partial_trace_open(struct trace *trace, const char *path);

/* A sentence on what a replay of it cannot do. */
const char *partial_trace_limit(const struct trace *trace);

/* Adds to the trace's result what is missing, and each thread's latest calls. */
void partial_trace_describe(struct trace *trace, bool full);
void partial_trace_print_latest(const json_t *result, bool full);

#endif
