/* Makes a program's computation take virtual time. */
#ifndef HANGAR_MEASURE_PACE_H
#define HANGAR_MEASURE_PACE_H

#include "replay/measure/events.h"

void pace_call_begin(struct meter *meter, const struct call *call);
void pace_call_end(struct meter *meter);
void pace_replay_sleep(const struct meter *meter, int64_t ns);
uint64_t pace_scale_ns(const struct meter *meter, uint64_t ns);

#endif
