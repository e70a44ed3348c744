#include "sim/io/file.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "sim/core/pacing.h"
#include "sim/core/scheduler.h"
#include "sim/io/descriptor.h"
#include "sim/posix/signal.h"

struct file_wait {
    struct sim_cleanup cleanup;
    struct sim_thread_watcher watch;
};

void sim_file_init(struct sim_file *file, const struct sim_file_ops *ops)
{
    *file = (struct sim_file){.ops = ops,
                              .process = sim_self->process,
                              .references = 1,
                              .read_timeout_ns = SIM_NEVER,
                              .write_timeout_ns = SIM_NEVER};
    list_init(&file->watchers);
}

struct sim_file *sim_file_retain(struct sim_file *file)
{
    file->references++;
    return file;
}

void sim_file_release(struct sim_file *file)
{
    if (--file->references > 0) {
        return;
    }
    for (struct list *node; (node = list_pop_front(&file->watchers)) != NULL;) {
        struct sim_watcher *watcher = container_of(node, struct sim_watcher, node);
        watcher->forget(watcher);
    }
    file->ops->destroy(file);
}

void sim_file_notify(struct sim_file *file, int events)
{
    list_for_each (node, &file->watchers) {
        struct sim_watcher *watcher = container_of(node, struct sim_watcher, node);
        if ((events & (watcher->events | POLLERR | POLLHUP)) != 0) {
            watcher->notify(watcher);
        }
    }
    sim_stir(file->process);
}

static void end_hold(struct sim_cleanup *cleanup)
{
    sim_file_release(container_of(cleanup, struct sim_file_hold, cleanup)->file);
}

void sim_file_hold(struct sim_file_hold *hold, struct sim_file *file)
{
    *hold = (struct sim_file_hold){.cleanup.run = end_hold, .file = sim_file_retain(file)};
    sim_cleanup_push(&hold->cleanup);
}

static void wake_thread(struct sim_watcher *watcher)
{
    sim_wake(container_of(watcher, struct sim_thread_watcher, watcher)->thread);
}

void sim_file_watch(struct sim_thread_watcher *watch, struct sim_file *file, int events)
{
    *watch = (struct sim_thread_watcher){.watcher = {.events = events, .notify = wake_thread},
                                         .thread = sim_self,
                                         .file = sim_file_retain(file)};
    list_push_back(&file->watchers, &watch->watcher.node);
}

void sim_file_unwatch(struct sim_thread_watcher *watch)
{
    list_remove(&watch->watcher.node);
    sim_file_release(watch->file);
}

static void end_wait(struct sim_cleanup *cleanup)
{
    sim_file_unwatch(&container_of(cleanup, struct file_wait, cleanup)->watch);
}

bool sim_file_wait(struct sim_file *file, int events, const char *call, uint64_t deadline_ns)
{
    if (deadline_ns <= sim_now_ns()) {
        sim_call_was_fruitless();
        return false;
    }
    struct file_wait wait = {.cleanup.run = end_wait};
    sim_file_watch(&wait.watch, file, events);
    sim_cleanup_push(&wait.cleanup);
    bool woken = sim_wait((struct sim_wait){call, file->ops->describe, file}, deadline_ns);
    sim_cleanup_pop(sim_self);
    return woken;
}

uint64_t sim_file_deadline_ns(const struct sim_file *file, int flags, uint64_t timeout_ns)
{
    return file->is_nonblocking || (flags & MSG_DONTWAIT) != 0 ? 0 : sim_after_ns(timeout_ns);
}

static void charge(uint64_t (*cost_ns)(struct sim_file *, size_t), struct sim_file *file,
                   size_t bytes)
{
    if (cost_ns != NULL) {
        sim_spend_ns(cost_ns(file, bytes));
    }
}

static ssize_t read_file(struct sim_file *file, struct sim_buffer *to, int flags, const char *call)
{
    uint64_t deadline_ns = sim_file_deadline_ns(file, flags, file->read_timeout_ns);
    bool wants_all = (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    ssize_t total = 0;
    for (;;) {
        ssize_t result = file->ops->read(file, to, flags);
        if (result > 0) {
            /* A loop may peek until the rest of a header has come. */
            ((flags & MSG_PEEK) != 0 ? sim_call_was_fruitless : sim_call_was_fruitful)();
            charge(file->ops->read_cost_ns, file, (size_t)result);
            total += result;
            if (!wants_all || to->remaining == 0) {
                return total;
            }
        } else if (result != -EAGAIN || !sim_file_wait(file, POLLIN, call, deadline_ns)) {
            return total > 0 ? total : result;
        }
    }
}

static ssize_t write_file(struct sim_file *file, struct sim_buffer *from, int flags,
                          const char *call)
{
    uint64_t deadline_ns = sim_file_deadline_ns(file, flags, file->write_timeout_ns);
    ssize_t total = 0;
    for (;;) {
        charge(file->ops->write_cost_ns, file, from->remaining);
        ssize_t result = file->ops->write(file, from);
        if (result >= 0) {
            (result > 0 ? sim_call_was_fruitful : sim_call_was_fruitless)();
            total += result;
            if (from->remaining == 0 || deadline_ns == 0) {
                return total;
            }
        } else if (result != -EAGAIN || !sim_file_wait(file, POLLOUT, call, deadline_ns)) {
            return total > 0 ? total : result;
        }
    }
}

ssize_t sim_fd_read(int fd, struct sim_buffer to, int flags, const char *call)
{
    sim_interruption_point();
    struct sim_file *file = sim_fd_file(fd);
    if (file == NULL || file->ops->read == NULL) {
        return -EBADF;
    }
    if (to.remaining == 0) {
        return 0;
    }
    struct sim_file_hold hold;
    sim_file_hold(&hold, file);
    ssize_t result = read_file(file, &to, flags, call);
    sim_cleanup_pop(sim_self);
    return result;
}

ssize_t sim_fd_write(int fd, struct sim_buffer from, int flags, const char *call)
{
    sim_interruption_point();
    struct sim_file *file = sim_fd_file(fd);
    if (file == NULL || file->ops->write == NULL) {
        return -EBADF;
    }
    struct sim_file_hold hold;
    sim_file_hold(&hold, file);
    ssize_t result = write_file(file, &from, flags, call);
    sim_cleanup_pop(sim_self);
    if (result == -EPIPE && (flags & MSG_NOSIGNAL) == 0) {
        sim_signal_raise(SIGPIPE);
    }
    return result;
}
