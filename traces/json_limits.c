#include "traces/json_limits.h"

#include <stdbool.h>
#include <string.h>

#include "traces/format.h"

enum {
    HINT_BYTES = 128,
    WORTH_OF_WAITS = 16 /* Times that of any other list of the same size. */
};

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

static size_t bytes_of(const json_t *json)
{
    return json_dumpb(json, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
}

/* NULL if no list has anything left. `sizes` has the bytes of each. */
static const char *bulkiest(json_t *sizes, const json_t *result)
{
    const char *chosen = NULL, *key = NULL;
    const json_t *size = NULL;
    json_int_t most = -1;
    json_object_foreach (sizes, key, size) {
        json_int_t bulk =
            json_integer_value(size) / (strcmp(key, "waits") == 0 ? WORTH_OF_WAITS : 1);
        if (bulk > most && json_array_size(json_object_get(result, key)) > 0) {
            chosen = key;
            most = bulk;
        }
    }
    return chosen;
}

static void add_hints(json_t *abridged, json_t *result)
{
    json_t *hints = json_array();
    json_array_extend(hints, json_object_get(abridged, "hints"));
    const char *key = NULL;
    const json_t *whole = NULL;
    json_object_foreach (result, key, whole) {
        size_t kept = json_array_size(json_object_get(abridged, key));
        if (kept < json_array_size(whole)) {
            json_array_append_new(
                hints, json_sprintf("The trace had room for only %zu of the %zu entries of %.32s.",
                                    kept, json_array_size(whole), key));
        }
    }
    json_object_set_new(abridged, "hints", hints);
}

json_t *trace_result_abridge(json_t *result, size_t most_bytes)
{
    json_t *abridged = json_copy(result), *sizes = json_object();
    size_t bytes = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (result, key, value) {
        size_t own = bytes_of(value);
        bytes += strlen(key) + own + HINT_BYTES;
        json_object_set_new(sizes, key, json_integer((json_int_t)own));
    }
    while (bytes > most_bytes && (key = bulkiest(sizes, abridged)) != NULL) {
        json_t *size = json_object_get(sizes, key), *half = json_array();
        const json_t *list = json_object_get(abridged, key);
        for (size_t i = 0; i < json_array_size(list) / 2; i++) {
            json_array_append(half, json_array_get(list, i));
        }
        bytes -= (size_t)json_integer_value(size);
        json_integer_set(size, (json_int_t)bytes_of(half));
        bytes += (size_t)json_integer_value(size);
        json_object_set_new(abridged, key, half);
    }
    add_hints(abridged, result);
    json_decref(sizes);
    return abridged;
}
