/* The timeline of a trace. */
#ifndef HANGAR_CLI_MEASURE_H
#define HANGAR_CLI_MEASURE_H

#include "cli/options/options.h"
#include "traces/timeline.h"

struct trace;

/* Plays a trace in sim as `hangar replay` would, except that its recorded computation and sleeps
 * take their time, and streams what happens into `sink`. Prints no diagnosis. Returns the run's
 * result, whatever its outcome, with the totals in "measured"; or NULL, having said why. */
json_t *measure_trace(const struct trace *trace, const struct options *options,
                      const struct timeline_sink *sink);

#endif
