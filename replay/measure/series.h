/* A quantity over time, in bounded memory: when its steps run out, they double in length. All
 * zeroes but for `kind` is an empty one. */
#ifndef HANGAR_MEASURE_SERIES_H
#define HANGAR_MEASURE_SERIES_H

#include "traces/timeline.h"

struct series {
    enum timeline_series_kind kind;
    unsigned step_bits; /* A step is 2 to this power, in nanoseconds. */
    float level;
    uint64_t level_since_ns;
    float values[TIMELINE_MAX_STEPS];
};

/* For a pool. Times must not decrease. */
void series_set_level(struct series *series, uint64_t now_ns, float level);

/* For a link: spreads `amount` evenly from `began_ns` to `ended_ns`. */
void series_add(struct series *series, uint64_t began_ns, uint64_t ended_ns, double amount);

/* Gives it the steps that every series of a run this long has, and describes them in `out`. */
void series_finish(struct series *series, uint64_t end_ns, struct timeline_series *out);

#endif
