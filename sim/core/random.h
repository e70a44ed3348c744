/* Every choice that the simulator makes comes from the seed through these. */
#ifndef HANGAR_SIM_CORE_RANDOM_H
#define HANGAR_SIM_CORE_RANDOM_H

#include <stdint.h>

void sim_random_seed(uint64_t seed);

/* Uniform in [0, bound), from the stream that decides schedules and delays. */
uint64_t sim_random_below(uint64_t bound);

/* The first state of an independent stream, whose use does not disturb the schedule. */
uint64_t sim_random_stream(uint64_t identity);
uint64_t sim_random_next(uint64_t *state);

#endif
