/* Faults and signals. Each process goes wrong in the way that its rank picks. */
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "tests/sim/programs/cases.h"

static int *volatile nowhere;
static volatile int zero;
static _Thread_local int marker;

static int recurse(const volatile char *caller)
{
    volatile char frame[1000] = {*caller};
    return zero != 0 ? 0 : recurse(frame) + frame[1];
}

static void go_wrong(void)
{
    marker = own_rank() + 1;
    usleep(10);
    switch (own_rank()) {
    case 0:
        *nowhere = 1;
        break;
    case 1:
        abort();
    case 2:
        assert(zero == 1);
        break;
    case 3:
        zero = marker / zero;
        break;
    case 4:
        zero = recurse("");
        break;
    case 5:
        raise(SIGBUS);
        break;
    default:
        sleep(1);
        puts("unharmed");
    }
}

CASE(unhandled_faults)
{
    go_wrong();
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *frame, void *count)
{
    (void)frame;
    ++*(int *)count;
    return _URC_NO_REASON;
}

static void report_and_stay(int signal, siginfo_t *info, void *context)
{
    (void)context;
    int frames = 0;
    CHECK(_Unwind_Backtrace(count_frame, &frames) == _URC_END_OF_STACK && frames > 5);
    usleep(100);
    CHECK(marker == own_rank() + 1 && info->si_signo == signal);
    printf("caught %s\n", sigabbrev_np(signal));
    pause();
}

CASE(handled_faults)
{
    static const int signals[] = {SIGSEGV, SIGABRT, SIGFPE, SIGBUS};
    struct sigaction action = {.sa_sigaction = report_and_stay, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++) {
        CHECK(sigaction(signals[i], &action, NULL) == 0);
    }
    go_wrong();
}

static void note(int signal)
{
    zero = signal;
}

CASE(alarm_and_abort_with_handlers_that_return)
{
    signal(SIGALRM, note);
    signal(SIGABRT, note);
    CHECK(alarm(3) == 0);
    CHECK_FAILS(pause(), EINTR);
    CHECK(zero == SIGALRM && now_ns() / SECOND == 3);
    abort();
}
