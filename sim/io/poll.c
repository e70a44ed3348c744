/* poll() and select(). */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/scheduler.h"
#include "sim/io/real_file.h"
#include "sim/posix/time.h"

_Noreturn void __chk_fail(void);
int __poll_chk(struct pollfd *queries, nfds_t count, int timeout_ms, size_t capacity);
int __ppoll_chk(struct pollfd *queries, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t capacity);

struct watches {
    struct sim_cleanup cleanup;
    size_t count;
    struct sim_thread_watcher each[];
};

/* Files speak only of POLLIN and POLLOUT; these are other names for them. */
static int with_synonyms(int events)
{
    return events | ((events & (POLLIN | POLLRDNORM)) != 0 ? POLLIN | POLLRDNORM : 0) |
           ((events & (POLLOUT | POLLWRNORM)) != 0 ? POLLOUT | POLLWRNORM : 0);
}

static int scan(struct pollfd *queries, size_t count)
{
    int ready = 0;
    for (struct pollfd *query = queries; query < queries + count; query++) {
        query->revents = 0;
        if (query->fd >= 0) {
            struct sim_file *file = sim_fd_pollable(query->fd);
            int events = file == NULL ? POLLNVAL : with_synonyms(file->ops->poll(file));
            query->revents = (short)(events & (query->events | POLLERR | POLLHUP | POLLNVAL));
        }
        ready += query->revents != 0;
    }
    return ready;
}

static void end_watches(struct sim_cleanup *cleanup)
{
    struct watches *watches = container_of(cleanup, struct watches, cleanup);
    for (size_t i = 0; i < watches->count; i++) {
        sim_file_unwatch(&watches->each[i]);
    }
    free(watches);
}

static void describe_watches(const void *subject, char *text, size_t capacity)
{
    const struct watches *watches = subject;
    size_t used = 0;
    text[0] = '\0';
    for (size_t i = 0; i < watches->count && used + sizeof " or " < capacity; i++) {
        const struct sim_file *file = watches->each[i].file;
        if (file->ops->describe != NULL) {
            used += (size_t)snprintf(text + used, capacity - used, "%s", used > 0 ? " or " : "");
            file->ops->describe(file, text + used, capacity - used);
            used = strlen(text);
        }
    }
}

static void wait_for_any(const struct pollfd *queries, size_t count, const char *call,
                         uint64_t deadline_ns)
{
    struct watches *watches = sim_alloc(sizeof *watches + count * sizeof watches->each[0]);
    watches->cleanup.run = end_watches;
    for (size_t i = 0; i < count; i++) {
        if (queries[i].fd >= 0) {
            sim_file_watch(&watches->each[watches->count++], sim_fd_pollable(queries[i].fd),
                           with_synonyms(queries[i].events));
        }
    }
    sim_cleanup_push(&watches->cleanup);
    sim_wait((struct sim_wait){call, describe_watches, watches}, deadline_ns);
    sim_cleanup_pop(sim_self);
}

static int poll_until(struct pollfd *queries, size_t count, const char *call, uint64_t deadline_ns)
{
    sim_interruption_point();
    int ready;
    while ((ready = scan(queries, count)) == 0 && deadline_ns > sim_now_ns()) {
        wait_for_any(queries, count, call, deadline_ns);
    }
    if (ready == 0) {
        sim_call_was_fruitless();
    }
    return ready;
}

SIM_EXPORT int poll(struct pollfd *queries, nfds_t count, int timeout_ms)
{
    if (!sim_call_begin()) {
        return SIM_REAL(poll)(queries, count, timeout_ms);
    }
    return poll_until(queries, count, "poll", sim_deadline_after_ms(timeout_ms));
}

SIM_EXPORT int ppoll(struct pollfd *queries, nfds_t count, const struct timespec *timeout,
                     const sigset_t *mask)
{
    if (!sim_call_begin()) {
        return SIM_REAL(ppoll)(queries, count, timeout, mask);
    }
    if (!sim_timespec_is_valid(timeout)) {
        return (int)sim_result(-EINVAL);
    }
    return poll_until(queries, count, "ppoll", sim_deadline_after(timeout));
}

