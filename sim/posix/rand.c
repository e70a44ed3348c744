/* libc's pseudo-random generators: the same sequences, with each process at its own place. */
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/thread.h"

struct generators {
    struct random_data random;
    int32_t table[32];
    struct drand48_data rand48;
};

static struct sim_local all_generators = {.bytes = sizeof(struct generators)};

static struct generators *own_generators(void)
{
    static struct generators outside;
    struct generators *own =
        sim_self == NULL ? &outside : sim_local(sim_self->process, &all_generators);
    if (own->random.state == NULL) {
        initstate_r(1, (char *)own->table, sizeof own->table, &own->random);
    }
    return own;
}

static int next_random(void)
{
    int32_t value;
    random_r(&own_generators()->random, &value);
    return value;
}

SIM_EXPORT long random(void)
{
    return next_random();
}

SIM_EXPORT int rand(void)
{
    return next_random();
}

SIM_EXPORT void srandom(unsigned seed)
{
    srandom_r(seed, &own_generators()->random);
}
SIM_ALIAS(srand, srandom);

/* A table begins one word before the state that libc points at. */
SIM_EXPORT char *initstate(unsigned seed, char *table, size_t bytes)
{
    struct random_data *random = &own_generators()->random;
    char *previous = (char *)(random->state - 1);
    return initstate_r(seed, table, bytes, random) == 0 ? previous : NULL;
}

SIM_EXPORT char *setstate(char *table)
{
    struct random_data *random = &own_generators()->random;
    char *previous = (char *)(random->state - 1);
    return setstate_r(table, random) == 0 ? previous : NULL;
}

SIM_EXPORT double drand48(void)
{
    double value;
    drand48_r(&own_generators()->rand48, &value);
    return value;
}

SIM_EXPORT long lrand48(void)
{
    long value;
    lrand48_r(&own_generators()->rand48, &value);
    return value;
}

SIM_EXPORT long mrand48(void)
{
    long value;
    mrand48_r(&own_generators()->rand48, &value);
    return value;
}

SIM_EXPORT void srand48(long seed)
{
    srand48_r(seed, &own_generators()->rand48);
}

SIM_EXPORT unsigned short *seed48(unsigned short seed[3])
{
    struct drand48_data *rand48 = &own_generators()->rand48;
    seed48_r(seed, rand48);
    return rand48->__old_x;
}
