/* The program's clocks and sleeps. A replay gives the recorded readings and skips the sleeps. */
#include <errno.h>
#include <sys/time.h>

#include "engine/base/clock.h"
#include "engine/base/futex.h"
#include "engine/base/meter.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/log_writer.h"
#include "replay/gate/outcomes.h"
#include "replay/gate/park.h"
#include "replay/interpose/interpose.h"

static int read_clock(const void *caller, clockid_t clock, struct timespec *now)
{
    struct gate_thread *self = program_thread();
    int result = NEXT(clock_gettime)(clock, now);
    if (self != NULL && result == 0) {
        gate_call_begin(CALL_CLOCK, caller, NULL, 0, NULL, 0);
        *now = timespec_from_ns(outcome_clock(self, clock, timespec_to_ns(now)));
        gate_call_end();
    }
    return result;
}

INTERPOSED int clock_gettime(clockid_t clock, struct timespec *now)
{
    return read_clock(CALLER, clock, now);
}

INTERPOSED int timespec_get(struct timespec *now, int base)
{
    return base == TIME_UTC && read_clock(CALLER, CLOCK_REALTIME, now) == 0 ? base : 0;
}

INTERPOSED int gettimeofday(struct timeval *now, void *zone)
{
    struct timespec exact;
    if (zone != NULL) {
        NEXT(gettimeofday)(now, zone);
    }
    int result = read_clock(CALLER, CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return result;
}

INTERPOSED time_t time(time_t *seconds)
{
    struct timespec now;
    read_clock(CALLER, CLOCK_REALTIME, &now);
    if (seconds != NULL) {
        *seconds = now.tv_sec;
    }
    return now.tv_sec;
}

INTERPOSED clock_t clock(void)
{
    struct timespec used;
    if (read_clock(CALLER, CLOCK_PROCESS_CPUTIME_ID, &used) != 0) {
        return (clock_t)-1;
    }
    return timespec_to_ns(&used) / (NS_PER_SECOND / CLOCKS_PER_SEC);
}

void interpose_count_sleep(struct gate_thread *self)
{
    struct board_thread *record = self->record;
    record->repeated_sleeps = record->site == self->sleep_site ? record->repeated_sleeps + 1 : 1;
    self->sleep_site = record->site;
    record->sleeps++;
}

/* Returns 0, EINTR or ECANCELED. */
static int really_sleep(struct gate_thread *self, int64_t *left_ns)
{
    int program_errno = errno;
    int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + *left_ns;
    bool polling = self->record->wait.polling; /* What it polls for says more than "asleep". */
    if (!polling) {
        self->record->woken = 0;
        park_describe(self, WAIT_SLEEP);
        park_publish(self);
    }
    int result = 0;
    for (;;) {
        uint32_t cancelled = self->cancelled;
        result = interpose_cancelled(self) ? ECANCELED : result;
        if (result != 0 || *left_ns <= 0) {
            break;
        }
        struct timespec left = timespec_from_ns(*left_ns);
        errno = 0;
        futex_wait(&self->cancelled, cancelled, &left);
        result = errno == EINTR ? EINTR : 0;
        *left_ns = errno == ETIMEDOUT ? 0 : deadline_ns - clock_now_ns(CLOCK_MONOTONIC);
    }
    if (!polling) {
        park_finish(self);
    }
    errno = program_errno;
    return result;
}

static bool is_valid(const struct timespec *time)
{
    return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < NS_PER_SECOND;
}

/* As clock_nanosleep(). */
static int sleep_call(const void *caller, clockid_t clock, int flags,
                      const struct timespec *request, struct timespec *remainder)
{
    struct gate_thread *self = program_thread();
    if (self == NULL || !is_valid(request)) {
        return NEXT(clock_nanosleep)(clock, flags, request, remainder);
    }
    gate_call_begin(CALL_SLEEP, caller, NULL, 0, NULL, 0);
    interpose_count_sleep(self);
    const struct record *recorded = outcome_expect(self, OUTCOME_SLEEP, "slept");
    struct record outcome = {OUTCOME_SLEEP, {timespec_to_ns(request)}};
    int64_t left_ns = 0;
    if (recorded != NULL) {
        outcome = *recorded;
        METERED(meter_replay_sleep(outcome.fields[1] == 0 ? outcome.fields[0] : 0));
    } else {
        if (flags == TIMER_ABSTIME) {
            struct timespec deadline = outcome_real_deadline(self->rank, clock, request);
            outcome.fields[0] = timespec_to_ns(&deadline) - clock_now_ns(clock);
        }
        METERED(outcome.fields[0] = meter_scale_ns(outcome.fields[0]));
        left_ns = outcome.fields[0];
        outcome.fields[1] = really_sleep(self, &left_ns);
        gate_stop_if_frozen(self);
    }
    log_record(self, STREAM_OUTCOMES, &outcome);
    if (recorded != NULL) {
        log_consume(self, STREAM_OUTCOMES);
    }
    if (outcome.fields[1] == EINTR && remainder != NULL && flags != TIMER_ABSTIME) {
        *remainder = timespec_from_ns(left_ns > 0 ? left_ns : 0);
    }
    return interpose_end_cancellable(self, (int)outcome.fields[1]);
}

static int as_errno(int result)
{
    if (result != 0) {
        errno = result;
    }
    return result != 0 ? -1 : 0;
}

INTERPOSED int clock_nanosleep(clockid_t clock, int flags, const struct timespec *request,
                               struct timespec *remainder)
{
    return sleep_call(CALLER, clock, flags, request, remainder);
}

INTERPOSED int nanosleep(const struct timespec *request, struct timespec *remainder)
{
    return as_errno(sleep_call(CALLER, CLOCK_MONOTONIC, 0, request, remainder));
}

INTERPOSED int usleep(useconds_t microseconds)
{
    struct timespec request = timespec_from_ns((int64_t)microseconds * 1000);
    return as_errno(sleep_call(CALLER, CLOCK_MONOTONIC, 0, &request, NULL));
}

INTERPOSED unsigned sleep(unsigned seconds)
{
    struct timespec left = {0};
    sleep_call(CALLER, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_sec = seconds}, &left);
    return (unsigned)left.tv_sec;
}
