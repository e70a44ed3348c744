/* pthread_once. Built with -fexceptions, because std::call_once may throw through it. */
#include <pthread.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"

/* libc's values, so that what was done before the simulation began stays done. */
enum {
    NOT_STARTED,
    IN_PROGRESS,
    DONE,
};

static void end_attempt(pthread_once_t **attempted)
{
    if (**attempted != DONE) {
        **attempted = NOT_STARTED;
    }
    sim_address_wake_all(*attempted);
}

SIM_EXPORT int pthread_once(pthread_once_t *once, void (*initialise)(void))
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_once)(once, initialise);
    }
    while (*once == IN_PROGRESS) {
        sim_address_wait(once, "pthread_once", SIM_NEVER);
    }
    if (*once == NOT_STARTED) {
        pthread_once_t *attempted __attribute__((cleanup(end_attempt))) = once;
        *attempted = IN_PROGRESS;
        initialise();
        *attempted = DONE;
    }
    return 0;
}
