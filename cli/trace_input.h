/* The trace that a command line names. */
#ifndef HANGAR_CLI_TRACE_INPUT_H
#define HANGAR_CLI_TRACE_INPUT_H

#include "traces/reader.h"

/* As trace_open(), but says what is wrong, if anything. */
bool trace_input_open(struct trace *trace, const char *path);

#endif
