/* syscall(): futexes, and the numbers that stand for other simulated calls. */
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/posix/time.h"

#define ARGUMENT_COUNT 6

static long futex_wait(const uint32_t *word, uint32_t expected, uint32_t bits, uint64_t deadline_ns)
{
    if (*word != expected) {
        return -EAGAIN;
    }
    bool woken = sim_address_wait_bits(word, bits, (struct sim_wait){.call = "futex"}, deadline_ns);
    return woken ? 0 : -ETIMEDOUT;
}

static long futex(const uint32_t *word, int operation, uint32_t value,
                  const struct timespec *timeout, uint32_t bits)
{
    clockid_t clock = (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return sim_timespec_is_valid(timeout)
                   ? futex_wait(word, value, SIM_ANY_BITS, sim_deadline_after(timeout))
                   : -EINVAL;
    case FUTEX_WAIT_BITSET:
        return sim_timespec_is_valid(timeout) && bits != 0
                   ? futex_wait(word, value, bits, sim_deadline_at(clock, timeout))
                   : -EINVAL;
    case FUTEX_WAKE:
        return sim_address_wake_bits(word, SIM_ANY_BITS, (int)sim_min(value, INT_MAX));
    case FUTEX_WAKE_BITSET:
        return sim_address_wake_bits(word, bits, (int)sim_min(value, INT_MAX));
    default:
        sim_refuse("futex operation %d is not supported in a simulation", operation);
    }
}

static bool would_escape(long number)
{
    static const long numbers[] = {
        SYS_fork,   SYS_vfork, SYS_clone,     SYS_clone3,          SYS_execve,         SYS_execveat,
        SYS_socket, SYS_exit,  SYS_nanosleep, SYS_clock_nanosleep, SYS_io_uring_setup, SYS_tgkill};
    for (size_t i = 0; i < SIM_COUNT(numbers); i++) {
        if (numbers[i] == number) {
            return true;
        }
    }
    return false;
}

SIM_EXPORT long syscall(long number, ...)
{
    long a[ARGUMENT_COUNT];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        a[i] = va_arg(arguments, long);
    }
    va_end(arguments);

    switch (sim_call_begin() ? number : -1) {
    case SYS_futex:
        return sim_result(futex((const uint32_t *)a[0], (int)a[1], (uint32_t)a[2],
                                (const struct timespec *)a[3], (uint32_t)a[5]));
    case SYS_gettid:
        return gettid();
    case SYS_getpid:
        return getpid();
    case SYS_sched_yield:
        return sched_yield();
    case SYS_clock_gettime:
        return clock_gettime((clockid_t)a[0], (struct timespec *)a[1]);
    case SYS_getrandom:
        return getrandom((void *)a[0], (size_t)a[1], (unsigned)a[2]);
    case SYS_read:
        return read((int)a[0], (void *)a[1], (size_t)a[2]);
    case SYS_write:
        return write((int)a[0], (const void *)a[1], (size_t)a[2]);
    case SYS_close:
        return close((int)a[0]);
    case SYS_exit_group:
        _exit((int)a[0]);
    default:
        if (sim_self != NULL && would_escape(number)) {
            sim_refuse("system call %ld is not supported in a simulation", number);
        }
        return SIM_REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    }
}
