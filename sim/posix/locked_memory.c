#include "sim/posix/locked_memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/thread.h"

struct locked_memory {
    bool is_limited;
    struct rlimit limit;
    uint64_t pinned_bytes;
};

static struct sim_local accounts = {.bytes = sizeof(struct locked_memory)};
static uintptr_t heap_start;

__attribute__((constructor)) static void note_heap_start(void)
{
    heap_start = (uintptr_t)sbrk(0);
}

static struct rlimit limit_of(const struct locked_memory *account)
{
    return account->is_limited ? account->limit : (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
}

static uint64_t spanned_bytes(const void *address, size_t bytes)
{
    uintptr_t start = (uintptr_t)address;
    return sim_round_up(start + bytes, SIM_PAGE_BYTES) - sim_round_down(start, SIM_PAGE_BYTES);
}

/* These futex operations wake nobody and change nothing, but fail on a word out of reach. */
static bool can_reach(uintptr_t word, bool for_writing)
{
    int operation = (for_writing ? FUTEX_WAKE_OP : FUTEX_CMP_REQUEUE) | FUTEX_PRIVATE_FLAG;
    int add_nothing = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0);
    return SIM_REAL(syscall)(SYS_futex, word, operation, 0, 0, word, add_nothing) >= 0 ||
           errno != EFAULT;
}

/* Only the first page has its protection tried, since that makes a page resident. */
static bool is_accessible(const void *address, size_t bytes, bool for_writing)
{
    uintptr_t start = (uintptr_t)address;
    if (start >= heap_start && start + bytes <= (uintptr_t)sbrk(0)) {
        return true;
    }
    uintptr_t page = sim_round_down(start, SIM_PAGE_BYTES);
    return SIM_REAL(msync)((void *)page, spanned_bytes(address, bytes), MS_ASYNC) == 0 &&
           can_reach(page, for_writing);
}

int sim_memory_pin(const void *address, size_t bytes, bool for_writing)
{
    struct locked_memory *account = sim_local(sim_self->process, &accounts);
    rlim_t limit_bytes = limit_of(account).rlim_cur;
    uintptr_t end = (uintptr_t)address + bytes;
    if (end < bytes || sim_round_up(end, SIM_PAGE_BYTES) < end) {
        return EINVAL;
    }
    if (limit_bytes == 0) {
        return EPERM;
    }
    uint64_t charge_bytes = spanned_bytes(address, bytes);
    if (charge_bytes == 0) {
        return EINVAL;
    }
    if (account->pinned_bytes + charge_bytes > limit_bytes) {
        return ENOMEM;
    }
    if (!is_accessible(address, bytes, for_writing)) {
        return EFAULT;
    }
    account->pinned_bytes += charge_bytes;
    return 0;
}

void sim_memory_unpin(struct sim_process *process, const void *address, size_t bytes)
{
    if (!process->has_ended) {
        struct locked_memory *account = sim_local(process, &accounts);
        account->pinned_bytes -= spanned_bytes(address, bytes);
    }
}

static int exchange_limit(const struct rlimit *wanted, struct rlimit *old)
{
    struct locked_memory *account = sim_local(sim_self->process, &accounts);
    struct rlimit before = limit_of(account);
    if (wanted != NULL) {
        if (wanted->rlim_cur > wanted->rlim_max) {
            return -EINVAL;
        }
        if (wanted->rlim_max > before.rlim_max) {
            return -EPERM;
        }
        account->limit = *wanted;
        account->is_limited = true;
    }
    if (old != NULL) {
        *old = before;
    }
    return 0;
}

SIM_EXPORT int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *wanted,
                       struct rlimit *old)
{
    bool is_own = sim_self != NULL && (pid == 0 || pid == sim_self->process->pid);
    return is_own && resource == RLIMIT_MEMLOCK
               ? (int)sim_result(exchange_limit(wanted, old))
               : SIM_REAL(prlimit)(is_own ? 0 : pid, resource, wanted, old);
}
SIM_ALIAS(prlimit64, prlimit);

SIM_EXPORT int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    return prlimit(0, resource, NULL, limit);
}
SIM_ALIAS(getrlimit64, getrlimit);

SIM_EXPORT int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    return prlimit(0, resource, limit, NULL);
}
SIM_ALIAS(setrlimit64, setrlimit);
