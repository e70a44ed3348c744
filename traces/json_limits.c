#include "traces/json_limits.h"

#include <stdbool.h>

#include "traces/format.h"

const char *trace_json_excess(const char *text, size_t length)
{
    if (length > TRACE_MAX_JSON_BYTES) {
        return "more than 128 MiB of JSON";
    }
    size_t depth = 0, values = 0;
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        if (quoted || c == '"') {
            i += c == '\\';
            quoted ^= c == '"';
            continue;
        }
        bool opens = c == '[' || c == '{';
        depth = depth + opens - ((c == ']' || c == '}') && depth > 0);
        values += opens || c == ',';
        if (depth > TRACE_MAX_JSON_DEPTH) {
            return "JSON that is nested more than 32 deep";
        }
        if (values > TRACE_MAX_JSON_VALUES) {
            return "more than 16,777,216 JSON values";
        }
    }
    return NULL;
}
