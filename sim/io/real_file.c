#include "sim/io/real_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/scheduler.h"
#include "sim/io/descriptor.h"

struct real_file {
    struct sim_file file;
    int fd;
    bool owns_fd;
    struct list node;
};

struct real_fd {
    struct sim_file *file; /* Made when it is first polled. */
    bool is_inherited;
};

static struct list real_files = {&real_files, &real_files};
static struct real_fd *real_fds;
static size_t real_fd_capacity;

static struct real_file *real_of(const struct sim_file *file)
{
    return container_of(file, struct real_file, file);
}

static int poll_real(struct sim_file *file)
{
    struct pollfd query = {.fd = real_of(file)->fd, .events = POLLIN | POLLOUT | POLLRDHUP};
    SIM_REAL(poll)(&query, 1, 0);
    return query.revents;
}

static ssize_t read_real(struct sim_file *file, struct sim_buffer *to, int flags)
{
    (void)flags;
    struct sim_buffer probe = *to;
    struct iovec run = sim_buffer_next(&probe, SIZE_MAX);
    ssize_t bytes = SIM_REAL(read)(real_of(file)->fd, run.iov_base, run.iov_len);
    if (bytes > 0) {
        sim_buffer_next(to, (size_t)bytes);
    }
    return bytes < 0 ? -errno : bytes;
}

static ssize_t write_real(struct sim_file *file, struct sim_buffer *from)
{
    if (from->remaining == 0) {
        return 0;
    }
    struct sim_buffer probe = *from;
    struct iovec run = sim_buffer_next(&probe, SIZE_MAX);
    ssize_t bytes = SIM_REAL(write)(real_of(file)->fd, run.iov_base, run.iov_len);
    if (bytes > 0) {
        sim_buffer_next(from, (size_t)bytes);
    }
    return bytes < 0 ? -errno : bytes;
}

static void destroy_real(struct sim_file *file)
{
    struct real_file *real = real_of(file);
    if (real->owns_fd) {
        SIM_REAL(close)(real->fd);
    }
    list_remove(&real->node);
    free(real);
}

static const struct sim_file_ops real_ops = {
    .poll = poll_real, .destroy = destroy_real, .read = read_real, .write = write_real};

static struct pollfd query_for(const struct real_file *real)
{
    int events = 0;
    list_for_each (node, &real->file.watchers) {
        events |= container_of(node, struct sim_watcher, node)->events;
    }
    return (struct pollfd){.fd = events != 0 ? real->fd : -1, .events = (short)events};
}

static bool check_watched_files(bool may_block)
{
    static struct pollfd *queries;
    static size_t capacity;
    size_t count = 0;
    bool any_is_watched = false;
    list_for_each (node, &real_files) {
        queries = sim_grow(queries, &capacity, count, sizeof *queries);
        queries[count] = query_for(container_of(node, struct real_file, node));
        any_is_watched |= queries[count++].fd >= 0;
    }
    if (any_is_watched && SIM_REAL(poll)(queries, count, may_block ? -1 : 0) > 0) {
        const struct pollfd *query = queries;
        list_for_each (node, &real_files) {
            if (query->revents != 0) {
                sim_file_notify(&container_of(node, struct real_file, node)->file, query->revents);
            }
            query++;
        }
    }
    return any_is_watched;
}

struct sim_file *sim_real_file_create(int fd, bool owns)
{
    struct real_file *real = sim_alloc(sizeof *real);
    sim_file_init(&real->file, &real_ops);
    real->fd = fd;
    real->owns_fd = owns;
    list_push_back(&real_files, &real->node);
    sim_scheduler_watch_outside(check_watched_files);
    return &real->file;
}

int sim_real_file_fd(const struct sim_file *file)
{
    return file->ops == &real_ops ? real_of(file)->fd : -1;
}

static struct real_fd *record_of(int fd)
{
    real_fds = sim_grow(real_fds, &real_fd_capacity, (size_t)fd, sizeof *real_fds);
    return &real_fds[fd];
}

struct sim_file *sim_fd_pollable(int fd)
{
    if (sim_fd_is_simulated(fd)) {
        return sim_fd_file(fd);
    }
    if (SIM_REAL(fcntl)(fd, F_GETFD) < 0) {
        return NULL;
    }
    struct real_fd *record = record_of(fd);
    if (record->file == NULL) {
        record->file = sim_real_file_create(fd, false);
    }
    return record->file;
}

void sim_real_fds_share(void)
{
    DIR *listing = opendir("/proc/self/fd");
    if (listing == NULL) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        record_of(fd)->is_inherited = fd != dirfd(listing);
    }
    closedir(listing);
}

int sim_real_fd_close(int fd)
{
    if ((size_t)fd < real_fd_capacity) {
        struct real_fd *record = &real_fds[fd];
        if (record->is_inherited) {
            return 0;
        }
        if (record->file != NULL) {
            sim_file_release(record->file);
            record->file = NULL;
        }
    }
    return SIM_REAL(close)(fd);
}
