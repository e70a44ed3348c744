#include "replay/search/explore/verdict.h"

#include "engine/base/map.h"
#include "engine/base/memory.h"

int verdict_status(const json_t *result)
{
    return (int)json_integer_value(json_object_get(result, "exit_status"));
}

struct survey verdict_survey(const json_t *result)
{
    return (struct survey){
        .calls = (uint64_t)json_integer_value(json_object_get(result, "calls")),
        .duration_ns = (uint64_t)(json_number_value(json_object_get(result, "seconds")) * 1e9)};
}

static uint64_t hash_place(const json_t *object)
{
    static const char *const fields[] = {"kind", "possible", "signal", "call",
                                         "file", "line",     "module", "offset"};
    uint64_t hash = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        const json_t *value = json_object_get(object, fields[i]);
        hash = hash_mix(hash, (uint64_t)json_integer_value(value) + json_is_true(value));
        for (const char *c = json_string_value(value); c != NULL && *c != '\0'; c++) {
            hash = hash_mix(hash, (unsigned char)*c);
        }
    }
    return hash;
}

static uint64_t hash_set_of_places(const json_t *list)
{
    struct map seen = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        uint64_t place = hash_place(json_array_get(list, i));
        if (map_get(&seen, place) == NULL) {
            map_put(&seen, place, &seen);
            sum += place;
        }
    }
    map_clear(&seen);
    return sum;
}

uint64_t verdict_signature(const json_t *result)
{
    uint64_t waits = hash_set_of_places(json_object_get(result, "waits"));
    uint64_t findings = hash_set_of_places(json_object_get(result, "findings"));
    return hash_mix(hash_mix(hash_place(result), waits), findings);
}
