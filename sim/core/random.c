#include "sim/core/random.h"

static uint64_t run_seed;
static uint64_t schedule_state;

/* SplitMix64. */
uint64_t sim_random_next(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15;
    uint64_t bits = *state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

uint64_t sim_random_stream(uint64_t identity)
{
    uint64_t state = run_seed;
    state = sim_random_next(&state) ^ identity;
    return sim_random_next(&state);
}

void sim_random_seed(uint64_t seed)
{
    run_seed = seed;
    schedule_state = sim_random_stream(0);
}

uint64_t sim_random_below(uint64_t bound)
{
    return (uint64_t)(((__uint128_t)sim_random_next(&schedule_state) * bound) >> 64);
}
