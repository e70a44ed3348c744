#include "sim/core/watchdog.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"

#define DEFAULT_PATIENCE_NS (20 * SIM_SECOND)
#define TICKS_OF_PATIENCE 4

static char notice[320];
static size_t notice_bytes;

static void on_tick(int signal)
{
    (void)signal;
    static uint64_t last_count;
    static unsigned quiet_ticks;
    quiet_ticks = sim_activity_count == last_count && sim_self != NULL ? quiet_ticks + 1 : 0;
    last_count = sim_activity_count;
    if (quiet_ticks == TICKS_OF_PATIENCE) {
        int saved_errno = errno;
        SIM_REAL(write)(STDERR_FILENO, notice, notice_bytes);
        SIM_REAL(setitimer)(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
        errno = saved_errno;
    }
}

void sim_watchdog_start(uint64_t patience_ns)
{
    patience_ns = patience_ns == 0 ? DEFAULT_PATIENCE_NS : patience_ns;
    notice_bytes = (size_t)snprintf(
        notice, sizeof notice,
        "hangar: a simulated thread has run for %g s without making a call. If it is computing, "
        "all is well. If it spins on memory, nothing else can run: put sched_yield() in the "
        "loop.\n",
        (double)patience_ns / SIM_SECOND);
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART | SA_ONSTACK};
    SIM_REAL(sigaction)(SIGVTALRM, &action, NULL);
    uint64_t tick_ns = patience_ns / TICKS_OF_PATIENCE;
    struct timeval tick = {(time_t)(tick_ns / SIM_SECOND), (long)(tick_ns % SIM_SECOND / SIM_US)};
    SIM_REAL(setitimer)(ITIMER_VIRTUAL, &(struct itimerval){tick, tick}, NULL);
}
