#include "replay/measure/series.h"

#include <string.h>

#include "engine/base/memory.h"

static float larger(float a, float b)
{
    return a > b ? a : b;
}

static void reach(struct series *series, uint64_t time_ns)
{
    float *values = series->values;
    for (; time_ns >> series->step_bits >= TIMELINE_MAX_STEPS; series->step_bits++) {
        for (size_t i = 0; i < TIMELINE_MAX_STEPS / 2; i++) {
            values[i] = series->kind == TIMELINE_POOL ? larger(values[2 * i], values[2 * i + 1])
                                                      : values[2 * i] + values[2 * i + 1];
        }
        memset(values + TIMELINE_MAX_STEPS / 2, 0, sizeof(series->values) / 2);
    }
}

void series_set_level(struct series *series, uint64_t now_ns, float level)
{
    reach(series, now_ns);
    size_t last = now_ns >> series->step_bits;
    for (size_t step = series->level_since_ns >> series->step_bits; step <= last; step++) {
        series->values[step] = larger(series->values[step], series->level);
    }
    series->level = level;
    series->level_since_ns = now_ns;
}

void series_add(struct series *series, uint64_t began_ns, uint64_t ended_ns, double amount)
{
    ended_ns = max_size(ended_ns, began_ns + 1);
    reach(series, ended_ns);
    double per_ns = amount / (double)(ended_ns - began_ns);
    for (uint64_t at_ns = began_ns; at_ns < ended_ns;) {
        size_t step = at_ns >> series->step_bits;
        uint64_t until_ns = min_size(ended_ns, (uint64_t)(step + 1) << series->step_bits);
        series->values[step] += (float)(per_ns * (double)(until_ns - at_ns));
        at_ns = until_ns;
    }
}

void series_finish(struct series *series, uint64_t end_ns, struct timeline_series *out)
{
    series_set_level(series, end_ns, 0);
    out->kind = series->kind;
    out->step_ns = (uint64_t)1 << series->step_bits;
    out->count = (end_ns >> series->step_bits) + 1;
    out->values = series->values;
}
