/* Makes a trace of a captured job's logs. */
#ifndef HANGAR_CLI_CAPTURE_TRACE_H
#define HANGAR_CLI_CAPTURE_TRACE_H

#include "cli/capture/survey.h"

/* With `marks_sends`, those that had not returned are to be played as synchronous. A job that was
 * seen in motion has no such sends, whatever call it was caught in. */
enum hangar_status capture_trace_write(const struct capture_survey *survey, bool marks_sends,
                                       const json_t *result, const char *path,
                                       struct hangar_error *error);

/* Whether the library told its transports and their eager limits. */
bool capture_knows_limits(const struct capture_logs *logs);

#endif