SIM_EXPORT int __poll_chk(struct pollfd *queries, nfds_t count, int timeout_ms, size_t capacity)
{
    if (capacity / sizeof *queries < count) {
        __chk_fail();
    }
    return poll(queries, count, timeout_ms);
}

SIM_EXPORT int __ppoll_chk(struct pollfd *queries, nfds_t count, const struct timespec *timeout,
                           const sigset_t *mask, size_t capacity)
{
    if (capacity / sizeof *queries < count) {
        __chk_fail();
    }
    return ppoll(queries, count, timeout, mask);
}

/* By position in select()'s arguments: what each set asks for, and what satisfies it. */
#define SET_COUNT 3
static const short set_asks[SET_COUNT] = {POLLIN, POLLOUT, POLLPRI};
static const short set_accepts[SET_COUNT] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR,
                                             POLLPRI};

static size_t sets_to_queries(int limit, fd_set *const sets[SET_COUNT], struct pollfd *queries)
{
    size_t count = 0;
    for (int fd = 0; fd < limit; fd++) {
        int events = 0;
        for (size_t i = 0; i < SET_COUNT; i++) {
            events |= sets[i] != NULL && FD_ISSET(fd, sets[i]) ? set_asks[i] : 0;
        }
        if (events != 0) {
            queries[count++] = (struct pollfd){.fd = fd, .events = (short)events};
        }
    }
    return count;
}

static int queries_to_sets(const struct pollfd *queries, size_t count,
                           fd_set *const sets[SET_COUNT])
{
    int ready = 0;
    for (const struct pollfd *query = queries; query < queries + count; query++) {
        if ((query->revents & POLLNVAL) != 0) {
            return -EBADF;
        }
        for (size_t i = 0; i < SET_COUNT; i++) {
            if (sets[i] == NULL || (query->events & set_asks[i]) == 0) {
                continue;
            }
            if ((query->revents & set_accepts[i]) != 0) {
                ready++;
            } else {
                FD_CLR(query->fd, sets[i]);
            }
        }
    }
    return ready;
}

static int select_until(int limit, fd_set *const sets[SET_COUNT], uint64_t deadline_ns)
{
    if (limit < 0) {
        return (int)sim_result(-EINVAL);
    }
    struct pollfd queries[FD_SETSIZE];
    size_t count = sets_to_queries(limit < FD_SETSIZE ? limit : FD_SETSIZE, sets, queries);
    poll_until(queries, count, "select", deadline_ns);
    return (int)sim_result(queries_to_sets(queries, count, sets));
}

SIM_EXPORT int select(int limit, fd_set *reads, fd_set *writes, fd_set *exceptions,
                      struct timeval *timeout)
{
    if (!sim_call_begin()) {
        return SIM_REAL(select)(limit, reads, writes, exceptions, timeout);
    }
    uint64_t deadline_ns = timeout == NULL ? SIM_NEVER : sim_after_ns(sim_timeval_ns(timeout));
    int result = select_until(limit, (fd_set *[]){reads, writes, exceptions}, deadline_ns);
    if (timeout != NULL) {
        *timeout = sim_timeval_of(deadline_ns - sim_min(deadline_ns, sim_now_ns()));
    }
    return result;
}

SIM_EXPORT int pselect(int limit, fd_set *reads, fd_set *writes, fd_set *exceptions,
                       const struct timespec *timeout, const sigset_t *mask)
{
    if (!sim_call_begin()) {
        return SIM_REAL(pselect)(limit, reads, writes, exceptions, timeout, mask);
    }
    if (!sim_timespec_is_valid(timeout)) {
        return (int)sim_result(-EINVAL);
    }
    return select_until(limit, (fd_set *[]){reads, writes, exceptions},
                        sim_deadline_after(timeout));
}
