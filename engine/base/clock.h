/* Time in nanoseconds. What the engine reads here may pace a wait, but never steer a protocol. */
#ifndef HANGAR_BASE_CLOCK_H
#define HANGAR_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND INT64_C(1000000000)

/* Saturates, since programs pass deadlines that mean "never". */
static inline int64_t timespec_to_ns(const struct timespec *time)
{
    if (time->tv_sec >= INT64_MAX / 2 / NS_PER_SECOND) {
        return INT64_MAX / 2;
    }
    return time->tv_sec * NS_PER_SECOND + time->tv_nsec;
}

static inline struct timespec timespec_from_ns(int64_t ns)
{
    struct timespec time = {ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    return time;
}

static inline int64_t clock_now_ns(clockid_t clock)
{
    struct timespec now = {0, 0};
    clock_gettime(clock, &now);
    return timespec_to_ns(&now);
}

#endif
