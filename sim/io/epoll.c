/* epoll: level-triggered, edge-triggered and one-shot. A wait costs only what may be ready. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/scheduler.h"
#include "sim/io/descriptor.h"
#include "sim/io/real_file.h"
#include "sim/posix/time.h"

struct epoll {
    struct sim_file file;
    struct list interests;
    struct list candidates; /* Interests that may be ready, in the order noticed. */
};

struct interest {
    struct sim_watcher watcher;
    struct epoll *epoll;
    struct sim_file *target; /* No reference: closing the file ends the interest. */
    int fd;
    struct epoll_event request;
    bool has_fired_once;
    struct list node, candidate_node;
};

static struct epoll *epoll_of(struct sim_file *file)
{
    return container_of(file, struct epoll, file);
}

static uint32_t ready_events(const struct interest *interest)
{
    if (interest->has_fired_once) {
        return 0;
    }
    return (uint32_t)interest->target->ops->poll(interest->target) &
           (interest->request.events | EPOLLERR | EPOLLHUP);
}

static void notice(struct sim_watcher *watcher)
{
    struct interest *interest = container_of(watcher, struct interest, watcher);
    if (list_empty(&interest->candidate_node)) {
        list_push_back(&interest->epoll->candidates, &interest->candidate_node);
    }
    sim_file_notify(&interest->epoll->file, POLLIN);
}

static void forget(struct sim_watcher *watcher)
{
    struct interest *interest = container_of(watcher, struct interest, watcher);
    list_remove(&watcher->node);
    list_remove(&interest->node);
    list_remove(&interest->candidate_node);
    free(interest);
}

static int poll_epoll(struct sim_file *file)
{
    list_for_each (node, &epoll_of(file)->candidates) {
        if (ready_events(container_of(node, struct interest, candidate_node)) != 0) {
            return POLLIN;
        }
    }
    return 0;
}

static void destroy_epoll(struct sim_file *file)
{
    list_for_each (node, &epoll_of(file)->interests) {
        forget(&container_of(node, struct interest, node)->watcher);
    }
    free(epoll_of(file));
}

static const struct sim_file_ops epoll_ops = {.poll = poll_epoll, .destroy = destroy_epoll};

SIM_EXPORT int epoll_create1(int flags)
{
    if (!sim_call_begin()) {
        return SIM_REAL(epoll_create1)(flags);
    }
    struct epoll *epoll = sim_alloc(sizeof *epoll);
    sim_file_init(&epoll->file, &epoll_ops);
    list_init(&epoll->interests);
    list_init(&epoll->candidates);
    return sim_fd_open(&epoll->file, flags);
}

SIM_EXPORT int epoll_create(int size)
{
    return size > 0 ? epoll_create1(0) : (int)sim_result(-EINVAL);
}

static struct interest *find_interest(const struct epoll *epoll, struct sim_file *target, int fd)
{
    list_for_each (node, &target->watchers) {
        struct interest *interest = container_of(node, struct interest, watcher.node);
        if (interest->watcher.notify == notice && interest->epoll == epoll && interest->fd == fd) {
            return interest;
        }
    }
    return NULL;
}

static struct interest *add_interest(struct epoll *epoll, struct sim_file *target, int fd)
{
    struct interest *interest = sim_alloc(sizeof *interest);
    *interest = (struct interest){.watcher = {.notify = notice, .forget = forget},
                                  .epoll = epoll,
                                  .target = target,
                                  .fd = fd};
    list_init(&interest->candidate_node);
    list_push_back(&epoll->interests, &interest->node);
    list_push_back(&target->watchers, &interest->watcher.node);
    return interest;
}

static int arm(struct interest *interest, const struct epoll_event *request)
{
    interest->request = *request;
    interest->watcher.events = (int)(request->events & (EPOLLIN | EPOLLOUT | EPOLLRDHUP));
    interest->has_fired_once = false;
    if (ready_events(interest) != 0) {
        notice(&interest->watcher);
    }
    return 0;
}

static int control(struct sim_file *file, int operation, int fd, const struct epoll_event *request)
{
    struct sim_file *target = sim_fd_pollable(fd);
    if (file == NULL || target == NULL) {
        return -EBADF;
    }
    if (file->ops != &epoll_ops || file == target) {
        return -EINVAL;
    }
    struct interest *interest = find_interest(epoll_of(file), target, fd);
    switch (operation) {
    case EPOLL_CTL_ADD:
        return interest != NULL ? -EEXIST : arm(add_interest(epoll_of(file), target, fd), request);
    case EPOLL_CTL_MOD:
        return interest == NULL ? -ENOENT : arm(interest, request);
    case EPOLL_CTL_DEL:
        if (interest == NULL) {
            return -ENOENT;
        }
        forget(&interest->watcher);
        return 0;
    default:
        return -EINVAL;
    }
}

SIM_EXPORT int epoll_ctl(int epoll_fd, int operation, int fd, struct epoll_event *request)
{
    if (!sim_fd_call_begin(epoll_fd)) {
        return SIM_REAL(epoll_ctl)(epoll_fd, operation, fd, request);
    }
    return (int)sim_result(control(sim_fd_file(epoll_fd), operation, fd, request));
}

/* Level-triggered interests go to the back, so that a short array starves none. */
static int harvest(struct epoll *epoll, struct epoll_event *events, int capacity)
{
    struct list reported;
    list_init(&reported);
    int count = 0;
    for (struct list *node; count < capacity && (node = list_pop_front(&epoll->candidates));) {
        struct interest *interest = container_of(node, struct interest, candidate_node);
        uint32_t ready = ready_events(interest);
        if (ready == 0) {
            continue;
        }
        events[count++] = (struct epoll_event){ready, interest->request.data};
        interest->has_fired_once = (interest->request.events & EPOLLONESHOT) != 0;
        if ((interest->request.events & (EPOLLET | EPOLLONESHOT)) == 0) {
            list_push_back(&reported, node);
        }
    }
    list_splice(&epoll->candidates, &reported);
    return count;
}

static int wait_until(int fd, struct epoll_event *events, int capacity, uint64_t deadline_ns)
{
    sim_interruption_point();
    struct sim_file *file = sim_fd_file(fd);
    if (file == NULL || file->ops != &epoll_ops || capacity <= 0) {
        return (int)sim_result(file == NULL ? -EBADF : -EINVAL);
    }
    struct sim_file_hold hold;
    sim_file_hold(&hold, file);
    int count;
    do {
        count = harvest(epoll_of(file), events, capacity);
    } while (count == 0 && sim_file_wait(file, POLLIN, "epoll_wait", deadline_ns));
    sim_cleanup_pop(sim_self);
    return count;
}

SIM_EXPORT int epoll_wait(int fd, struct epoll_event *events, int capacity, int timeout_ms)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(epoll_wait)(fd, events, capacity, timeout_ms);
    }
    return wait_until(fd, events, capacity, sim_deadline_after_ms(timeout_ms));
}

SIM_EXPORT int epoll_pwait(int fd, struct epoll_event *events, int capacity, int timeout_ms,
                           const sigset_t *mask)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(epoll_pwait)(fd, events, capacity, timeout_ms, mask);
    }
    return wait_until(fd, events, capacity, sim_deadline_after_ms(timeout_ms));
}

SIM_EXPORT int epoll_pwait2(int fd, struct epoll_event *events, int capacity,
                            const struct timespec *timeout, const sigset_t *mask)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(epoll_pwait2)(fd, events, capacity, timeout, mask);
    }
    return wait_until(fd, events, capacity, sim_deadline_after(timeout));
}
