/* Preloaded into test jobs. Both libraries spin while they wait, and this turns that into sleep. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

unsigned ucp_worker_progress(void *worker);

/* Open MPI calls it under mpi_yield_when_idle. */
int sched_yield(void)
{
    return usleep(100);
}

/* MPICH's inner loop. */
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*real)(void *);
    if (real == NULL) {
        real = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
    }
    unsigned events = real(worker);
    if (events == 0) {
        usleep(100);
    }
    return events;
}
