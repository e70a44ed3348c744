/* What the JSON in a trace may amount to. A value takes far more memory than its text, and some
 * readers descend by recursion. */
#ifndef HANGAR_TRACES_JSON_LIMITS_H
#define HANGAR_TRACES_JSON_LIMITS_H

#include <stddef.h>

/* The limit that the text passes, as in "it holds ...", or NULL. The text need not be valid. */
const char *trace_json_excess(const char *text, size_t length);

#endif
