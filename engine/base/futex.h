/* Sleeping on a word. It works across processes, and sim supplies it too. */
#ifndef HANGAR_BASE_FUTEX_H
#define HANGAR_BASE_FUTEX_H

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Sleeps while *word is `expected`, at most for `timeout` if given. May return early. */
static inline void futex_wait(_Atomic(uint32_t) *word, uint32_t expected,
                              const struct timespec *timeout)
{
    syscall(SYS_futex, word, FUTEX_WAIT, expected, timeout, NULL, 0);
}

static inline void futex_wake_all(_Atomic(uint32_t) *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

#endif
