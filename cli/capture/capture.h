/* What the other commands need to know of `hangar capture`. */
#ifndef HANGAR_CLI_CAPTURE_CAPTURE_H
#define HANGAR_CLI_CAPTURE_CAPTURE_H

#include "cli/options/options.h"
#include "traces/reader.h"

bool capture_is_origin_of(const struct trace *trace);

/* Says what a replay of a captured trace can and cannot show. */
void capture_notice_replay(const struct trace *trace);

/* Whether a capture to this file is under way, or was cut short. */
bool capture_has_logs(const char *trace_path);

/* `hangar explain` for such a capture. It leaves the job and the logs alone. */
int capture_explain_logs(const struct options *options, json_t **result);

#endif
