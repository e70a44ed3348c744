/* Calls that would leave the simulation, block the real thread or break determinism. Each stops
 * the run with its name. No header declares them here, so that one shape serves for all. */
#include "sim/core/base.h"
#include "sim/core/thread.h"

typedef long forwarded_fn(long, long, long, long, long, long);

static forwarded_fn *outside_only(const char *name)
{
    if (sim_self != NULL) {
        sim_refuse("%s is not supported in a simulation", name);
    }
    return (forwarded_fn *)sim_real_symbol(name);
}

#define UNSUPPORTED(name) \
    SIM_EXPORT forwarded_fn sim_unsupported_##name __asm__(#name); \
    long sim_unsupported_##name(long a, long b, long c, long d, long e, long f) \
    { \
        return outside_only(#name)(a, b, c, d, e, f); \
    }

/* New real processes and threads. */
UNSUPPORTED(fork)
UNSUPPORTED(vfork)
UNSUPPORTED(_Fork)
UNSUPPORTED(clone)
UNSUPPORTED(daemon)
UNSUPPORTED(forkpty)
UNSUPPORTED(system)
UNSUPPORTED(popen)
UNSUPPORTED(posix_spawn)
UNSUPPORTED(posix_spawnp)
UNSUPPORTED(execl)
UNSUPPORTED(execle)
UNSUPPORTED(execlp)
UNSUPPORTED(execv)
UNSUPPORTED(execve)
UNSUPPORTED(execvp)
UNSUPPORTED(execvpe)
UNSUPPORTED(fexecve)
UNSUPPORTED(thrd_create)
UNSUPPORTED(aio_read)
UNSUPPORTED(aio_write)

/* Real timers, and waits for real signals. */
UNSUPPORTED(setitimer)
UNSUPPORTED(ualarm)
UNSUPPORTED(timer_create)
UNSUPPORTED(signalfd)
UNSUPPORTED(sigsuspend)
UNSUPPORTED(sigwait)
UNSUPPORTED(sigwaitinfo)
UNSUPPORTED(sigtimedwait)

/* Name look-ups that libc would send to the real network. */
UNSUPPORTED(getaddrinfo_a)
UNSUPPORTED(gethostbyname2)
UNSUPPORTED(gethostbyname_r)
UNSUPPORTED(gethostbyname2_r)
UNSUPPORTED(gethostbyaddr_r)
UNSUPPORTED(res_query)
UNSUPPORTED(res_search)
