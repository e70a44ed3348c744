/* What the JSON in a trace may amount to. A value takes far more memory than its text, and some
 * readers descend by recursion. */
#ifndef HANGAR_TRACES_JSON_LIMITS_H
#define HANGAR_TRACES_JSON_LIMITS_H

#include <jansson.h>
#include <stddef.h>

/* The limit that the text passes, as in "it holds ...", or NULL. The text need not be valid. */
const char *trace_json_excess(const char *text, size_t length);

/* A copy of a result whose compact text has at most `most_bytes`, if shortening its lists can do
 * that. `waits` is the last to suffer, and a hint says what is missing. */
json_t *trace_result_abridge(json_t *result, size_t most_bytes);

#endif
