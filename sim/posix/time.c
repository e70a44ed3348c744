/* Clocks and sleeps. Every clock runs at the rate of virtual time, the processor-time clocks too,
 * so that a loop which watches one comes to an end. */
#include "sim/posix/time.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/times.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/policy.h"
#include "sim/core/scheduler.h"

#define REALTIME_EPOCH_NS (1704067200 * SIM_SECOND) /* The start of 2024, UTC. */
#define CLOCK_TICK_NS (10 * SIM_MS)

bool sim_timespec_is_valid(const struct timespec *time)
{
    return time == NULL || (time->tv_sec >= 0 && (uint64_t)time->tv_nsec < SIM_SECOND);
}

uint64_t sim_timespec_ns(const struct timespec *time)
{
    if (time->tv_sec < 0) {
        return 0;
    }
    return (uint64_t)time->tv_sec >= SIM_NEVER / SIM_SECOND / 2
               ? SIM_NEVER
               : (uint64_t)time->tv_sec * SIM_SECOND + (uint64_t)time->tv_nsec;
}

uint64_t sim_timeval_ns(const struct timeval *time)
{
    return sim_timespec_ns(&(struct timespec){time->tv_sec, time->tv_usec * (long)SIM_US});
}

struct timespec sim_timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SIM_SECOND), (long)(ns % SIM_SECOND)};
}

struct timeval sim_timeval_of(uint64_t ns)
{
    return (struct timeval){(time_t)(ns / SIM_SECOND), (long)(ns % SIM_SECOND / SIM_US)};
}

static uint64_t epoch_ns(clockid_t clock)
{
    bool tells_the_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                          clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return tells_the_date ? REALTIME_EPOCH_NS : 0;
}

uint64_t sim_deadline_at(clockid_t clock, const struct timespec *time)
{
    uint64_t ns = time == NULL ? SIM_NEVER : sim_timespec_ns(time);
    return ns == SIM_NEVER ? SIM_NEVER : ns - sim_min(ns, epoch_ns(clock));
}

uint64_t sim_deadline_after(const struct timespec *timeout)
{
    return timeout == NULL ? SIM_NEVER : sim_after_ns(sim_timespec_ns(timeout));
}

uint64_t sim_deadline_after_ms(int timeout_ms)
{
    return timeout_ms < 0 ? SIM_NEVER : sim_after_ns((uint64_t)timeout_ms * SIM_MS);
}

static uint64_t read_clock_ns(clockid_t clock)
{
    sim_call_was_fruitless();
    return epoch_ns(clock) + sim_now_ns();
}

SIM_EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!sim_call_begin()) {
        return SIM_REAL(clock_gettime)(clock, time);
    }
    *time = sim_timespec_of(read_clock_ns(clock));
    return 0;
}

SIM_EXPORT int clock_getres(clockid_t clock, struct timespec *resolution)
{
    int result = SIM_REAL(clock_getres)(clock, resolution);
    if (sim_self != NULL && result == 0 && resolution != NULL) {
        *resolution = sim_timespec_of(1);
    }
    return result;
}

SIM_EXPORT int gettimeofday(struct timeval *time, void *zone)
{
    if (!sim_call_begin()) {
        return SIM_REAL(gettimeofday)(time, zone);
    }
    *time = sim_timeval_of(read_clock_ns(CLOCK_REALTIME));
    if (zone != NULL) {
        *(struct timezone *)zone = (struct timezone){0};
    }
    return 0;
}

SIM_EXPORT time_t time(time_t *copy)
{
    if (!sim_call_begin()) {
        return SIM_REAL(time)(copy);
    }
    time_t seconds = (time_t)(read_clock_ns(CLOCK_REALTIME) / SIM_SECOND);
    if (copy != NULL) {
        *copy = seconds;
    }
    return seconds;
}

SIM_EXPORT int timespec_get(struct timespec *time, int base)
{
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

SIM_EXPORT clock_t clock(void)
{
    if (!sim_call_begin()) {
        return SIM_REAL(clock)();
    }
    return (clock_t)(read_clock_ns(CLOCK_MONOTONIC) / (SIM_SECOND / CLOCKS_PER_SEC));
}

SIM_EXPORT clock_t times(struct tms *used)
{
    if (!sim_call_begin()) {
        return SIM_REAL(times)(used);
    }
    clock_t ticks = (clock_t)(read_clock_ns(CLOCK_MONOTONIC) / CLOCK_TICK_NS);
    if (used != NULL) {
        *used = (struct tms){.tms_utime = ticks};
    }
    return ticks;
}

SIM_EXPORT int getrusage(__rusage_who_t who, struct rusage *usage)
{
    if (!sim_call_begin()) {
        return SIM_REAL(getrusage)(who, usage);
    }
    uint64_t used_ns = who == RUSAGE_CHILDREN ? 0 : read_clock_ns(CLOCK_MONOTONIC);
    *usage = (struct rusage){.ru_utime = sim_timeval_of(used_ns)};
    return 0;
}

static int yield(void)
{
    sim_policy_demote(sim_self);
    sim_yield();
    sim_call_was_fruitless();
    return 0;
}

/* A sleep of no length is a yield. */
static int sleep_until(const char *call, uint64_t deadline_ns)
{
    sim_interruption_point();
    if (deadline_ns <= sim_now_ns()) {
        return yield();
    }
    sim_sleep_until(call, deadline_ns);
    return 0;
}

SIM_EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                               struct timespec *left)
{
    if (!sim_call_begin()) {
        return SIM_REAL(clock_nanosleep)(clock, flags, time, left);
    }
    if (!sim_timespec_is_valid(time)) {
        return EINVAL;
    }
    bool is_absolute = (flags & TIMER_ABSTIME) != 0;
    return sleep_until("clock_nanosleep",
                       is_absolute ? sim_deadline_at(clock, time) : sim_deadline_after(time));
}

SIM_EXPORT int nanosleep(const struct timespec *time, struct timespec *left)
{
    if (!sim_call_begin()) {
        return SIM_REAL(nanosleep)(time, left);
    }
    return sim_timespec_is_valid(time) ? sleep_until("nanosleep", sim_deadline_after(time))
                                       : (int)sim_result(-EINVAL);
}

SIM_EXPORT int usleep(useconds_t us)
{
    return sim_call_begin() ? sleep_until("usleep", sim_after_ns(us * SIM_US))
                            : SIM_REAL(usleep)(us);
}

SIM_EXPORT unsigned sleep(unsigned seconds)
{
    return sim_call_begin() ? (unsigned)sleep_until("sleep", sim_after_ns(seconds * SIM_SECOND))
                            : SIM_REAL(sleep)(seconds);
}

SIM_EXPORT int sched_yield(void)
{
    return sim_call_begin() ? yield() : SIM_REAL(sched_yield)();
}

void sim_pause_real_ns(uint64_t ns)
{
    struct timespec left = sim_timespec_of(ns);
    while (SIM_REAL(nanosleep)(&left, &left) != 0 && errno == EINTR) {
    }
}

/* Not through libc, whose fast path reads the counter that is trapped. */
int64_t sim_real_processor_ns(void)
{
    struct timespec used = {0};
    SIM_REAL(syscall)(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * (int64_t)SIM_SECOND + used.tv_nsec;
}
