/* For a build without libpmix's headers. Nothing is called after an open that failed. */
#include "cli/cluster/exchange.h"

#include "cli/support/report.h"

static bool refuse(void)
{
    return report_refusal("a PMIx launcher started this process, but this Hangar was built without "
                          "PMIx; install libpmix-dev and build it again");
}

bool exchange_open(struct exchange_place *place)
{
    (void)place;
    return refuse();
}

bool exchange_put(enum exchange_reach reach, const char *key, const void *value, size_t bytes)
{
    (void)reach, (void)key, (void)value, (void)bytes;
    return refuse();
}

bool exchange_fence(void)
{
    return refuse();
}

void *exchange_get(uint32_t rank, const char *key, size_t least_bytes)
{
    (void)rank, (void)key, (void)least_bytes;
    refuse();
    return NULL;
}

void exchange_close(void)
{
}
