/* Makes a trace of a captured job's logs. */
#ifndef HANGAR_CLI_CAPTURE_TRACE_H
#define HANGAR_CLI_CAPTURE_TRACE_H

#include "cli/capture/verdict.h"

/* Sends that had not returned are to be played as synchronous. A job that was
 * seen in motion has no such sends, whatever call it was caught in. The result's
 * `capture.guesses` become matches. */
enum hangar_status capture_trace_write(const struct capture_survey *survey,
                                       const struct capture_story *story, const json_t *result,
                                       const char *path, struct hangar_error *error);

/* For a thread that is outside MPI: another of its rank that waits in MPI, and that it is played as
 * waiting behind. NULL if there is none, or if it may yet make calls. */
const struct thread_log *capture_thread_ahead(const struct capture_logs *logs,
                                              const struct thread_log *log,
                                              const struct capture_story *story);

/* Whether the library told its transports and their eager limits. */
bool capture_knows_limits(const struct capture_logs *logs);

#endif
